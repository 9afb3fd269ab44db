"""`record`, `tune` and `run` on Python programs, with stand-ins for Triton and the device."""

import json
import signal
import stat
import subprocess
import sys
from textwrap import dedent

import pytest
from python_host import python_host
from workbench import ROOT, wait_until

OPS = """
import triton
import triton.language as tl

@triton.jit
def scale(x, out, n, factor, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + places, tl.load(x + places, places < n) * factor, places < n)

@triton.jit
def gather(x, index, out, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    chosen = tl.load(index + places, places < n)
    tl.store(out + places, tl.load(x + chosen, places < n), places < n)
"""
START = """
import os, sys, torch, triton
import triton.language as tl
import ops
from stand_in_device import log

x = torch.arange(1.0, 257.0)
out = torch.empty(256)
by_blocks = lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)
"""
SCALE = """
for factor in (2.0, 3.0, 4.0):
    ops.scale[by_blocks](x, out, 256, factor, 8)
    assert torch.equal(out, x * factor)
"""


@pytest.fixture
def program(bench):
    """Writes the program, and gives the end of a command line that runs it."""
    bench.environment.update(python_host("gpu"))
    bench.use_stand_ins(gpus=1)
    bench.write("ops.py", OPS)

    def write(body):
        bench.write("main.py", START + dedent(body))
        return "--", sys.executable, "-B", "main.py"

    return write


def kernels(result):
    return {one["name"]: one for one in json.loads(result.stdout.splitlines()[-1])["kernels"]}


def launches_under(bench, command, table="tuned/table.json"):
    log = bench.folder / "device.log"
    log.write_text("")
    bench.environment["STAND_IN_DEVICE_LOG"] = str(log)
    said = bench.run("run", "--table", table, *command).stderr
    lines = log.read_text().splitlines()
    return [line.partition(":0 ")[2] for line in lines if " on " in line], said


def test_a_program_is_tuned_and_runs_with_the_winner_until_something_changes(bench, program):
    command = program(SCALE)
    (case,) = kernels(bench.run("tune", "--json", "--seconds", 200, *command))["scale"]["cases"]
    assert (case["before_us"], case["after_us"], case["calls"]) == (42, 14, 3)
    others = """
ops.scale[by_blocks](x, out, 100, 1.0, BLOCK=8)
ops.scale[by_blocks](x.repeat(2), out, 256, 1.0, BLOCK=8)
"""
    command = program(SCALE + others)
    launched, said = launches_under(bench, command)
    assert [one.split()[0] for one in launched] == ["BLOCK=64"] * 3 + ["BLOCK=8"] * 2
    assert said == ""

    bench.environment["STAND_IN_GPU_MODEL"] = "another"
    launched, said = launches_under(bench, command)
    assert set(launched) == {"BLOCK=8"} and said.count("tuned for the device") == 1
    del bench.environment["STAND_IN_GPU_MODEL"]
    bench.write("ops.py", OPS.replace("* factor", "* factor * 1"))
    launched, said = launches_under(bench, command)
    assert set(launched) == {"BLOCK=8"} and said.count("its source has changed") == 1


def test_a_tuned_launch_skips_the_autotuner_and_keeps_its_heuristics(bench, program):
    command = program("""
        @triton.autotune([triton.Config({"BLOCK": size}) for size in (64, 32, 4)], key=[])
        @triton.heuristics({"STEPS": lambda given: 64 // given["BLOCK"]})
        @triton.jit
        def double(x, n, BLOCK: tl.constexpr, STEPS: tl.constexpr):
            assert BLOCK * STEPS == 64
            places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(x + places, tl.load(x + places) * 2)
        double[by_blocks](x, 256)
        log(f"best on :0 {double.best_config.kwargs}")
    """)
    bench.run("tune", "--seconds", 200, *command)
    (launched, best), _ = launches_under(bench, command)
    assert launched.startswith("BLOCK=64 STEPS=1 ") and best == "{'BLOCK': 64}"
    bench.write("main.py", (bench.source / "main.py").read_text().replace("64, 32, 4", "32, 4"))
    assert "its source has changed" in launches_under(bench, command)[1]


def test_kernels_of_like_names_and_launches_that_changed_are_kept_apart(bench, program):
    def record(grid):
        command = program(f"""
            def grid(meta):
                grid.blocks = {grid}
                return (grid.blocks,)
            ops.scale[grid](x, out, 200, 2.0, 8)
            assert grid.blocks == 25
            @triton.jit
            def _scale(out, BLOCK: tl.constexpr):
                tl.store(out + tl.arange(0, BLOCK), tl.zeros(BLOCK))
            _scale[(1,)](out, 8)
        """)
        found = kernels(bench.run("record", "--json", *command))
        assert found["scale"]["study"] != found["_scale"]["study"]
        return bench.json("space", found["scale"]["study"], "--device", "H200")["cases"][0]["case"]

    assert record("triton.cdiv(200, meta['BLOCK'])") != record("200 // meta['BLOCK']")


