"""Boxes, transforms and array types."""
