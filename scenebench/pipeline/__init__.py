"""Stages in a row: the demo, and whole experiments."""
