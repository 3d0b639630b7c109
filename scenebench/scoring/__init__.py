"""Reading replies, scoring them and totalling the scores."""
