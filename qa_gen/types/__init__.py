"""The rule-based question types."""
