"""One small builder for each category of object."""
