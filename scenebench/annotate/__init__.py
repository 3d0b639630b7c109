"""Objects and descriptions from pictures."""
