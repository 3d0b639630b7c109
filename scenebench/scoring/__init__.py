"""Reading replies and marking them."""
