"""A database of each released format, as its release wrote it, still opens whole."""

import subprocess
from pathlib import Path


def test_format_1(bench):
    archive = Path(__file__).with_name("format-1.tar.gz")
    subprocess.run(["tar", "--extract", "--file", archive], cwd=bench.folder, check=True)
    bench.environment["TUNER_DB"] = str(bench.folder / "format-1.db")
    best = bench.best("dtype=fp16", "m=16")
    assert (best["config"], best["speedup"], best["confirmed"]) == ({"x": 5}, 2.6, True)
    assert bench.outcomes() == {x: ["wrong_result" if x == 2 else "ok"] for x in range(1, 7)}
    assert "time_us=26" in bench.run("trials", "toy", "--log", bench.trials()[0]["id"]).stdout
    bench.run("profiles", "toy", "--output", "profiles")
    bench.study()
    assert bench.json("try", "config.pb")["outcome"] == "ok"
