"""Reads a folder of documents and finds the passages that answer a question."""
