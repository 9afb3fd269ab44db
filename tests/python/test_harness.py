"""The Python harness, on the real PyTorch with a stand-in accelerator."""

import multiprocessing
import os
import re
import runpy
import subprocess
import sys
from textwrap import dedent

import pytest
from python_host import python_host
from workbench import PATIENCE_SECONDS, ROOT

HARNESS = ROOT / "python/tuner_harness"
ADD = """
import torch
from stand_in_device import launch

def inputs(device):
    return torch.randn(64, device=device), torch.randn(64, device=device)

def reference(x, y):
    return x + y

def run(x, y):
    launch("add", 20)
    return x + y
"""
TRITON_ADD = """
import triton
import triton.language as tl

@triton.jit
def add_kernel(x, y, out, BLOCK, HALF=0):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + places, tl.load(x + places) + tl.load(y + places))

def grid(meta):
    return (64 // meta["BLOCK"],)

def run(x, y):
    out = torch.empty_like(x)
    add_kernel[grid](x, y, out, 8)
    return out
"""


def run_as_main(arguments, environment, folder):
    """In a fork of a process that has PyTorch, which saves its start for each test."""
    os.chdir(folder)
    os.environ.update(environment)
    sys.path[1:1] = environment["PYTHONPATH"].split(":")
    sys.stdout = sys.stderr = open("output", "w")  # noqa: SIM115
    if "STAND_IN_GPUS" in environment:
        runpy.run_path(sys.path[2] + "/sitecustomize.py")
    sys.argv = [str(HARNESS), *arguments]
    sys.path[0] = str(HARNESS.parent)
    runpy.run_module("tuner_harness", run_name="__main__")


class Harness:
    def __init__(self, folder):
        self.folder = folder
        self.processes = multiprocessing.get_context("forkserver")
        self.processes.set_forkserver_preload(["torch", "pytest"])

    def __call__(self, command, source="", *, status=0, kind="npu", **values):
        """Runs a command on ADD followed by `source`, and gives its output."""
        (self.folder / "tune.py").write_text(ADD + dedent(source))
        log = self.folder / "device.log"
        log.write_text("")
        environment = {**python_host(kind), "STAND_IN_DEVICE_LOG": str(log), **values}
        arguments = ([*command.split(), "tune.py"], environment, self.folder)
        process = self.processes.Process(target=run_as_main, args=arguments)
        process.start()
        process.join(PATIENCE_SECONDS)
        output = (self.folder / "output").read_text()
        assert process.exitcode == status, output
        self.device_log = log.read_text().splitlines()
        return output

    def refusal(self, source, **values):
        output = self("check", source, status=1, **values)
        assert "check passed" not in output
        return output.partition("harness: wrong result: ")[2]

    def launches(self, name):
        return {line for line in self.device_log if line.startswith(f"launch {name} ")}


@pytest.fixture
def harness(tmp_path):
    return Harness(tmp_path)


def samples(output):
    return [float(text) for text in re.findall(r"^time_us=(.*)", output, re.MULTILINE)]


def metrics(output):
    return {name: float(text) for name, text in re.findall(r"metric\.(\w+)=(.*)", output)}


@pytest.mark.parametrize(
    "allocation", ["torch.empty(64)", "torch.empty_like(x)", "x.new_empty(64)", "empty(64)"]
)
def test_a_kernel_that_writes_half_of_its_own_output_fails(harness, allocation):
    source = f"""
        from torch import empty
        def reference(x, y):
            return torch.zeros(64)
        def run(x, y):
            out = {allocation}
            out[:32] = 0
            return out
    """
    assert "32 of 64 elements are NaN or were never written; the first, at [32]" in harness.refusal(
        source
    )


@pytest.mark.parametrize(
    ("dtype", "right"), [("float16", 0), ("int32", 0x5B), ("int32", 0x6D), ("bool", 1), ("bool", 0)]
)
def test_an_output_argument_is_poisoned_whatever_the_right_answer(harness, dtype, right):
    source = f"""
        def inputs(dtype):
            return torch.empty(8, dtype=dtype)
        def reference(out):
            return torch.full_like(out, {right})
        def run(out, *, written):
            out[:written] = {right}
            return out
    """
    assert "check passed" in harness("check", source, dtype=dtype, written="8")
    assert "4 of 8 elements" in harness.refusal(source, dtype=dtype, written="4")


