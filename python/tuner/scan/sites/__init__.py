"""Finds what can be tuned in parsed code. Knows nothing of studies."""
