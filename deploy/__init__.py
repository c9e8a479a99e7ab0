"""Wiring, and the local stack."""
