"""The PyPTO studies, and what `tuner init` writes for Python, against stand-ins for an NPU host."""

import json
import re
import shutil

import pytest
from python_host import python_host
from workbench import PATIENCE_SECONDS, ROOT

READY = ROOT / "configs/pypto"
# Of the real swimlane that the stand-in replays.
END_TO_END_US = 2386.5
SCRIPT = """
import torch, torch_npu
from mlp import mlp

if __name__ == "__main__":
    torch.npu.set_device(0)
    x, up, down = (torch.randn(200 if i == 0 else 32, 32).half().to("npu:0") / 8 for i in range(3))
    out = torch.zeros_like(x)
    mlp(x, up, down, out)
    expected = (x.float() @ up.float()).relu() @ down.float()
    right = torch.allclose(out.float(), expected, atol=1e-2)
    print("[PRECISION_PASS]" if right else "[PRECISION_FAIL] out differs")
"""
TRITON_ADD = """
import torch, torch_npu
import triton
import triton.language as tl
from stand_in_device import launch

@triton.jit
def add_kernel(x, y, out, n, BLOCK: tl.constexpr, SUB_BLOCK: tl.constexpr):
    for done in range(0, BLOCK, SUB_BLOCK):
        places = tl.program_id(0) * BLOCK + done + tl.arange(0, SUB_BLOCK)
        inside = places < n
        tl.store(out + places, tl.load(x + places, inside) + tl.load(y + places, inside), inside)

def add(x, y):
    block = 1024
    out = torch.empty_like(x)
    add_kernel[(triton.cdiv(len(x), block),)](x, y, out, len(x), block, SUB_BLOCK=512)
    return out

def torch_add(x, y):
    launch("Add", 40)
    return x + y
"""


@pytest.fixture
def host(bench):
    """Its first NPU is busy, so that a trial's device is not the default one."""
    bench.environment.update(python_host("npu"))
    bench.use_stand_ins(busy=0, device_log=bench.notes / "device")
    return bench


def change(bench, name, old, new):
    text = (bench.source / name).read_text()
    assert old in text
    bench.write(name, text.replace(old, new))


def try_once(bench, *pairs, study="config.pb", status=0):
    """Without the toolchain command, since each start of PyTorch takes seconds."""
    bench.write(study, re.sub(r"(?m)^toolchain .*", "", (bench.source / study).read_text()))
    return bench.json("try", study, *pairs, status=status)


def search(bench):
    """The baseline and its confirmation. They start PyTorch a dozen times, so they get longer."""
    process = bench.start("search", "config.pb", "--trials", 1, "--json")
    assert process.wait(PATIENCE_SECONDS) == 0, process.log.read_text()
    return json.loads(process.output.read_text())["cases"][0]


@pytest.fixture
def ready(host):
    shutil.copytree(READY, host.source, dirs_exist_ok=True)
    for study in ("config.pb", "runtime.pb"):
        change(host, study, "rows=2048 width=1024 hidden=4096", "rows=200 width=32 hidden=64")
    return host


@pytest.fixture
def script(host):
    """An operator with its own test, and nothing of ours but what `init` writes."""
    shutil.copy(READY / "mlp.py", host.source)
    host.write("test_mlp.py", SCRIPT)
    host.run("init", "pypto")
    return host


def test_the_ready_study_is_searched(ready):
    summary = search(ready)
    assert summary["outcomes"] == {"ok": 1}
    assert summary["verified"] and summary["confirmed"]
    assert summary["baseline_time_us"] == pytest.approx(END_TO_END_US)
    assert {line for line in ready.noted("device") if "launch mlp" in line} == {
        "launch mlp on npu:1"
    }


def test_every_kind_of_parameter_reaches_pypto(ready):
    pairs = "row_block=64 cube1_m0=64 cube1_split_k=true cube2_k1=256 vec1_0=16 unroll1=8,2,1"
    more = ["x_none_cacheable=true", "cube_l1_reuse='{-1: 4}'"]
    trial = try_once(ready, *pairs.split(), *more)
    assert trial["time_us"] == pytest.approx(2 * END_TO_END_US)
    assert set(ready.noted("device")) >= {
        "loop 4 [8, 2, 1]",
        "cube [64, 128] [64, 256] [256, 256] True",
        "cube [128, 128] [128, 256] [128, 128] False",
        "vector [16, 256]",
        "cache NONE_CACHEABLE True",
        "options {'cube_l1_reuse_setting': {-1: 4}, 'cube_nbuffer_setting': {-1: 1}, "
        "'vec_nbuffer_setting': {}} {}",
    }


def test_runtime_options_are_timed_by_whole_calls_with_no_swimlane(ready):
    change(ready, "mlp.py", "NPU})", 'NPU}, debug_options={"runtime_debug_mode": 1})')
    trial = try_once(
        ready, "stitch_function_max_num=512", "device_sched_mode=1", study="runtime.pb"
    )
    assert (trial["outcome"], trial["verified"], trial["profile_files"]) == ("ok", True, 0)
    options = "options {} {'stitch_function_max_num': 512, 'device_sched_mode': 1}"
    assert options in ready.noted("device")


