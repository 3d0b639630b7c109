"""Text metrics, as pycocoevalcap defines them."""
