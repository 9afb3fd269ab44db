"""Times whole calls. Restoring operands and flushing the cache are never part of a time."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .device import Device
from .failures import BadInput
from .operands import Operands, Snapshot

# Several times the last-level cache of current devices.
_FLUSH_MIB = {"npu": 512, "cuda": 256, "cpu": 64}
_SETTLED_WITHIN = 0.02
# Clocks take a while to rise, and times are steady until they do.
_LEAST_WARMUP_SECONDS = 0.1
_BATCH_US = 20_000
_PROFILER_WARMUP_STEPS = 5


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


class _Calls:
    """Calls a function again and again, each time from the same state."""

    def __init__(
        self, function: Callable[..., Any], operands: Operands, device: Device, flush_mib: int
    ) -> None:
        self._call: Callable[[], Any] = lambda: operands.pass_to(function)
        self._device = device
        self._flush = torch.ones(flush_mib << 18, device=device.name) if flush_mib else None
        self._start = Snapshot(operands.tensors)
        self._call()  # Compiles, and shows which operands it overwrites.
        device.synchronize()
        self._start.keep_only_changed()

    def _reset(self) -> None:
        self._start.restore()
        if self._flush is not None:
            # Reading leaves no dirty lines, whose write-back the timed call would pay for.
            self._flush.sum()

    def by_events(self, count: int) -> list[float]:
        event = self._device.runtime.Event
        pairs = [(event(enable_timing=True), event(enable_timing=True)) for _ in range(count)]
        self._reset()  # One more, so that the host gets ahead of the device.
        for start, end in pairs:
            self._reset()
            start.record()
            self._call()
            end.record()
        self._device.synchronize()
        return [start.elapsed_time(end) * 1e3 for start, end in pairs]

    def by_wall_clock(self, count: int) -> list[float]:
        times = []
        for _ in range(count):
            self._reset()
            self._device.synchronize()
            start = time.perf_counter()
            self._call()
            self._device.synchronize()
            times.append((time.perf_counter() - start) * 1e6)
        return times

    def profile(self, steps: int, folder: str) -> None:
        from torch_npu import profiler

        self._start.move_to_host()
        with profiler.profile(
            activities=[profiler.ProfilerActivity.CPU, profiler.ProfilerActivity.NPU],
            schedule=profiler.schedule(
                wait=0, warmup=_PROFILER_WARMUP_STEPS, active=steps, repeat=1
            ),
            on_trace_ready=profiler.tensorboard_trace_handler(folder),
            # Below Level1 there is no op_statistic.csv.
            experimental_config=profiler._ExperimentalConfig(
                profiler_level=profiler.ProfilerLevel.Level1,
                aic_metrics=profiler.AiCMetrics.PipeUtilization,
            ),
        ) as session:
            for _ in range(_PROFILER_WARMUP_STEPS + steps):
                self.by_wall_clock(1)
                session.step()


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


def measure(
    function: Callable[..., Any], operands: Operands, device: Device, options: TimingOptions
) -> None:
    """Prints the samples, or leaves them to a profiler."""
    timer = options.timer or ("events" if device.runtime else "wall")
    if (timer == "events" and not device.runtime) or (timer == "profiler" and device.kind != "npu"):
        raise BadInput(f"--timer {timer} does not work on {device.name}")
    # A profiler would list the flush among the kernels.
    cache = options.cache or ("cold" if timer in ("events", "wall") else "warm")
    flush_mib = (options.flush_mib or _FLUSH_MIB[device.kind]) if cache == "cold" else 0
    print(f"harness: timer {timer}, cache {cache}, on {device.name}")

    calls = _Calls(function, operands, device, flush_mib)
    if timer == "none":
        calls.by_wall_clock((options.calls or 1) - 1)
        return
    take = calls.by_events if timer == "events" else calls.by_wall_clock
    batch = _batch_size(_warm_up(take, options.max_warmup_seconds))
    if timer == "profiler":
        calls.profile(options.calls or 5, os.environ.get("TUNER_OUTPUT", "."))
        return
    for left in range(options.calls or 30, 0, -batch):
        print("\n".join(f"time_us={each:.3f}" for each in take(min(batch, left))), flush=True)
