"""Runs a PyPTO program on the trial's NPU, and never on the simulator. See docs/pypto.md."""

from __future__ import annotations

import argparse
import os
import runpy
import sys
from collections.abc import Callable
from importlib.metadata import distributions
from typing import Any, NoReturn

from .device import Device
from .failures import Failure, HostFault, describe


def _refuse_simulator(*_arguments: Any, **_keywords: Any) -> NoReturn:
    sys.exit(
        "harness: error: a kernel has run_mode SIM. The simulator's files look like a device's, "
        "and examples compare nothing there: choose pypto.RunMode.NPU"
    )


def _stepped_into(original: Callable[..., Any], pypto: Any, swimlane: bool) -> Callable[..., Any]:
    def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
        def decorate(kernel: Callable[..., Any]) -> Any:
            if (options.get("runtime_options") or {}).get("run_mode") in (pypto.RunMode.SIM, 1):
                # A kernel for the simulator may stand beside the real one, and never be called.
                return _refuse_simulator
            name = "." + kernel.__qualname__.replace(".<locals>", "")
            wanted = os.environ.get("SWIMLANE_KERNEL")
            draws = swimlane and (not wanted or name.endswith(f".{wanted}"))
            # Off also where the code turns it on, since drawing would count in a whole call's time.
            debug = {**(options.get("debug_options") or {}), "runtime_debug_mode": int(draws)}
            # PyPTO 0.1 drops the options that come together with the function.
            decorator = original(**{**options, "debug_options": debug})
            # The decorator reads the variables of its caller, which must be the user's.
            own = {"tuner_decorator": decorator, "tuner_kernel": kernel}
            return eval("tuner_decorator(tuner_kernel)", own, variables)

        variables = dict(sys._getframe(1).f_locals)
        return decorate(function) if function else decorate

    return jit


def _step_into_jit(pypto: Any, swimlane: bool) -> None:
    # In PyPTO 0.1 these are two front ends, and a kernel is written for one of them.
    for home in (pypto, pypto.frontend):
        home.jit = _stepped_into(home.jit, pypto, swimlane)


def _load_pypto() -> Any:
    if os.environ.get("CAMODEL_LOG_PATH"):
        raise HostFault("$CAMODEL_LOG_PATH makes PyPTO run its simulator: unset it")
    # Refuses a host without CANN, where PyPTO would take the simulator and say nothing.
    os.environ["TILE_FWK_DEVICE_ID"] = str(Device("npu").index)
    if output := os.environ.get("TUNER_OUTPUT"):
        os.environ["TILE_FWK_OUTPUT_DIR"] = output
    try:
        import pypto
    except (ImportError, OSError) as error:
        raise HostFault(f"{sys.executable} cannot import pypto ({describe(error)})") from error
    return pypto


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--swimlane", action="store_true", help="draw one into $TUNER_OUTPUT")
    parser.add_argument("-m", action="store_true", help="PROGRAM is a module, such as pytest")
    parser.add_argument("--versions", action="store_true", help="print them, and run nothing")
    parser.add_argument("program", metavar="PROGRAM", nargs="?")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.versions == bool(options.program):
        parser.error("give either PROGRAM or --versions")
    try:
        _step_into_jit(_load_pypto(), options.swimlane)
    except Failure as failure:
        sys.exit(f"harness: {failure.label}: {failure}")
    if options.versions:
        # A checkout on $PYTHONPATH has no version.
        print("pypto", *(found.version for found in distributions(name="pypto")))
        options.m, options.program, options.arguments = True, "tuner_harness", ["versions"]
    # Python tells edits apart by size and whole seconds, which two trials can share.
    sys.dont_write_bytecode = True
    sys.argv = [options.program, *options.arguments]
    if options.m:
        sys.path.insert(0, os.getcwd())
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, os.path.dirname(os.path.abspath(options.program)))
        runpy.run_path(os.path.abspath(options.program), run_name="__main__")
