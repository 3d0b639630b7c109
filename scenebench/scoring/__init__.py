"""Reading replies, marking them and totalling the marks."""
