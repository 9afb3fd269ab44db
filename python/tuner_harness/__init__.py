"""The name by which studies know `tuner.harness`.

It loads that package's modules as its own, so that `import tuner` stays free for a user's module.
"""

import os
from typing import TYPE_CHECKING

__path__.append(os.path.join(os.path.dirname(__path__[0]), "tuner", "harness"))

if TYPE_CHECKING:
    from tuner.harness.values import value
else:
    from .values import value

__all__ = ["value"]
