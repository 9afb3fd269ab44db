"""The Python side of `tuner`.

`harness` checks and times kernels, `scan` reads their source, and `program` runs inside a user's
program.
"""

from .program.tuned import enable

__all__ = ["enable"]
