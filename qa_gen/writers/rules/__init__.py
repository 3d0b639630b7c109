"""One rule-based writer for each type of question."""
