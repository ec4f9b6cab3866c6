"""Reading recordings and judging them."""
