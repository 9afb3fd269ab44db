"""The wheel's commands. It holds this file as the package `tuner_programs`, round the archive."""

import os
import signal
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_RUN_A_USERS_PROGRAM = (["record"], ["tune"], ["run"])


def _become(program: str) -> None:
    # Python ignores these, and so would every command of a study.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # A study's python3 is this environment's, active or not. A user's program keeps its own.
    folders = [os.path.join(_HERE, "path"), os.environ.get("PATH", os.defpath)]
    if sys.argv[1:2] in _RUN_A_USERS_PROGRAM:
        folders.reverse()
    os.environ.update(PATH=os.pathsep.join(folders), TUNER_PYTHON=sys.executable)
    path = os.path.join(_HERE, "bin", program)
    os.execv(path, [path, *sys.argv[1:]])


def tuner() -> None:
    _become("tuner")


def runner() -> None:
    _become("tuner-runner")
