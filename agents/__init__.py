"""Ways of answering a question with a model and a virtual camera."""
