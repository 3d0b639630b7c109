"""Putting questions to an agent, and reporting the results."""
