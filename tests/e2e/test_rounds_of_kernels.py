"""A round for each kind of kernel: on the stand-ins, and the manual's example for real."""

import json
import re
import shutil

import pytest
from ascend_host import copy_ready, on_ascend_host, rewrite, set_case
from test_docs import run_examples
from test_refresh import TRITON
from workbench import ROOT


def verdict_of_rewrite(bench, study, file, pattern, replacement):
    # Each start of the stand-ins' PyTorch takes seconds.
    study.write_text(re.sub(r"(?m)^(toolchain|reference) .*}$", "", study.read_text()))
    assert bench.json("judge", study)["verdict"] == "original"
    rewrite(bench.source / file, pattern, replacement)
    return bench.json("judge", study, status=None)


def test_ascend_c(bench):
    on_ascend_host(bench)
    study = copy_ready(bench, "ascend-c")
    set_case(study, "n=65536")
    result = verdict_of_rewrite(bench, study, "add_relu.asc", "<<<BLOCK_DIM", "<<<4 * BLOCK_DIM")
    assert result["verdict"] == "keep" and result["speedup"] > 1.2


def test_catlass(bench):
    on_ascend_host(bench)
    study = copy_ready(bench, "catlass")
    set_case(study, "m=32 n=48 k=64")
    result = verdict_of_rewrite(bench, study, "basic.cpp", "<128, 256, ", "<64, 64, ")
    assert result["verdict"] == "keep" and result["speedup"] > 1.2


def test_pypto(bench):
    on_ascend_host(bench)
    study = copy_ready(bench, "pypto")
    set_case(study, "rows=200 width=32 hidden=64")
    result = verdict_of_rewrite(bench, study, "mlp.py", r"pypto\.relu\(hidden\)", "hidden")
    assert result["verdict"] == "wrong"


def test_triton(bench):
    on_ascend_host(bench)
    study = copy_ready(bench, "triton-swiglu")
    set_case(study, "n=8000 dtype=bf16")
    tiles = 'TILES = {"BLOCK": 8192, "SUB_BLOCK": 4096}'
    result = verdict_of_rewrite(bench, study, "swiglu.py", "^TILES = .*", tiles)
    assert result["verdict"] == "keep" and result["speedup"] > 1.5


def test_a_launch_runs_as_it_is_written_though_the_study_tunes_it(bench):
    on_ascend_host(bench)
    bench.write("add.py", TRITON)
    bench.write(
        "spec.py",
        "import torch\nfrom add import add\nrun = add\nreference = torch.add\n"
        "def inputs(device):\n    return torch.randn(2, 8192, device=device).unbind()",
    )
    bench.run("init", "triton")
    result = verdict_of_rewrite(bench, bench.source / "config.pb", "add.py", "=1024", "=8192")
    assert result["verdict"] == "keep" and result["speedup"] == pytest.approx(18 / 11)
    assert "T12" not in str(result["next"])


def test_the_example_of_the_manual(bench):
    shutil.copytree(ROOT / "docs/rounds-example", bench.source, dirs_exist_ok=True)
    set_case(bench.source / "config.pb", "n=200")
    run_examples(bench, "rounds.md")
    lines = bench.run("rounds", "config.pb", "--json").stdout.splitlines()
    verdicts = [json.loads(line)["verdict"] for line in lines]
    # The later differences are small enough for a busy host to hide.
    assert verdicts[:4] == ["original", "keep", "wrong", "slower"] and len(verdicts) == 7
