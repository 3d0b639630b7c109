"""Benchmarks' own ways of marking."""