def test_a_result_left_from_an_earlier_call_does_not_pass(harness):
    source = """
        kept = []
        def run(x, y):
            if not kept:
                kept.append(x + y)
            return kept[0]
    """
    assert "64 of 64 elements are NaN" in harness.refusal(source)


@pytest.mark.parametrize(
    ("result", "expected", "cause"),
    [
        ("[nan, 1]", "[nan, 1]", "1 of 2 elements are NaN"),
        ("[1., 1]", "[nan, 1]", "should not be finite"),
        ("[inf, 1]", "[-inf, 1]", "should not be finite"),
        ("[inf, 1]", "[1., 1]", "are off by"),
        ("[0., 0]", "[1e-6, 2e-6]", "2 of 2 elements are off by"),
        ("[-1e30, 1, 1, 2]", "[-1e30, 1, 1, 1]", "the first, at [3], is 2.0 and should be 1.0"),
        ("[2**40]", "[2**40 + 1]", "differ"),
        ("[[1., 1]]", "[1., 1]", "the shape is [1, 2] and should be [2]"),
    ],
)
def test_wrong_values_are_named(harness, result, expected, cause):
    source = f"""
        from math import inf, nan
        run = lambda x, y: torch.tensor({result})
        reference = lambda x, y: torch.tensor({expected})
    """
    assert cause in harness.refusal(source)


@pytest.mark.parametrize(("dtype", "allowed"), [("fp32", 1e-4), ("fp16", 1e-3), ("bf16", 8e-3)])
def test_the_tolerance_follows_the_dtype(harness, dtype, allowed):
    source = """
        inputs = lambda dtype: torch.tensor([1, 1, float("inf")], dtype=dtype)
        run = lambda x: x.clone()
        reference = lambda x, *, off: x.double() + torch.tensor([0, off, 0])
    """
    errors = metrics(harness("check", source, dtype=dtype, off=str(1.5 * allowed)))
    assert errors == pytest.approx({"mere": 0.75 * allowed, "mare": 1.5 * allowed}, rel=0.02)
    assert harness.refusal(source, dtype=dtype, off=str(2.5 * allowed))
    assert "check passed" in harness("check", dedent(source) + "atol = 1", dtype=dtype, off="0.5")


def test_a_function_that_returns_nothing_is_judged_by_what_it_writes(harness):
    source = """
        inputs = lambda: {"x": torch.randn(4), "out": torch.empty(4)}
        reference = lambda x, out: 2 * x
        def run(x, out, *, factor):
            if factor:
                out.copy_(factor * x)
    """
    assert "check passed" in harness("check", source, factor="2")
    assert "are off by" in harness.refusal(source, factor="3")
    assert "returned or wrote 0 results, the reference 1" in harness.refusal(source, factor="0")


def test_an_update_in_place_must_be_made_too(harness):
    source = "reference = lambda x, y: x.add_(y).clone()"
    assert "an input that the reference updates" in harness.refusal(source)


def test_an_input_that_the_reference_leaves_alone_must_stay(harness):
    source = "run = lambda x, y: (x + y, y.zero_())[0]"
    assert "input 1 was overwritten" in harness.refusal(source)
    harness("check", source + "\noverwrites = [1]")


@pytest.mark.parametrize("atol", ["1", "[1, 1e-6]"])
def test_one_results_tolerance_does_not_excuse_another(harness, atol):
    source = f"""
        atol = {atol}
        reference = lambda x, y: ((x * 20).to(torch.int8), y / 100)
        run = lambda x, y: ((x * 20).to(torch.int8) + 1, y / 100 * ERROR)
    """
    harness("check", source + "    ERROR = 1")
    assert harness.refusal(source + "    ERROR = 3").startswith("result 1")


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_attention_in_16_bits_passes_unless_it_drops_a_key(harness, dtype):
    source = f"""
        inputs = lambda: [torch.randn(2, 256, 64).to(torch.{dtype}) for _ in "qkv"]
        scores = lambda q, k: q.float() @ k.float().mT / 8
        reference = lambda q, k, v: scores(q, k).softmax(-1) @ v.float()
        def run(q, k, v):
            weights = scores(q, k[:, :KEYS]).softmax(-1).to(v.dtype)
            return (weights.float() @ v[:, :KEYS].float()).to(v.dtype)
    """
    harness("check", source + "    KEYS = 256")
    assert "are off by more than" in harness.refusal(source + "    KEYS = 255")


