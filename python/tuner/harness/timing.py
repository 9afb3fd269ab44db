"""Chooses the timer, warms up, and decides how many calls to time."""

from __future__ import annotations

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .calls import Calls, Watcher
from .device import Device
from .failures import BadInput
from .operands import Operands

# Several times the last-level cache of current devices.
_FLUSH_MIB = {"npu": 512, "cuda": 256, "cpu": 64}
_SETTLED_WITHIN = 0.02
# Clocks take a while to rise, and times are steady until they do.
_LEAST_WARMUP_SECONDS = 0.1
_BATCH_US = 20_000
# After a shorter pause a device's clocks are still up, and a few calls are warm-up enough.
_STAYS_WARM_SECONDS = 1.0
_FIRST_CALLS = 3
# If all of its first calls are this much slower than the best, more would change nothing.
_CLEAR_LOSS = 1.15
_USUAL_CALLS = 30
# A third of the usual calls is enough once they have taken this long, on a warm device.
_ENOUGH_SECONDS = 0.05
# What one timing may be off by, however short the call.
_SLACK_US = {"events": 3.0, "wall": 30.0}


@dataclass(frozen=True)
class TimingOptions:
    """As on the command line. None leaves the choice to the device and the timer."""

    timer: str | None
    cache: str | None
    calls: int | None
    flush_mib: int | None
    max_warmup_seconds: float


def has_settled(times: list[float]) -> bool:
    """Whether the last three quarters agree. Windows that grow also catch a slow drift."""
    width = len(times) // 4
    if width < 3:
        return False
    medians = [statistics.median(times[-n * width :][:width]) for n in (1, 2, 3)]
    return max(medians) <= min(medians) * (1 + _SETTLED_WITHIN)


def _batch_size(time_us: float) -> int:
    """Slow calls are reported one by one, so that the runner can cut them short."""
    return max(1, min(10, int(_BATCH_US / max(time_us, 1))))


def _warm_up(timer: Callable[[int], list[float]], max_seconds: float) -> float:
    """Gives the last time."""
    start = time.monotonic()
    times = timer(1)
    while (elapsed := time.monotonic() - start) < max_seconds:
        if elapsed >= _LEAST_WARMUP_SECONDS and has_settled(times):
            print(f"harness: settled after {len(times)} calls")
            break
        times += timer(_batch_size(times[-1]))
    else:
        print(f"harness: not settled after {len(times)} calls; see --max-warmup-seconds")
    return times[-1]


class Timer:
    def __init__(self, device: Device, options: TimingOptions) -> None:
        self._device = device
        self._options = options
        self._kind = options.timer or ("events" if device.runtime else "wall")
        # A profiler would list the flush among the kernels.
        self._cache = options.cache or ("cold" if self._kind in ("events", "wall") else "warm")
        self._flush: Any = None
        self._warm_until = 0.0
        self._output = sys.stdout

    @property
    def is_outside(self) -> bool:
        """Whether a profiler outside takes the time, and would count any further call."""
        return self._kind == "none"

    @property
    def slack_us(self) -> float:
        return _SLACK_US["events" if self._device.runtime else "wall"]

    def measure(self, calls: Calls, watcher: Watcher | None = None) -> bool:
        """Prints the samples, or leaves them to a profiler. False if it lost after a few calls.

        `watcher` sees the results of each call that gives a sample.
        """
        if self._kind == "none":
            calls.by_wall_clock((self._options.calls or 1) - 1)
            return False
        by_kind: dict[str, Any] = {"events": calls.by_events, "graph": calls.by_graph}
        take: Callable[[int], list[float]] = by_kind.get(self._kind, calls.by_wall_clock)
        is_warm = time.monotonic() < self._warm_until
        last_us = None if is_warm else _warm_up(take, self._options.max_warmup_seconds)
        if self._kind == "profiler":
            # The profiler refuses a path with characters such as @ and +.
            with tempfile.TemporaryDirectory() as folder:
                calls.profile(self._options.calls or 5, folder)
                shutil.copytree(folder, os.environ.get("TUNER_OUTPUT", "."), dirs_exist_ok=True)
            return False
        calls.watcher = watcher
        best_us = float(os.environ.get("TUNER_BEST_US", "inf"))
        first = take(_FIRST_CALLS) if last_us is None or last_us > best_us else [last_us]
        contends = min(first) <= _CLEAR_LOSS * best_us
        if contends:
            self._sample(take, _batch_size(first[-1]), may_hurry=is_warm)
        else:
            self._print_samples(first)
        self._warm_until = time.monotonic() + _STAYS_WARM_SECONDS
        return contends

    def begin(self, function: Callable[..., Any], operands: Operands) -> Calls:
        device, kind = self._device, self._kind
        needs_accelerator = kind in ("events", "graph") and not device.runtime
        if needs_accelerator or (kind == "profiler" and device.kind != "npu"):
            raise BadInput(f"--timer {kind} does not work on {device.name}")
        print(f"harness: timer {kind}, cache {self._cache}, on {device.name}")
        if kind not in ("profiler", "none"):
            print(f"tuner.timer={kind}, {self._cache} cache")
        return Calls(function, operands, device, self.flush() if self._cache == "cold" else None)

    def flush(self) -> Any:
        """The buffer whose reading empties the cache."""
        if self._flush is None:
            mib = self._options.flush_mib or _FLUSH_MIB[self._device.kind]
            self._flush = torch.ones(mib << 18, device=self._device.name)
        return self._flush

    def _print_samples(self, times: list[float]) -> None:
        self._output.write("".join(f"time_us={each:.3f}\n" for each in times))
        self._output.flush()

    def _sample(self, take: Callable[[int], list[float]], batch: int, may_hurry: bool) -> None:
        wanted = self._options.calls or _USUAL_CALLS
        least = wanted if self._options.calls or not may_hurry else wanted // 3
        enough_at = time.monotonic() + _ENOUGH_SECONDS
        for done in range(0, wanted, batch):
            if done >= least and time.monotonic() > enough_at:
                return
            self._print_samples(take(min(batch, wanted - done)))
