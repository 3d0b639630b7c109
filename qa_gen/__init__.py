"""Writing and auditing questions."""
