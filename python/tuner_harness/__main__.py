"""Runs as `python3 FOLDER`, so that nothing is installed into the user's Python."""

import importlib
import os
import sys

if __name__ == "__main__":
    if not __package__:
        sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    sys.exit(importlib.import_module("tuner_harness.command_line").main())
