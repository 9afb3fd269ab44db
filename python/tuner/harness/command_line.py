"""The commands. PyTorch is imported late, so that its absence gets a clear message."""

from __future__ import annotations

import argparse
import functools
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from .device import Device, Gpu
from .failures import BadInput, CompileFailed, Failure, RunFailed, describe
from .triton_launches import is_compile_error
from .workspace import configuration_digest

if TYPE_CHECKING:
    from .prepare import Compiler
    from .steps import DeviceSteps

_COMMANDS = {
    "worker": "take the four steps below for many trials, as a study's `worker`",
    "prepare": "compile the function's kernels, and launch nothing",
    "check": "compare the results of `run` and `reference`",
    "measure": "time the function",
    "reference": "time `library`, or else `reference`",
    "versions": "print the versions that results depend on",
}
# Compilers fill every core, and the device's worker must not wait for one.
_COMPILER_NICENESS = 5


def _count(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tuner_harness")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in _COMMANDS.items():
        add = commands.add_parser(name, help=purpose, description=purpose).add_argument
        add("--device", choices=["npu", "cuda", "cpu"], help="default: the host's accelerator")
        if name != "versions":
            add("file", type=Path, help="defines run, inputs and reference")
        if name == "measure":
            add("--check", action="store_true", help="check first, in the same process")
        if name in ("measure", "reference", "worker"):
            timers = ["events", "graph", "wall", "profiler", "none"]
            add("--timer", choices=timers, help="default: events")
            add("--cache", choices=["cold", "warm"], help="default: cold for events and wall")
            add("--calls", type=_count, help="timed calls; default: 30, profiler 5, none 1")
            add("--flush-mib", type=_count, help="what is read to make the cache cold")
            # A worker's device stays at work, and so goes on warming up in the next trials.
            seconds = 0.3 if name == "worker" else 2.0
            add("--max-warmup-seconds", type=float, default=seconds, help=f"default: {seconds}")
    return parser


class _Steps:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self.gpu: Gpu | None = None

    @functools.cached_property
    def compiler(self) -> Compiler:
        Device(self._options.device, opens=False)
        from .prepare import Compiler

        return Compiler(self._options.file, self._options.device, self.gpu)

    @functools.cached_property
    def on_device(self) -> DeviceSteps:
        device = Device(self._options.device)
        from .steps import DeviceSteps
        from .timing import TimingOptions

        given = {name: vars(self._options).get(name) for name in TimingOptions.__annotations__}
        return DeviceSteps(self._options.file, device, TimingOptions(**given))  # type: ignore[arg-type]

    def take(self, step: str) -> None:
        if not self._options.file.is_file():
            raise BadInput(f"{self._options.file}: no such file")
        if step == "prepare":
            self._prepare_once()
        elif step == "check":
            self.on_device.check(alone=self._options.command == "check")
        elif step in ("measure", "reference"):
            getattr(self.on_device, step)()
        else:
            raise BadInput(f"there is no step '{step}'")

    def _prepare_once(self) -> None:
        """A file in the case's cache says that this configuration is compiled."""
        cache = os.environ.get("TUNER_CACHE")
        mark = Path(cache, f"prepared-{configuration_digest()}") if cache else None
        if mark and mark.exists():
            print("harness: compiled before")
            return
        self.compiler.prepare()
        if mark:
            mark.touch()


def _status_of(action: Callable[[], object], compiling: bool = False) -> int:
    """Runs it, and prints its failure if it fails."""
    try:
        action()
    except Exception as error:
        kind = CompileFailed if compiling or is_compile_error(error) else RunFailed
        failure = error if isinstance(error, Failure) else kind(describe(error))
        sys.stdout.flush()
        if cause := error.__cause__ if failure is error else error:
            traceback.print_exception(type(cause), cause, cause.__traceback__)
        print(f"harness: {failure.label}: {failure}", file=sys.stderr)
        return failure.status
    return 0


def _work(options: argparse.Namespace, steps: _Steps) -> NoReturn:
    from .forking import offer_forks
    from .preload import preload
    from .worker import serve

    def import_libraries() -> None:
        steps.gpu = preload(options.device)

    def start() -> None:
        if os.environ.get("TUNER_WORKER") == "prepare":
            os.nice(_COMPILER_NICENESS)
            steps.compiler  # noqa: B018
        else:
            steps.on_device.warm_up()

    offer_forks(import_libraries)
    # Before the first request is read, so that the start counts against no step.
    if status := _status_of(start):
        sys.exit(status)
    serve(lambda step: _status_of(lambda: steps.take(step), step == "prepare"))


def main() -> int:
    options = _parser().parse_args()
    steps = _Steps(options)
    if options.command == "worker":
        _work(options, steps)
    if options.command == "versions":
        from .versions import print_versions

        return _status_of(lambda: print_versions(options.device))
    for step in ["check"] * vars(options).get("check", False) + [options.command]:
        if status := _status_of(functools.partial(steps.take, step), step == "prepare"):
            return status
    return 0
