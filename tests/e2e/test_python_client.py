"""`tuner.best` and `tuner.trials` return what the commands print."""

import importlib
import subprocess
import sys

import pytest
from workbench import ROOT

CASES = r"""
cases { name: "small" values: "n=8 note='it is \"1.10\"' fused=true dims=2,3 top=1" }
cases { values: "n=64 note='1.10' fused=false dims=2,3 top=1" }
"""
SMALL = {"n": 8, "note": 'it is "1.10"', "fused": True, "dims": (2, 3)}


@pytest.fixture
def tuner(bench, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setenv("PATH", str(bench.program.parent))
    monkeypatch.delenv("TUNER_DB", raising=False)
    monkeypatch.chdir(bench.source)
    bench.study(CASES, space='parameters { name: "x" ints: [1, 4, 5] }')
    return importlib.import_module("tuner")


def test_a_local_database_answers_as_on_the_command_line(bench, tuner):
    bench.search()
    answer = tuner.best("toy", case={"top": 1}, top=2, **SMALL)
    assert answer == bench.best("small", "--top", 2) == tuner.best("toy", case="small", top=2)
    assert answer["config"] == {"x": 5}
    assert set(answer) == tuner.Answer.__required_keys__

    untuned = {"n": 60, "note": "1.10", "fused": False, "dims": [2, 3], "top": 1}
    assert tuner.best("toy", db=bench.source / "tuner.db", case=untuned)["match"] == "inferred"
    with pytest.raises(tuner.Error, match="n=60") as refusal:
        tuner.best("toy", case=untuned, exact=True)
    assert refusal.value.status == 1

    assert tuner.trials("toy") == bench.trials()
    (trial,) = tuner.trials("toy", purpose="search", samples=True, n=8, x=4)
    assert trial["samples_us"] == [11]
    assert set(trial) == {*tuner.Trial.__required_keys__, "samples_us"}
    assert tuner.trials("toy", outcome="build_failed") == []


def test_a_served_database_answers_those_with_a_token(bench, tuner):
    server = bench.start_server()
    bench.search(*server.flags)
    access = {"db": server.address, "token_file": bench.keys()["read_only_token"]}
    assert tuner.best("toy", case="small", **access)["config"] == {"x": 5}
    assert tuner.trials("toy", **access) == bench.trials(*server.flags)
    with pytest.raises(tuner.Error, match="token"):
        tuner.trials("toy", db=server.address)


def test_mistakes_raise_the_commands_message(bench, tuner):
    with pytest.raises(tuner.Error, match="no database"):
        tuner.best("--help")
    bench.run("try", "config.pb", "--case", "small")
    with pytest.raises(tuner.Error, match="excellent") as refusal:
        tuner.trials("toy", outcome="excellent")
    assert refusal.value.status == 2


def test_importing_needs_only_the_light_part_of_the_standard_library():
    code = "import sys, tuner; print(*sys.modules)"
    command = [sys.executable, "-BS", "-c", code]
    loaded = subprocess.check_output(command, cwd=ROOT / "python", text=True).split()
    assert "tuner.client" in loaded
    assert {"subprocess", "tuner.harness", "tuner.scan"}.isdisjoint(loaded)
