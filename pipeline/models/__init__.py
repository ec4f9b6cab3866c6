"""Networks, classical heads, splits and metrics."""