@pytest.mark.parametrize(
    ("pairs", "text"),
    [
        ("cube1_k1=96", "Invalid L1/L0 relation"),
        ("cube1_m0=256 cube1_m1=256", "exceeds L0C size"),
    ],
)
def test_a_tile_that_pypto_refuses_is_a_failed_build(ready, pairs, text):
    trial = try_once(ready, *pairs.split(), status=1)
    assert trial["outcome"] == "build_failed"
    assert text in trial["reason"] or "Run pass failed" in trial["reason"]


def test_a_swimlane_that_was_not_drawn_is_no_time(ready):
    ready.use_stand_ins(drawing_fails=1)
    assert try_once(ready, status=1)["outcome"] == "profiler_failed"


def test_without_cann_the_simulator_does_not_step_in(ready):
    del ready.environment["ASCEND_HOME_PATH"]
    message = ready.run("search", "config.pb", "--trials", 1, status=1).stderr
    assert "host fault" in message and "set_env.sh" in message
    assert not ready.noted("device")


def test_the_simulator_is_refused_where_the_environment_asks_for_it(ready):
    ready.environment["CAMODEL_LOG_PATH"] = "logs"
    assert "$CAMODEL_LOG_PATH" in ready.run("try", "config.pb", status=1).stderr


def test_the_simulator_is_refused_where_the_code_asks_for_it(host):
    host.write("mlp.py", (READY / "mlp.py").read_text().replace("RunMode.NPU", "RunMode.SIM"))
    host.write("test_mlp.py", SCRIPT)
    host.run("init", "pypto")
    trial = try_once(host, status=1)
    assert (trial["outcome"], trial["time_us"]) == ("run_failed", None)
    assert "run_mode SIM" in trial["reason"]


def test_an_operator_with_a_script_runs_with_nothing_filled_in(script):
    trial = try_once(script)
    assert trial["verified"]
    assert trial["time_us"] == pytest.approx(END_TO_END_US)
    assert {line for line in script.noted("device") if "launch mlp" in line} == {
        "launch mlp on npu:1"
    }


def test_a_fail_marker_is_a_wrong_result_though_the_script_exits_with_0(script):
    change(script, "mlp.py", "pypto.relu(hidden)", "hidden")
    assert try_once(script, status=1)["outcome"] == "wrong_result"


def test_an_operator_with_a_pytest_file(host):
    shutil.copy(READY / "mlp.py", host.source)
    test = SCRIPT.replace('if __name__ == "__main__":', "def test_mlp():")
    host.write("test_mlp.py", test)
    host.run("init", "pypto")
    assert try_once(host)["time_us"] == pytest.approx(END_TO_END_US)


def test_pypto_0_1_keeps_its_two_front_ends(ready):
    ready.use_stand_ins(pypto_0_1=1)
    assert try_once(ready)["time_us"] == pytest.approx(END_TO_END_US)
    assert "the older front end" not in ready.noted("device")
    change(ready, "mlp.py", "@pypto.frontend.jit(", "@pypto.jit(")
    change(ready, "config.pb", r"pypto\\.frontend\\.jit", r"pypto\\.jit")
    assert try_once(ready)["time_us"] == pytest.approx(END_TO_END_US)
    assert "the older front end" in ready.noted("device")


def test_of_a_scripts_two_kernels_only_the_tuned_one_is_timed(host):
    other = """
def make_other(rows):
    @pypto.frontend.jit()
    def other(x, up):
        pypto.set_cube_tile_shapes([rows, rows], [64, 64], [256, 256])
        pypto.matmul(x, up, pypto.DT_FP32)
    return other
"""
    host.write("mlp.py", (READY / "mlp.py").read_text() + other)
    script = SCRIPT.replace("import mlp", "import make_other, mlp")
    host.write("test_mlp.py", script.replace("    out =", "    make_other(64)(x, up)\n    out ="))
    left = host.json("init", "pypto", "--function", "other")["left"]
    assert [one["name"] for one in left] == ["mlp"]
    assert "row_block" not in (host.source / "config.pb").read_text()
    assert try_once(host)["time_us"] == pytest.approx(2 * END_TO_END_US)
    assert [line for line in host.noted("device") if "swimlane" in line] == ["swimlane of other"]


def test_a_triton_kernel_is_searched_once_its_inputs_are_filled_in(host):
    host.write("kernels/01-add.py", TRITON_ADD)
    assert "tune.py: inputs: make the arguments" in host.json("init", "triton")["to_do"]
    assert "fill in `inputs`" in try_once(host, status=1)["reason"]
    todo = 'raise NotImplementedError("TODO: fill in `inputs`: return x, y")'
    change(host, "tune.py", todo, "return [torch.randn(5000, device=device) for _ in 'xy']")

    # The stand-in takes 10 us and 1 us for each program, and a quarter more with one buffer.
    summary = search(host)
    assert summary["verified"] and summary["time_us"] == pytest.approx(15)
    trial = try_once(host, "BLOCK=4096", "SUB_BLOCK=256", "multibuffer=false")
    assert trial["time_us"] == pytest.approx(12 * 1.25)
    launch = "launch add_kernel on npu:1 BLOCK=4096 SUB_BLOCK=256 multibuffer=False"
    assert launch in host.noted("device")
    overflow = try_once(host, "BLOCK=16384", "SUB_BLOCK=16384", status=1)
    assert overflow["outcome"] == "build_failed"
