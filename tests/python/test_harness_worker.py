"""The Python harness as a study's worker, with the real PyTorch."""

from textwrap import dedent

import pytest
from python_host import python_host
from workbench import is_running, step

NOTES = """
import os
def note(name, *words):
    with open(f"{os.environ['NOTES']}/{name}", "a") as file:
        print(*words, file=file)
"""
TUNE = """
import os, torch
import kernel
from notes import note

def inputs():
    note("inputs", os.getpid())
    return torch.ones(64)

def reference(x):
    note("references", os.getpid())
    return x * 2

run = kernel.run
"""
KERNEL = """
import os, torch
from notes import note
from stand_in_device import launch

TILE = 1

def run(x):
    note("ran", TILE, os.environ["x"])
    launch("double", 10 + (TILE - 5) ** 2)
    return x * 2
"""
STEPS = r"""
edits { file: "kernel.py" pattern: "TILE = \\d+" replacement: "TILE = ${x}" }
check { pass_pattern: "^harness: check passed" }
measure {}
outcome_patterns { pattern: "^harness: (run failed|error)" outcome: "run_failed" }
"""


def write_study(bench, kernel="", tune="", *, most=8, kind="npu", more=""):
    bench.environment.update(python_host(kind))
    bench.use_stand_ins(**{f"{kind}s": 1})
    bench.write("notes.py", NOTES)
    bench.write("kernel.py", KERNEL + dedent(kernel))
    bench.write("tune.py", TUNE + dedent(tune))
    device = "cuda" if kind == "gpu" else kind
    command = f'python3 "$TUNER_HARNESS/tuner_harness" worker --device {device} tune.py'
    space = f'parameters {{ name: "x" range {{ min: 1 max: {most} }} }}'
    worker = step("worker", f"echo >>$NOTES/starts; {command}")
    bench.study(worker + STEPS + more, space=space, check=None, measure=None)


def test_sixty_edits_cost_one_import_and_two_references_a_worker(bench):
    write_study(bench, most=60)
    result = bench.search()
    assert (result["config"], result["outcomes"]) == ({"x": 5}, {"ok": 60})
    assert {tuple(line.split()) for line in bench.noted("ran")} == {
        (str(x), str(x)) for x in range(1, 61)
    }
    assert len(bench.noted("starts")) == 1
    for name in ("inputs", "references"):
        workers = bench.noted(name)
        # The usual inputs, and the other ones that an audit takes.
        assert len(workers) == 2 * len(set(workers)) <= 6
        assert not any(map(is_running, workers))


@pytest.mark.parametrize("tile", ["kernel.TILE", "vars(kernel)['TILE']"])
def test_inputs_that_depend_on_a_parameter_are_made_anew(bench, tile):
    tune = f"""
        inputs = lambda: torch.ones(8 * {tile})
        def run(x):
            assert len(x) == 8 * int(os.environ["x"])
            return kernel.run(x)
    """
    write_study(bench, tune=tune)
    assert bench.search()["outcomes"] == {"ok": 8}


@pytest.mark.parametrize("fault", ["raise RuntimeError('device fault')", "return x"])
def test_a_fault_after_many_launches_is_charged_to_its_configuration(bench, fault):
    kernel = f"""
        sound, launches = run, []
        def run(x):
            result = sound(x)
            launches.append(1)
            if TILE == 4 and len(launches) > 20:
                os.environ["BROKEN_DEVICE"] = "yes"
            if "BROKEN_DEVICE" in os.environ:
                {fault}
            return result
    """
    write_study(bench, kernel)
    assert bench.search()["config"] == {"x": 5}
    assert [x for x, outcomes in bench.outcomes().items() if outcomes != ["ok"]] == [4]


def test_the_users_imports_run_only_after_the_fork(bench):
    """One that asks about the device would spoil the parent for all later forks."""
    tune = """
        torch.cuda.is_available()
        note("importers", os.environ["TUNER_WORKER"], "TUNER_FORK_SOCKET" in os.environ)
        assert os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] == "1"
    """
    write_study(bench, tune=tune, kind="gpu", more="prepare {}")
    assert bench.search()["outcomes"] == {"ok": 8}
    assert set(bench.noted("importers")) == {"device False", "prepare False"}
