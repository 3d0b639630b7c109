"""One file for each kind of service. Each makes a single attempt at a request."""
