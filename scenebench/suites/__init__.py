"""Other benchmarks, written as ordinary question files."""
