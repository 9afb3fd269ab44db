"""Reads the Python source of users. It writes nothing, and runs none of that source."""
