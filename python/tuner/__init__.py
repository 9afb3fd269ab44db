"""The Python side of `tuner`.

`harness` checks and times kernels, `scan` reads their source, `program` runs inside a user's
program, and `client` asks the database.
"""

from .client import Answer, Error, Trial, best, trials
from .program.tuned import enable

__all__ = ["Answer", "Error", "Trial", "best", "enable", "trials"]
