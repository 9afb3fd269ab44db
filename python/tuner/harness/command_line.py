"""The commands. PyTorch is imported late, so that its absence gets a clear message."""

from __future__ import annotations

import argparse
import hashlib
import importlib
import os
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

from .device import Device
from .failures import BadInput, CompileFailed, Failure, RunFailed, describe

_COMMANDS = {
    "prepare": "compile the function's kernels, and launch nothing",
    "check": "compare the function with the reference",
    "measure": "time the function",
    "reference": "time `library`, or else the reference",
    "versions": "print the versions that results depend on",
}
_NEW_IN_EACH_TRIAL = ("PWD", "OLDPWD", "TUNER_CASE_FILE", "TUNER_DEVICE", "TUNER_OUTPUT")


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
        if name in ("measure", "reference"):
            add("--timer", choices=["events", "wall", "profiler", "none"], help="default: events")
            add("--cache", choices=["cold", "warm"], help="default: cold, but under a profiler")
            add("--calls", type=_count, help="timed calls; default: 30, profiler 5, none 1")
            add("--flush-mib", type=_count, help="what is read to make the cache cold")
            add("--max-warmup-seconds", type=float, default=2.0, help="default: 2")
    return parser


def _print_versions(device: Device) -> None:
    for name in ("torch", "torch_npu", "triton"):
        if find_spec(name):
            print(name, importlib.import_module(name).__version__)
    if device.kind == "npu":
        # CANN installs each version into a folder of that name, and links `latest` to one.
        print("CANN", Path(os.environ["ASCEND_HOME_PATH"]).resolve().name)


def _launch(options: argparse.Namespace, device: Device) -> None:
    from .check import check
    from .kernel_file import KernelFile
    from .poison import Poison
    from .timing import TimingOptions, measure
    from .triton_launches import TritonLaunches

    checks = options.command == "check" or getattr(options, "check", False)
    poison = Poison() if checks else None
    launches = TritonLaunches(device)
    file = KernelFile(options.file, device)
    if options.command == "reference":
        name = "library" if file.setting("library") else "reference"
    else:
        name = "run"
        launches.tune(file.setting("launch_keywords"))
    if poison:
        check(file, device, poison, launches)
    if options.command != "check":
        timing = TimingOptions(
            timer=options.timer,
            cache=options.cache,
            calls=options.calls,
            flush_mib=options.flush_mib,
            max_warmup_seconds=options.max_warmup_seconds,
        )
        measure(file.function(name), file.make_operands(), device, timing)
        launches.require_all_used()


def _prepared_mark() -> Path | None:
    """A file that says that this configuration is compiled, which saves a repeat PyTorch's start.

    The cache belongs to one revision and case, and the variables hold every parameter.
    """
    if not (cache := os.environ.get("TUNER_CACHE")):
        return None
    lasting = sorted(item for item in os.environ.items() if item[0] not in _NEW_IN_EACH_TRIAL)
    return Path(cache, "prepared-" + hashlib.sha256(repr((sys.argv, lasting)).encode()).hexdigest())


def _run(options: argparse.Namespace) -> None:
    if options.command != "versions" and not options.file.is_file():
        raise BadInput(f"{options.file}: no such file")
    mark = _prepared_mark() if options.command == "prepare" else None
    if mark and mark.exists():
        print("harness: compiled before")
        return
    device = Device(options.device)
    from .prepare import prepare
    from .triton_launches import is_compile_error

    try:
        if options.command == "versions":
            _print_versions(device)
        elif options.command == "prepare":
            prepare(options.file, device)
            if mark:
                mark.touch()
        else:
            _launch(options, device)
    except Failure:
        raise
    except Exception as error:
        compiling = options.command == "prepare" or is_compile_error(error)
        raise (CompileFailed if compiling else RunFailed)(describe(error)) from error


def main() -> int:
    try:
        _run(_parser().parse_args())
    except Failure as failure:
        sys.stdout.flush()
        if cause := failure.__cause__:
            traceback.print_exception(type(cause), cause, cause.__traceback__)
        print(f"harness: {failure.label}: {failure}", file=sys.stderr)
        return failure.status
    return 0
