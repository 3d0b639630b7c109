"""Textures, pictures and lettering, all drawn by code."""