def test_a_recording_ranks_the_kernels_of_all_processes_and_says_what_it_left(bench, program):
    command = program("""
        index = torch.arange(256).flip(0)
        ops.gather[(32,)](x, index, out, 256, 8)
        if os.fork() == 0:
            for _ in range(4):
                ops.scale[by_blocks](x, x, 256, 2.0, 8)
            os._exit(0)
        os.wait()
    """)
    found = kernels(bench.run("record", "--json", *command))
    assert [(name, one["calls"]) for name, one in found.items()] == [("scale", 4), ("gather", 1)]
    # Later launches find the cache warm, and take half of the time.
    assert found["scale"]["share"] == pytest.approx(2 / 3)
    assert found["scale"]["tuned"] == ["BLOCK", "num_warps"]
    assert "the grid does not follow it" in found["gather"]["left"]["BLOCK"]
    for one in found.values():
        assert bench.json("try", one["study"], "num_warps=8")["outcome"] == "ok"
    for path in (bench.source / "tuned/.recording").rglob("*.bin"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_block_that_leaves_out_work_is_wrong_though_the_memory_held_the_result(bench, program):
    command = program("""
        out.copy_(x * 2)
        ops.scale[lambda meta: (200 // meta["BLOCK"],)](x, out, 200, 2.0, 8)
    """)
    bench.run("record", *command)
    trial = bench.json("try", "tuned/scale", "BLOCK=16", status=1)
    assert trial["outcome"] == "wrong_result" and "should be" not in trial["reason"]


def test_kernels_that_cannot_be_judged_are_named_and_skipped(bench, program):
    command = program("""
        @triton.jit
        def drifting(out, n, BLOCK: tl.constexpr):
            tl.store(out + tl.arange(0, BLOCK), tl.arange(0, BLOCK).float().uniform_())
        @triton.jit
        def with_object(out, n, thing):
            tl.store(out + tl.arange(0, 1), tl.zeros(1))
        drifting[(1,)](out, 256, 8)
        with_object[(1,)](out, 256, object())
    """)
    found = kernels(bench.run("tune", "--json", *command))
    assert "differ from run to run" in found["drifting"]["skipped"]
    assert "cannot be saved" in found["with_object"]["skipped"]


def test_recording_changes_nothing_for_wrappers_with_their_own_ways(bench, program):
    command = program("""
        class AlwaysLaunches(triton.runtime.jit.KernelInterface):
            def __init__(self, kernel):
                self.fn = kernel
            def run(self, *given, grid=(32,), warmup=False):
                self.fn.run(*given, grid=grid, warmup=False)
        AlwaysLaunches(ops.scale)[by_blocks](x, x, 256, 2.0, 8)
        AlwaysLaunches(ops.scale).run(x, x, 256, 2.0, 8)
        assert x[0] == 4
    """)
    assert kernels(bench.run("record", "--json", *command))["scale"]["calls"] == 1


def test_a_failing_program_keeps_its_status_its_output_and_its_recording(bench, program):
    result = bench.run("tune", *program(SCALE + "print('so far'); sys.exit(7)"), status=7)
    assert result.stdout.startswith("so far\n")
    assert (bench.source / "tuned/scale/config.pb").exists()
    assert not (bench.source / "tuned/table.json").exists()
    assert "launched no Triton kernel" in bench.run("record", "--", "true").stderr
    assert "no-such" in bench.run("record", "--", "no-such", status=127).stderr


def test_a_program_that_is_ended_keeps_its_recording(bench, program):
    command = program(SCALE + "print('ready', flush=True); import time; time.sleep(1000)")
    recording = bench.start("record", *command)
    wait_until(lambda: "ready" in recording.output.read_text())
    recording.send_signal(signal.SIGTERM)
    assert recording.wait() == 128 + signal.SIGTERM
    assert (bench.source / "tuned/scale/config.pb").exists()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('{"tuner_table": 1, "kernels": [', "line 1 column 32"),
        ('{"tuner_table": 2, "kernels": []}', "format 2"),
        ('{"tuner_table": 1, "kernels": [{"name": "a"}]}', 'kernels[0] needs "digest"'),
    ],
)
def test_a_damaged_table_is_refused_at_the_start(bench, table, cause):
    bench.write("table.json", table)
    said = bench.run("run", "--table", "table.json", "--", "touch", "ran", status=2).stderr
    assert "table.json: " in said and cause in said
    assert not (bench.source / "ran").exists()
    enabling = [sys.executable, "-Bc", f"import tuner; tuner.enable('{bench.source}/table.json')"]
    assert (
        cause
        in subprocess.run(enabling, cwd=ROOT / "python", capture_output=True, text=True).stderr
    )


def test_a_table_saved_by_an_editor_is_read(bench):
    bench.write("table.json", '\ufeff{"tuner_table": 1,\r\n"kernels": []}\r\n')
    bench.run("run", "--table", "table.json", "--", "sh", "-c", "exit 3", status=3)
