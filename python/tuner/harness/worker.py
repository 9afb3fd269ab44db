"""Answers a runner's requests, one after another. docs/workers.md has the protocol."""

from __future__ import annotations

import ctypes
import gc
import json
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from .workspace import Workspaces


def serve(take_step: Callable[[str], int]) -> NoReturn:
    """`take_step` runs a step by its name, and gives the exit status."""
    # The user's code must not read our requests.
    requests = os.fdopen(os.dup(0), "rb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    # A collection would otherwise walk all of PyTorch's objects, in the middle of a timing.
    gc.freeze()
    workspaces = Workspaces()
    for line in requests:
        request = json.loads(line)
        if not workspaces.enter(request["workspace"], request["variables"]):
            break
        status = take_step(request["step"])
        sys.stderr.flush()
        ctypes.CDLL(None).fflush(None)
        print("done", request["id"], status, flush=True)
    # Python's own shutdown takes half a second with PyTorch, and has nothing to save.
    os._exit(0)
