"""Writes the kernels of the active steps in the files and columns of the real profiler."""

import enum
import os
from pathlib import Path
from types import SimpleNamespace

from stand_in_device import state

ProfilerActivity = enum.Enum("ProfilerActivity", "CPU NPU")
ProfilerLevel = enum.Enum("ProfilerLevel", "Level0 Level1 Level2")
AiCMetrics = enum.Enum("AiCMetrics", "AiCoreNone PipeUtilization")
schedule = _ExperimentalConfig = SimpleNamespace


def _write_rows(path, header, rows):
    path.write_text("".join(",".join(map(str, row)) + "\r\n" for row in [[header], *rows]))


def tensorboard_trace_handler(folder):
    if set(folder) & set("@+"):
        raise RuntimeError(f"Invalid input path: {folder}")

    def write(session):
        output = Path(folder, f"host_{os.getpid()}_20260101000000_ascend_pt/ASCEND_PROFILER_OUTPUT")
        output.mkdir(parents=True)
        _write_rows(
            output / "kernel_details.csv",
            "Device_id,Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us),"
            "Wait Time(us),Block Dim",
            [
                (state.index, step, name, name, "AI_VECTOR_CORE", f"{start:.3f}\t", us, 0, 40)
                for step, name, start, us in session.rows
            ],
        )
        if getattr(session.config, "profiler_level", ProfilerLevel.Level0) == ProfilerLevel.Level0:
            return
        times = {}
        for _, name, _, us in session.rows:
            times.setdefault(name, []).append(us)
        total = sum(map(sum, times.values()))
        _write_rows(
            output / "op_statistic.csv",
            "Device_id,OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us),"
            "Max Time(us),Ratio(%)",
            [
                (state.index, name, "AI_VECTOR_CORE", len(us), sum(us), min(us))
                + (sum(us) / len(us), max(us), 100 * sum(us) / total)
                for name, us in times.items()
            ],
        )

    return write


class profile:
    def __init__(self, *, schedule, on_trace_ready, experimental_config=None, **others):
        self.first = schedule.wait + schedule.warmup
        self.end = self.first + schedule.active
        self.on_trace_ready, self.config = on_trace_ready, experimental_config
        self.rows, self.steps = [], 0

    def __enter__(self):
        self.seen = len(state.kernels)
        return self

    def step(self):
        if self.first <= self.steps < self.end:
            self.rows += [(self.steps, *kernel) for kernel in state.kernels[self.seen :]]
        self.seen = len(state.kernels)
        self.steps += 1
        if self.steps == self.end:
            self.on_trace_ready(self)

    def __exit__(self, *error):
        return False
