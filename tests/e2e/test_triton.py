"""The ready Triton studies, on the real PyTorch with stand-ins for the devices and for Triton."""

import json
import re
import shutil

import pytest
from python_host import python_host
from workbench import ROOT

# The stand-in interprets kernels, so the cases are small. No tile divides them.
CASES = {
    "matmul": "m=150 n=200 k=72 dtype=fp16",
    "swiglu": "n=20000 dtype=bf16",
    "moe": "tokens=37 experts=4 top=2 n=64 k=128 dtype=fp16",
}


def ready_study(bench, name):
    """Copies the study, with a small case, and gives its file."""
    kernel = name.split("-")[1]
    for folder in (ROOT / "configs").glob(f"triton-{kernel}*"):
        shutil.copytree(folder, bench.source / folder.name)
    bench.environment.update(python_host("gpu" if name.endswith("cuda") else "npu"))
    bench.environment["STAND_IN_DEVICE_LOG"] = str(bench.notes / "device")
    study = bench.source / name / "config.pb"
    case = f'cases {{ values: "{CASES[kernel]}" }}\n'
    study.write_text(re.sub(r"(cases .*\n)+", case, study.read_text()))
    return study


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def try_one(bench, study, *values, status=0):
    return json.loads(bench.run("try", study, *values, "--json", status=status).stdout)


def test_a_search_finds_the_block_that_is_fastest_and_fits(bench):
    study = ready_study(bench, "triton-swiglu")
    with study.open("a") as file:
        print('constraints: "BLOCK == 32768 and SUB_BLOCK == 16384"', file=file)
    summary = bench.json("search", study, "--strategy", "exhaustive")["cases"][0]
    assert summary["config"] == {"BLOCK": 32768, "SUB_BLOCK": 16384, "multibuffer": False}
    assert (summary["time_us"], summary["baseline_time_us"]) == (13.75, 30)
    assert summary["confirmed"]
    assert summary["verified"]
    failures = bench.run("trials", "triton-swiglu", "--outcome", "build_failed", "--json").stdout
    assert "ub overflow, requires 3145728 bits" in json.loads(failures)["reason"]


@pytest.mark.parametrize(
    ("name", "values", "launched"),
    [
        (
            "triton-matmul",
            "BLOCK_M=96 GROUP_M=1 multibuffer=false",
            "BLOCK_K=64 BLOCK_M=96 BLOCK_N=128 GROUP_M=1 WHOLE=False multibuffer=False "
            "unit_flag=False",
        ),
        (
            "triton-matmul-cuda",
            "BLOCK_N=64 num_stages=5",
            "BLOCK_K=64 BLOCK_M=128 BLOCK_N=64 GROUP_M=4 WHOLE=False num_stages=5 num_warps=4",
        ),
        ("triton-swiglu-cuda", "BLOCK=4096 num_warps=8", "BLOCK=4096 SUB_BLOCK=1024 num_warps=8"),
        (
            "triton-moe-cuda",
            "BLOCK_M=16 BLOCK_N=32 GROUP_M=1",
            "BLOCK_K=64 BLOCK_M=16 BLOCK_N=32 EXPERTS=4 GROUP_M=1 K=128 N=64 TOP=2 num_stages=3 "
            "num_warps=4",
        ),
    ],
)
def test_the_values_are_compiled_checked_and_timed(bench, name, values, launched):
    trial = try_one(bench, ready_study(bench, name), *values.split())
    assert trial["outcome"] == "ok"
    assert 0 < trial["metrics"]["mere"] < trial["metrics"]["mare"]
    first, *others = bench.noted("device")
    assert re.fullmatch(rf"compile \w+_kernel {launched}", first)
    assert {line.split(" ", 4)[4] for line in others if "_kernel" in line} == {launched}


def test_a_kernel_that_leaves_out_a_program_is_wrong(bench):
    study = ready_study(bench, "triton-swiglu")
    replace(study.with_name("swiglu.py"), 'triton.cdiv(n, tiles["BLOCK"])', 'n // tiles["BLOCK"]')
    trial = try_one(bench, study, status=1)
    assert trial["outcome"] == "wrong_result"
    assert "544 of 20000 elements are NaN or were never written" in trial["reason"]


def test_the_manuals_profiler_step_times_the_kernel_without_the_flush(bench):
    study = ready_study(bench, "triton-swiglu")
    page = (ROOT / "docs/triton.md").read_text()
    steps = re.search(r"(?m)^worker \{.*\nmeasure \{.*", page)[0]
    study.write_text(re.sub(r"(?m)^(worker|measure|reference) .*", "", study.read_text()) + steps)
    assert try_one(bench, study)["time_us"] == 30


def test_a_missing_cann_stops_the_search_and_says_what_to_source(bench):
    study = ready_study(bench, "triton-matmul")
    del bench.environment["ASCEND_HOME_PATH"]
    assert re.search("source .*/set_env.sh", bench.run("search", study, status=1).stderr)


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("triton-matmul", "Ascend910B3"),
        ("triton-swiglu", "Ascend910B3"),
        ("triton-matmul-cuda", "NVIDIA H100 80GB HBM3"),
        ("triton-swiglu-cuda", "NVIDIA H100 80GB HBM3"),
    ],
)
def test_the_baseline_is_what_the_code_holds_and_is_legal(bench, name, device):
    result = bench.run("space", name, "--device", device)
    assert "outside the space" not in result.stdout + result.stderr
    kernel = name.split("-")[1]
    source = (ROOT / f"configs/triton-{kernel}/{kernel}.py").read_text()
    tiles = json.loads(re.search("^TILES = (.*)", source, re.MULTILINE)[1])
    pairs = " ".join(f"{key}={size}" for key, size in tiles.items())
    assert f'baseline: "{pairs} ' in (ROOT / "configs" / name / "config.pb").read_text()
