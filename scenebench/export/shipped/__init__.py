"""Code that is copied into an export, and runs there without SceneBench installed."""
