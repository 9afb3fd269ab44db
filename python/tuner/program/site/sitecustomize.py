"""`tuner record` and `tuner run` put this folder on $PYTHONPATH, so every process loads it."""

import contextlib
import importlib
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _start() -> None:
    # Under a name of its own, since the program may have a module named tuner.
    package = os.path.join(os.path.dirname(_HERE), "__init__.py")
    spec = importlib.util.spec_from_file_location("tuner_program", package)
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if folder := os.environ.get("TUNER_RECORDING"):
        importlib.import_module("tuner_program.recorder").record(folder)
    elif table := os.environ.get("TUNER_TABLE"):
        importlib.import_module("tuner_program.tuned").enable(table)


def _load_the_one_we_hide() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    ours = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, ours)


_start()
_load_the_one_we_hide()
