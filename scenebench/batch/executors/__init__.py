"""Ways of starting workers. Each module has a `connect(settings)` that yields an Executor."""
