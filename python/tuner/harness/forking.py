"""Makes workers by forking a process that has imported PyTorch and has not touched a device."""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, NoReturn

_PR_SET_CHILD_SUBREAPER = 36
_KEEPER_SOCKET = 3
_MOST_DESCRIPTORS = 16


def offer_forks(import_libraries: Callable[[], None]) -> None:
    """Returns in each copy that the runner asks for; or at once, if no runner takes offers."""
    if (number := os.environ.pop("TUNER_FORK_SOCKET", None)) is None:
        return
    try:
        runner = socket.socket(fileno=int(number))
    except OSError:  # Something between the runner and us has closed it.
        return
    runner.send(b"F")
    # The runner starts several of us and keeps one, so the others must not import in vain.
    if not runner.recv(1, socket.MSG_PEEK):
        os._exit(0)
    import_libraries()
    sys.stdout.flush()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(runner, 1 << 16, _MOST_DESCRIPTORS)
        if not message:
            os._exit(0)
        if os.fork() == 0:
            runner.close()
            return _become_copy(json.loads(message), descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _become_copy(request: dict[str, Any], descriptors: list[int]) -> None:
    """Forks once more. The parent turns into the keeper, and the child returns."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # Out of the way of the numbers 0 to 3.
    moved = [fcntl.fcntl(each, fcntl.F_DUPFD, _KEEPER_SOCKET + 1) for each in descriptors]
    for each in descriptors:
        os.close(each)
    for target, each in enumerate(moved[:_KEEPER_SOCKET]):
        os.dup2(each, target)
        os.close(each)
    if child := os.fork():
        os.dup2(moved[_KEEPER_SOCKET], _KEEPER_SOCKET)
        os.execv(request["keeper"], [request["keeper"], "--child", str(child)])
    os.close(moved[_KEEPER_SOCKET])
    os.environ.update(request["variables"])
    torch = sys.modules.get("torch")
    for runtime in (getattr(torch, kind, None) for kind in ("cuda", "npu")):
        # Some import did touch the device, which a fork then cannot use.
        if getattr(runtime, "_is_in_bad_fork", bool)():
            _start_anew()


def _start_anew() -> NoReturn:
    os.execv(sys.executable, [sys.executable, *sys.argv])


def in_background(compute: Callable[[], Any]) -> Callable[[], Any]:
    """Runs it in a fork. The result waits for its JSON value, and is None if it failed."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writer, json.dumps(compute()).encode())
        finally:
            os._exit(0)
    os.close(writer)

    def result() -> Any:
        with os.fdopen(reader, "rb") as pipe:
            text = pipe.read()
        os.waitpid(child, 0)
        return json.loads(text or "null")

    return result
