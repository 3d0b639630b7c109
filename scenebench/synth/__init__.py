"""Generated apartments with exact labels."""
