"""Cameras and a renderer become videos, overlays and visibility."""
