"""One adapter for each model service."""
