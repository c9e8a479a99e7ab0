"""Runs suites."""
