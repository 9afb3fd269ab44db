"""Counts and times a program's launches, and saves the first of each case. It launches nothing.

A recording is a folder. Each case has CASE/launch.json with its tensors, each kernel
kernel-DIGEST.json, and each process calls-PID.json.
"""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import os
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .interception import Run, intercept
from .kernel import Kernel, Signature, host_facts
from .saving import save_arguments, write_json
from .source import NotReplayable
from .variants import listed_values, tabulate

_MOST_CASES = 32
_TIMED_LAUNCHES = 4
_HEAD_START_CYCLES = 1_000_000
_SAVE_EVERY_SECONDS = 1.0


@dataclass
class _Case:
    kernel: str
    digest: str
    calls: int = 0
    times_us: list[float] = field(default_factory=list)
    # Why it cannot be replayed.
    trouble: str = ""


def record(folder: str) -> None:
    recorder = _Recorder(Path(folder))
    intercept(recorder.wrap)
    atexit.register(recorder.save_calls)
    os.register_at_fork(after_in_child=recorder.cases.clear)


def _runtime() -> Any:
    return getattr(sys.modules["torch"], "npu" if sys.modules.get("torch_npu") else "cuda")


class _Recorder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._saved_at = 0.0
        self.cases: dict[str, _Case] = {}

    def save_calls(self) -> None:
        self._saved_at = time.monotonic()
        cases = {name: vars(case) for name, case in list(self.cases.items())}
        # A full disk must not end the program.
        with contextlib.suppress(OSError):
            if cases:
                write_json(self._folder / f"calls-{os.getpid()}.json", cases)

    def wrap(self, kernel: Kernel, run: Run) -> Run:
        try:
            digest, trouble = kernel.digest, ""
        except Exception as error:
            digest, trouble = kernel.name, str(error)
        names: dict[str, str] = {}

        def recording_run(*arguments: Any, **keywords: Any) -> Any:
            if keywords.get("warmup") or not keywords.get("grid") or "torch" not in sys.modules:
                return run(*arguments, **keywords)
            given = kernel.bind(arguments, keywords)
            signature = kernel.signature(given, keywords["grid"])
            text = repr(signature)
            if text not in names and len(names) < _MOST_CASES:
                names[text] = hashlib.sha256((digest + text).encode()).hexdigest()[:12]
            name = names.get(text, f"{digest}-others")
            why = trouble if text in names else f"only its first {_MOST_CASES} cases are saved"
            case = self.cases.setdefault(name, _Case(kernel.name, digest, trouble=why))
            case.calls += 1
            launch = _Launch(kernel, run, arguments, keywords)
            # A graph that is being captured can neither be read from nor waited for.
            if len(case.times_us) >= _TIMED_LAUNCHES or _runtime().is_current_stream_capturing():
                result = run(*arguments, **keywords)
            elif case.times_us or case.trouble:
                result = launch.timed(case)
            else:
                result = self._first(launch, case, self._folder / name, signature)
            # A program that is killed leaves counts that are at least half of the truth.
            is_round = case.calls & (case.calls - 1) == 0
            if is_round or time.monotonic() > self._saved_at + _SAVE_EVERY_SECONDS:
                self.save_calls()
            return result

        return recording_run

    def _first(self, launch: _Launch, case: _Case, folder: Path, signature: Signature) -> Any:
        """Whatever goes wrong in saving, the program goes on."""
        saved = None
        try:
            folder.mkdir(0o700)
            saved = save_arguments(launch.given, folder, self._room_bytes())
        except FileExistsError:  # Another rank saves it.
            pass
        except Exception as error:
            case.trouble = str(error)
        result = launch.timed(case)
        try:
            if saved is not None:
                self._describe(launch, folder, {**saved, "signature": signature})
        except Exception as error:
            case.trouble = str(error)
        return result

    def _room_bytes(self) -> int:
        used = sum(path.stat().st_size for path in self._folder.glob("*/[0-9]*.bin"))
        return int(os.environ["TUNER_RECORDING_BYTES"]) - used

    def _describe(self, launch: _Launch, folder: Path, saved: dict[str, Any]) -> None:
        kernel, given = launch.kernel, dict(launch.given)
        autotuned = {}
        for autotuner in kernel.autotuners:
            if any(config.pre_hook for config in autotuner.configs):
                raise NotReplayable("a config of its autotuner has a pre_hook")
            autotuned.update(autotuner.best_config.all_kwargs())
        if not all(isinstance(one, int) for one in autotuned.values()):
            raise NotReplayable("its autotuner chooses a value that is no whole number or bool")
        given.update(autotuned)
        variants = tabulate(kernel, given, launch.keywords["grid"])
        values = kernel.complete(given)
        code = kernel.jit.fn.__code__
        facts = {
            **host_facts(),
            "name": kernel.name,
            "place": f"{code.co_filename}:{code.co_firstlineno}",
            "python": sys.executable,
            "files": kernel.files,
            "listed": listed_values(kernel),
        }
        write_json(self._folder / f"kernel-{kernel.digest}.json", facts)
        described = {
            "name": kernel.name,
            "values": {name: one for name, one in values.items() if name not in saved["tensors"]},
            "autotuned": autotuned,
            "heuristics": [name for name, _ in kernel.heuristics],
        }
        write_json(folder / "launch.json", {**saved, **variants, **described})


@dataclass
class _Launch:
    kernel: Kernel
    run: Run
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    @property
    def given(self) -> dict[str, Any]:
        return self.kernel.bind(self.arguments, self.keywords)

    def timed(self, case: _Case) -> Any:
        only_heuristics = all(type(one).__name__ == "Heuristics" for one in self.kernel.layers[:-1])
        if not case.times_us and not only_heuristics:
            # This launch compiles, and may try every config. An autotuner then has the time.
            result = self.run(*self.arguments, **self.keywords)
            facts = vars(self.kernel.autotuners[0]) if self.kernel.autotuners else {}
            timings = facts.get("configs_timings", {}).get(facts.get("best_config"))
            case.times_us.append(1e3 * timings[0] if isinstance(timings, list) else float("inf"))
            return result
        if not case.times_us:
            compiled = self.run(*self.arguments, **{**self.keywords, "warmup": True})
            getattr(compiled, "run", None)  # Loads it.
        runtime = _runtime()
        start, end = runtime.Event(enable_timing=True), runtime.Event(enable_timing=True)
        if spin := getattr(runtime, "_sleep", None):
            spin(_HEAD_START_CYCLES)
        start.record()
        result = self.run(*self.arguments, **self.keywords)
        end.record()
        end.synchronize()
        case.times_us.append(1e3 * start.elapsed_time(end))
        return result
