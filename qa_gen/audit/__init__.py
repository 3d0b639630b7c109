"""Keys recomputed from the words of each question. No code here is shared with the writers."""
