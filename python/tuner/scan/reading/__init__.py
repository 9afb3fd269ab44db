"""Reads users' Python without running it. Knows no kernel language."""
