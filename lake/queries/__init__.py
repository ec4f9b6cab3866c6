"""Named queries over the views."""
