"""Gymnasium environments. `import scenebench` registers them."""
