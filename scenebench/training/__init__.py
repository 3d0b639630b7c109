"""Training on question sets."""
