"""Benchmarks. Run them only while nothing else runs."""
