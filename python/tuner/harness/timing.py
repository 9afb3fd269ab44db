"""Times whole calls. Restoring operands and flushing the cache are never part of a time."""

from __future__ import annotations

import os
import shutil
import statistics
import tempfile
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
# After a shorter pause a device's clocks are still up, and a few calls are warm-up enough.
_STAYS_WARM_SECONDS = 1.0
_FIRST_CALLS = 3
# If all of its first calls are this much slower than the best, more would change nothing.
_CLEAR_LOSS = 1.15
_USUAL_CALLS = 30
# A third of the usual calls is enough once they have taken this long, on a warm device.
_ENOUGH_SECONDS = 0.05
_CALLS_IN_GRAPH = 20
# For each call of a batch.
_FIRST_HEAD_START_US = 200
_MOST_HEAD_START_US = 3600
_CYCLES_IN_US = 2000
_FLUSH_US = 400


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
        self, function: Callable[..., Any], operands: Operands, device: Device, flush: Any
    ) -> None:
        self._call: Callable[[], Any] = lambda: operands.pass_to(function)
        self._device = device
        self._flush = flush
        self._graph: Any = None
        self._head_start_us = _FIRST_HEAD_START_US
        self._start = Snapshot(operands.tensors)
        self._call()  # Compiles, and shows which operands it overwrites.
        device.synchronize()
        self._start.keep_only_changed()

    def _reset(self) -> None:
        self._start.restore()
        if self._flush is not None:
            # Reading leaves no dirty lines, whose write-back the timed call would pay for.
            self._flush.sum()

    def by_events(self, count: int, call: Callable[[], Any] | None = None) -> list[float]:
        """A call that the device reaches before it is all queued gives the host's time, so it is
        made again with more of a head start."""
        times: list[float] = []
        while len(times) < count:
            queued = self._queue(count - len(times), call or self._call)
            self._device.synchronize()
            # No head start helps a function that waits for the device itself.
            must_do = self._head_start_us > _MOST_HEAD_START_US
            times += [start.elapsed_time(end) * 1e3 for start, end, ok in queued if ok or must_do]
            if len(times) < count:
                self._head_start_us *= 3
        return times

    def _queue(self, count: int, call: Callable[[], Any]) -> list[tuple[Any, Any, bool]]:
        """The events around each call, and whether the host was ahead of the device."""
        event = self._device.runtime.Event
        pairs = [(event(enable_timing=True), event(enable_timing=True)) for _ in range(count)]
        self._occupy_device(count * min(self._head_start_us, _MOST_HEAD_START_US))
        queued = []
        for start, end in pairs:
            self._reset()
            start.record()
            call()
            end.record()
            queued.append((start, end, not start.query()))
        return queued

    def _occupy_device(self, time_us: int) -> None:
        if spin := getattr(self._device.runtime, "_sleep", None):
            spin(time_us * _CYCLES_IN_US)
        elif self._flush is not None:
            for _ in range(time_us // _FLUSH_US):
                self._flush.sum()

    def by_graph(self, count: int) -> list[float]:
        """As serving engines launch short kernels: with no Python between them."""
        # A flush or a restoring must come before each call, and outside the time.
        calls = 1 if self._flush is not None or self._start else _CALLS_IN_GRAPH
        if self._graph is None:
            runtime = self._device.runtime
            graph = runtime.NPUGraph() if self._device.kind == "npu" else runtime.CUDAGraph()
            with runtime.stream(runtime.Stream()):
                graph.capture_begin()
                for _ in range(calls):
                    self._call()
                graph.capture_end()
            self._graph = graph
            graph.replay()
        return [each / calls for each in self.by_events(count, self._graph.replay)]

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


def _print_samples(times: list[float]) -> None:
    print("\n".join(f"time_us={each:.3f}" for each in times), flush=True)


class Timer:
    def __init__(self, device: Device, options: TimingOptions) -> None:
        self._device = device
        self._options = options
        self._kind = options.timer or ("events" if device.runtime else "wall")
        # A profiler would list the flush among the kernels.
        self._cache = options.cache or ("cold" if self._kind in ("events", "wall") else "warm")
        self._flush: Any = None
        self._warm_until = 0.0

    def measure(self, function: Callable[..., Any], operands: Operands) -> bool:
        """Prints the samples, or leaves them to a profiler. False if it lost after a few calls."""
        calls = self._begin(function, operands)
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
        best_us = float(os.environ.get("TUNER_BEST_US", "inf"))
        first = take(_FIRST_CALLS) if last_us is None or last_us > best_us else [last_us]
        contends = min(first) <= _CLEAR_LOSS * best_us
        if contends:
            self._sample(take, _batch_size(first[-1]), may_hurry=is_warm)
        else:
            _print_samples(first)
        self._warm_until = time.monotonic() + _STAYS_WARM_SECONDS
        return contends

    def _begin(self, function: Callable[..., Any], operands: Operands) -> _Calls:
        device, kind = self._device, self._kind
        needs_accelerator = kind in ("events", "graph") and not device.runtime
        if needs_accelerator or (kind == "profiler" and device.kind != "npu"):
            raise BadInput(f"--timer {kind} does not work on {device.name}")
        print(f"harness: timer {kind}, cache {self._cache}, on {device.name}")
        if kind not in ("profiler", "none"):
            print(f"tuner.timer={kind}, {self._cache} cache")
        if self._cache == "cold" and self._flush is None:
            mib = self._options.flush_mib or _FLUSH_MIB[device.kind]
            self._flush = torch.ones(mib << 18, device=device.name)
        return _Calls(function, operands, device, self._flush)

    def _sample(self, take: Callable[[int], list[float]], batch: int, may_hurry: bool) -> None:
        wanted = self._options.calls or _USUAL_CALLS
        least = wanted if self._options.calls or not may_hurry else wanted // 3
        enough_at = time.monotonic() + _ENOUGH_SECONDS
        for done in range(0, wanted, batch):
            if done >= least and time.monotonic() > enough_at:
                return
            _print_samples(take(min(batch, wanted - done)))
