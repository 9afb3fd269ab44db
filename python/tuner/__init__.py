"""The Python side of `tuner`: `harness` runs users' kernels, and `scan` reads their source."""
