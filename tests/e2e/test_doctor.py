"""`tuner doctor`, against the stand-ins for Ascend's tools."""

import json

from ascend_host import on_ascend_host


def doctor(bench, *arguments, status=0):
    lines = bench.run("doctor", "--json", *arguments, status=status).stdout.splitlines()
    return {check["name"]: check for check in map(json.loads, lines)}


def test_a_good_host_passes_and_no_database_is_made(bench):
    on_ascend_host(bench)
    checks = doctor(bench, "--study", "ascend-c")
    assert list(checks) == [
        *("system", "driver", "CANN", "compiler", "profiler", "PyTorch", "study ascend-c")
    ]
    assert {check["result"] for check in checks.values()} == {"ok"}
    assert [path.name for path in bench.source.iterdir()] == ["tuner-doctor.txt"]


def test_a_host_without_cann_is_told_what_to_source_and_tries_no_study(bench):
    on_ascend_host(bench)
    del bench.environment["ASCEND_HOME_PATH"]
    checks = doctor(bench, status=1)
    assert "set_env.sh" in checks["CANN"]["advice"]
    assert checks["study catlass"]["result"] == "skipped"
    assert "study triton-matmul-cuda" not in checks


def test_a_study_that_lacks_something_says_what(bench):
    on_ascend_host(bench)
    del bench.environment["CATLASS_HOME"]
    assert (
        "CATLASS_HOME" in doctor(bench, "--study", "catlass", status=1)["study catlass"]["summary"]
    )


def test_the_file_holds_no_secret_that_a_tool_printed(bench):
    tool = bench.write(
        "bin/npu-smi", '#!/bin/sh\necho "$HF_TOKEN $HOME/a https://me:pw@proxy"; exit 1'
    )
    tool.chmod(0o755)
    bench.environment.update(HF_TOKEN="hf_abcdefgh", HOME=str(bench.folder))
    bench.environment["PATH"] = f"{tool.parent}:{bench.environment['PATH']}"
    doctor(bench, "--no-studies", status=1)
    text = (bench.source / "tuner-doctor.txt").read_text()
    assert "driver: failed: [hidden] ~/a https://[hidden]@proxy" in text
    assert "hf_abc" not in text
