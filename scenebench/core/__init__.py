"""Typed records, geometry, the one projection, errors and files."""
