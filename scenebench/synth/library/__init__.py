"""Furnishing from a library of real models."""
