"""Gaussian splat formats. `reading` tells them apart."""
