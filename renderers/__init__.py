"""Gaussians and cameras become pixels."""
