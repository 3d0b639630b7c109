"""Presets and editable data that ship with the package."""
