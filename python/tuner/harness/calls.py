"""Calls a function under a timer. Restoring operands and flushing the cache are never timed."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from .device import Device
from .operands import Operands, Snapshot, results_in

# Gets a call's results just as its time ends, on the stream that was timed.
Watcher = Callable[[list[Any]], None]

_PROFILER_WARMUP_STEPS = 5
_CALLS_IN_GRAPH = 20
# For each call of a batch.
_FIRST_HEAD_START_US = 200
_MOST_HEAD_START_US = 3600
_LEAST_HEAD_STARTS = 3
_CYCLES_IN_US = 2000
_FLUSH_US = 400


class Calls:
    """Calls a function again and again, each time from the same state."""

    def __init__(
        self, function: Callable[..., Any], operands: Operands, device: Device, flush: Any
    ) -> None:
        self._function = function
        self._operands = operands
        self._device = device
        self.flush = flush
        self.watcher: Watcher | None = None
        self._graph: Any = None
        self._head_start_us = _FIRST_HEAD_START_US
        self._start = Snapshot(operands.tensors)
        self._call()  # Compiles, and shows which operands it overwrites.
        device.synchronize()
        self._start.keep_only_changed()
        self._restore = self._start.restore
        self._written = [at for at, each in enumerate(operands.tensors) if each in self._start]

    def _call(self) -> Any:
        return self._operands.pass_to(self._function)

    def _show(self, returned: Any) -> None:
        if self.watcher:
            written = [self._operands.tensors[at] for at in self._written]
            self.watcher(results_in(returned) or written)

    def once(self, operands: Operands, values: Snapshot, watcher: Watcher) -> float:
        """Times a single call on other operands, which first get these values."""
        usual = self._operands, self._restore, self.watcher
        self._operands, self.watcher = operands, watcher
        self._restore = lambda: values.copy_to(operands.tensors)
        try:
            if not self._device.runtime:
                return self.by_wall_clock(1)[0]
            return self.by_events(1, repeats_late_calls=False)[0]
        finally:
            self._operands, self._restore, self.watcher = usual

    def _reset(self) -> None:
        self._restore()
        if self.flush is not None:
            # Reading leaves no dirty lines, whose write-back the timed call would pay for.
            self.flush.sum()

    def by_events(
        self, count: int, call: Callable[[], Any] | None = None, repeats_late_calls: bool = True
    ) -> list[float]:
        """A call that the device reaches before it is all queued gives the host's time, so it is
        made again with more of a head start."""
        times: list[float] = []
        while len(times) < count:
            queued = self._queue(count - len(times), call or self._call)
            self._device.synchronize()
            # No head start helps a function that waits for the device itself.
            must_do = self._head_start_us > _MOST_HEAD_START_US or not repeats_late_calls
            times += [start.elapsed_time(end) * 1e3 for start, end, ok in queued if ok or must_do]
            if len(times) < count:
                self._head_start_us *= 3
        return times

    def _queue(self, count: int, call: Callable[[], Any]) -> list[tuple[Any, Any, bool]]:
        """The events around each call, and whether the host was ahead of the device."""
        event = self._device.runtime.Event
        pairs = [(event(enable_timing=True), event(enable_timing=True)) for _ in range(count)]
        self._occupy_device(
            max(count, _LEAST_HEAD_STARTS) * min(self._head_start_us, _MOST_HEAD_START_US)
        )
        queued = []
        for start, end in pairs:
            self._reset()
            start.record()
            returned = call()
            end.record()
            queued.append((start, end, not start.query()))
            self._show(returned)
            del returned  # The next call gets the same memory.
        return queued

    def _occupy_device(self, time_us: int) -> None:
        if spin := getattr(self._device.runtime, "_sleep", None):
            spin(time_us * _CYCLES_IN_US)
        elif self.flush is not None:
            for _ in range(time_us // _FLUSH_US):
                self.flush.sum()

    def by_graph(self, count: int) -> list[float]:
        """As serving engines launch short kernels: with no Python between them."""
        # A flush or a restoring must come before each call, and outside the time.
        calls = 1 if self.flush is not None or self._start else _CALLS_IN_GRAPH
        if self._graph is None:
            runtime = self._device.runtime
            graph = runtime.NPUGraph() if self._device.kind == "npu" else runtime.CUDAGraph()
            with runtime.stream(runtime.Stream()):
                graph.capture_begin()
                for _ in range(calls - 1):
                    self._call()
                self._captured = self._call()
                graph.capture_end()
            self._graph = graph
            graph.replay()
        return [each / calls for each in self.by_events(count, self._replay)]

    def _replay(self) -> Any:
        self._graph.replay()
        return self._captured

    def by_wall_clock(self, count: int) -> list[float]:
        times = []
        for _ in range(count):
            self._reset()
            self._device.synchronize()
            start = time.perf_counter()
            returned = self._call()
            self._device.synchronize()
            times.append((time.perf_counter() - start) * 1e6)
            self._show(returned)
            del returned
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
