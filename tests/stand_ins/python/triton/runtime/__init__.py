"""The classes that the harness steps into."""
