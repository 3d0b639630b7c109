"""Limits on pictures and videos, well above real use."""

MAX_IMAGE_SIDE = 8192
MAX_FRAMES = 1_000_000
