"""Questions and replies; how a question is worded to a model, and which frames go with it."""
