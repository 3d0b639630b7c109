"""Reading an answer out of a free-text reply."""
