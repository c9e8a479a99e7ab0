"""Reads a suite's cases from the files that people keep them in."""
