"""Questions that need no labels: from a tour's poses, rendered depth and free space alone."""