def test_a_wide_result_of_a_narrow_computation_is_judged_by_its_precision(harness):
    source = "run = lambda x, y: (x + y).half().float()"
    assert "are off by more than" in harness.refusal(source)
    harness("check", source + "\nprecision = torch.float16")


def test_a_clear_loser_gets_three_calls_and_a_contender_all(harness):
    assert samples(harness("measure", TUNER_BEST_US="15")) == [20] * 3
    assert samples(harness("measure", TUNER_BEST_US="19")) == [20] * 30


def test_a_graph_is_timed_by_the_call(harness):
    output = harness("measure --timer graph")
    assert "tuner.timer=graph, warm cache" in output
    assert samples(output) == [10] * 30
    assert samples(harness("measure --timer graph --cache cold")) == [20] * 30


def test_a_wrapper_that_remembers_its_launches_sees_the_studys_values(harness):
    """As FlagGems' @libentry, it launches with what it was first given."""
    source = """
        class Remembering(triton.runtime.jit.KernelInterface):
            def __init__(self, kernel):
                self.kernel, self.arg_names = kernel, kernel.arg_names
            def run(self, *given, **named):
                print("the wrapper saw", given[3])
                return self.kernel.run(*given, **named)
        add_kernel = Remembering(add_kernel)
        launch_keywords = ["BLOCK"]
    """
    output = harness("check", TRITON_ADD + dedent(source), BLOCK="32")
    assert set(re.findall(r"the wrapper saw (\d+)", output)) == {"32"}


def test_operands_are_restored_between_launches_and_outside_the_time(harness):
    source = """
        inputs = lambda: torch.zeros(4)
        reference = lambda x: x + 1
        def run(x):
            assert not x.any()
            launch("increment", 20)
            x += 1
    """
    assert samples(harness("measure --check", source)) == [20] * 30
    assert len(samples(harness("measure --timer wall --calls 4", source))) == 4


@pytest.mark.parametrize(
    ("option", "policy", "time"), [("", "cold", 20), ("--cache warm", "warm", 10)]
)
def test_the_cache_policy_is_stated_and_the_flush_is_not_timed(harness, option, policy, time):
    output = harness(f"measure {option}")
    assert f"timer events, cache {policy}" in output
    assert samples(output) == [time] * 30


@pytest.mark.parametrize("host_us", ["100", "1500"])
def test_a_slow_host_is_no_part_of_a_time(harness, host_us):
    output = harness("measure --device cuda --cache warm", kind="cuda", STAND_IN_HOST_US=host_us)
    assert samples(output) == [10] * 30


def test_a_function_that_waits_for_the_device_is_timed_all_the_same(harness):
    source = 'run = lambda x, y: (launch("add", 20), torch.npu.synchronize())'
    assert samples(harness("measure", source)) == [20] * 30


def test_what_ran_before_does_not_change_a_time(harness):
    """The check leaves the operands in the cache, as an earlier candidate would."""
    assert samples(harness("measure --check")) == samples(harness("measure"))


def test_warm_up_lasts_until_times_settle(harness):
    cold = {"STAND_IN_COLD_START": "1"}
    assert max(samples(harness("measure --max-warmup-seconds 200", **cold))) < 20.2
    hurried = harness("measure --max-warmup-seconds 0", **cold)
    assert "not settled" in hurried
    assert max(samples(hurried)) > 40


def test_the_reference_command_prefers_the_library(harness):
    source = 'library = lambda x, y: launch("vendor", 14)'
    assert samples(harness("reference --calls 2", source)) == [14, 14]


