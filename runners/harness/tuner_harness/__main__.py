"""Runs as `python3 FOLDER`, so that nothing is installed into the user's Python."""

import os
import sys

if __name__ == "__main__":
    if not __package__:
        # This folder itself on the path would hide the user's modules of the same names.
        sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    from tuner_harness.command_line import main

    sys.exit(main())
