"""One module a format, each with a `write(bundle)`."""