def test_the_profiler_records_five_steps_of_the_function_alone(harness, tmp_path):
    assert samples(harness("measure --timer profiler", TUNER_OUTPUT=str(tmp_path / "a@b"))) == []
    (statistic,) = tmp_path.glob("a@b/*_ascend_pt/ASCEND_PROFILER_OUTPUT/op_statistic.csv")
    (row,) = statistic.read_text().splitlines()[1:]
    assert row.startswith("0,add,AI_VECTOR_CORE,5,50.0,")


def test_for_a_profiler_outside_the_function_runs_once(harness):
    assert samples(harness("measure --timer none")) == []
    assert harness.device_log.count("launch add on npu:0") == 1


@pytest.mark.parametrize(("kind", "runtime"), [("npu", "npu"), ("gpu", "cuda")])
def test_the_trials_device_runs_it_though_the_code_names_another(harness, kind, runtime):
    harness("check", f"torch.{runtime}.set_device(0)", kind=kind, TUNER_DEVICE="1")
    assert harness.launches("add") == {f"launch add on {runtime}:1"}
    assert f"host fault: there is no {runtime}:2" in harness(
        "check", kind=kind, status=1, TUNER_DEVICE="2"
    )


def test_values_are_typed(harness):
    source = """
        from typing import List
        from tuner_harness import value
        def inputs(n, rate, on, name, x_shape, x_dtype, y_shapes, one: List[int], text: str, d=7):
            print(n, rate, on, name, x_shape, x_dtype, y_shapes, one, repr(text), d)
            print(value("n", float), value("one", tuple))
            return torch.ones(1), torch.ones(1)
    """
    values = dict(n="3", rate="1e-05", on="false", name="a b", x_shape="4", x_dtype="bf16")
    output = harness("check", source, **values, y_shapes="2,3;4", one="1", text="5")
    assert "3 1e-05 False a b [4] torch.bfloat16 [[2, 3], [4]] [1] '5' 7\n3.0 (1,)\n" in output


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("del reference", "tune.py defines no function 'reference'"),
        ("reference = lambda x, y: None", "the reference returns nothing"),
        ("inputs = lambda rows: ()", "$rows is not set"),
        ("def inputs(word: int): pass", "word=wide cannot be read as int"),
        ("launch_keywords = 'word'", "where a list of names belongs"),
        (TRITON_ADD + "launch_keywords = ['word']", "names 'word', but no kernel that takes it"),
    ],
)
def test_a_mistake_in_the_file_is_named(harness, source, message):
    output = harness("check", source, status=2, word="wide")
    assert output.startswith("harness: error: ")
    assert message in output


def test_an_exception_is_a_failed_run_with_its_traceback(harness):
    output = harness("check", "run = lambda x, y: 1 / 0", status=1)
    assert 'tune.py", line' in output
    assert output.endswith("harness: run failed: ZeroDivisionError: division by zero\n")


@pytest.mark.parametrize("fault", [{"ASCEND_HOME_PATH": ""}, {"STAND_IN_NO_CANN_LIBRARIES": "1"}])
def test_a_missing_cann_says_what_to_source(harness, fault):
    assert re.search("host fault: .*source .*set_env.sh", harness("check", status=1, **fault))


def test_autotune_is_set_aside_and_the_studys_values_run(harness):
    source = """
        def hook(given):
            print("the hook saw", given["BLOCK"])
        configs = [triton.Config({"BLOCK": size}, num_warps=2, pre_hook=hook) for size in (4, 8)]
        halved = triton.heuristics({"HALF": lambda given: given["BLOCK"] // 2})(add_kernel)
        tuned = triton.autotune(configs, key=[])(halved)
        def run(x, y):
            out = torch.empty_like(x)
            tuned[grid](x, y, out)
            return out
        launch_keywords = ["BLOCK", "multibuffer"]
    """
    output = harness(
        "measure --check", TRITON_ADD + dedent(source), BLOCK="32", multibuffer="false"
    )
    assert "the hook saw 32" in output
    assert "autotune" not in harness.device_log
    assert harness.launches("add_kernel") == {
        "launch add_kernel on npu:0 BLOCK=32 HALF=16 multibuffer=False num_warps=2"
    }


@pytest.mark.parametrize(
    ("keywords", "kind", "launched"),
    [
        ('["BLOCK", "multibuffer", "num_stages"]', "gpu", "cuda:0 BLOCK=16 num_stages=2"),
        ('{"add_kernel": {"BLOCK": "num_stages"}}', "npu", "npu:0 BLOCK=2"),
        ('{"add_kernel": ["sync_solver", "unit_flag"]}', "npu", "npu:0 BLOCK=8 sync_solver=True"),
    ],
)
def test_launch_keywords_replace_what_the_code_passes(harness, keywords, kind, launched):
    values = dict(BLOCK="16", multibuffer="true", num_stages="2", sync_solver="true")
    source = f"{TRITON_ADD}launch_keywords = {keywords}"
    harness("check", source, kind=kind, unit_flag="none", **values)
    assert harness.launches("add_kernel") == {f"launch add_kernel on {launched}"}


def test_a_module_tells_two_kernels_of_one_name_apart(harness):
    source = """
        def twin(BLOCK): pass
        twin.__name__, twin.__module__ = "add_kernel", "ops.twin"
        twin, first = triton.jit(twin), run
        def run(x, y):
            twin[(1,)](BLOCK=4)
            return first(x, y)
        launch_keywords = {"ops.twin.add_kernel": ["BLOCK"]}
    """
    harness("check", TRITON_ADD + dedent(source), BLOCK="16")
    assert {line.split()[-1] for line in harness.launches("add_kernel")} == {"BLOCK=8", "BLOCK=16"}


def test_a_reference_in_triton_keeps_its_own_values(harness):
    harness("check", f"{TRITON_ADD}reference = run\nlaunch_keywords = ['BLOCK']", BLOCK="16")
    assert {line.split()[-1] for line in harness.launches("add_kernel")} == {"BLOCK=8", "BLOCK=16"}


@pytest.mark.parametrize(("kind", "runtime"), [("npu", "npu"), ("gpu", "cuda")])
def test_prepare_compiles_and_launches_nothing(harness, kind, runtime):
    source = f"""
        def inputs(device):
            x = torch.randn(64, device=device) * 2
            assert x.device.type != "meta"
            return x, torch.ones(64).to("{runtime}") + torch.ones(64, device=x.device)
        launch_keywords = ["BLOCK"]
    """
    harness("prepare", TRITON_ADD + dedent(source), kind=kind, BLOCK="16")
    assert harness.device_log == ["compile add_kernel BLOCK=16"]


def test_prepare_compiles_each_configuration_once(harness, tmp_path):
    source = TRITON_ADD + "launch_keywords = ['BLOCK']"
    compiled = []
    for trial, block in enumerate(("16", "32", "16")):
        harness("prepare", source, BLOCK=block, TUNER_CACHE=str(tmp_path), TUNER_OUTPUT=str(trial))
        compiled += harness.device_log
    assert compiled == ["compile add_kernel BLOCK=16", "compile add_kernel BLOCK=32"]


def test_prepare_leaves_alone_what_it_cannot_compile_ahead(harness):
    harness("prepare")
    assert harness.device_log == []
    output = harness("prepare", TRITON_ADD + "run = lambda x, y: x.sum().item()")
    assert "compiles when it first runs" in output
    assert harness.device_log == []


def test_prepare_runs_the_files_own_step(harness):
    source = "def prepare(x, y, *, tile): raise ValueError(f'{tile} does not divide {len(x)}')"
    output = harness("prepare", source, status=1, tile="7")
    assert "harness: compile failed: ValueError: 7 does not divide 64" in output


def test_the_manuals_file_runs_from_the_harnesss_folder(tmp_path):
    page = (ROOT / "docs/harness.md").read_text()
    (tmp_path / "tune.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    # `values` is also the name of one of the harness's own modules.
    (tmp_path / "values.py").write_text("FACTOR = 2")
    (tmp_path / "my_operator.py").write_text(
        "from values import FACTOR\nscaled_add = lambda x, y: FACTOR * x + y"
    )
    command = [sys.executable, HARNESS, "measure", "--check", "--device", "cpu", "tune.py"]
    environment = {**os.environ, "n": "100", "dtype": "fp16"}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert "check passed" in output
    assert len(samples(output)) == 30
