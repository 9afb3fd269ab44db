"""The commands beside `search`."""

import csv
import io
import subprocess
from pathlib import Path

from workbench import BOWL, BUILD, ROOT


def test_every_command_has_help_with_an_example(bench):
    listing = bench.run("--help").stdout.partition("Subcommands:\n")[2].partition("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines() if line[2] != " "]
    assert {"search", "best", "trials", "studies", "space", "try"} <= set(commands)
    for command in commands:
        assert f"Example:\n  tuner {command}" in bench.run(command, "--help").stdout


def test_space_counts_and_runs_nothing(bench):
    bench.study('constraints: "x > 2" constraints: "x % 2 == 0"', check="touch $NOTES/ran")
    space = bench.json("space", "config.pb")
    assert (space["legal"], space["combinations"]) == (3, 8)
    assert [(c["removes"], c["removes_alone"]) for c in space["constraints"]] == [(2, 1), (4, 3)]
    assert "3 legal of 8" in bench.run("space", ".").stdout
    assert not (bench.notes / "ran").exists() and not (bench.source / "tuner.db").exists()


def test_try_shows_output_takes_a_label_and_keeps_its_workspace(bench):
    bench.study(build="echo compiling $x; echo $x > made", check="[ $x != 2 ]")
    assert "compiling 1" in bench.run("try", "config.pb").stderr
    tried = bench.json("try", "config.pb", "x=4", "--label", "a hunch", "--keep")
    assert (Path(tried["workspace"]) / "made").read_text() == "4\n"
    assert bench.json("try", "config.pb", "x=2", status=1)["outcome"] == "wrong_result"
    [stored] = bench.trials("--label", "a hunch")
    assert (stored["purpose"], stored["time_us"]) == ("try", 11)
    assert (bench.best()["config"], bench.best()["confirmed"]) == ({"x": 4}, False)


def test_trials_filters_csv_and_logs(bench):
    bench.study('cases { values: "shape=2,3" }', check='echo "looked at $x"; [ $x != 2 ]')
    bench.search()
    [wrong] = bench.trials("--outcome", "Wrong_Result")
    assert wrong["time_us"] is None and wrong["case"] == {"shape": [2, 3]}
    assert "looked at 2" in bench.run("trials", "toy", "--log", wrong["id"][:8]).stdout
    assert bench.trials("x=8", "--samples")[0]["samples_us"] == [19]
    fastest = bench.trials("--purpose", "search", "--fastest", 2)
    assert [trial["time_us"] for trial in fastest] == [10, 11]
    rows = list(csv.DictReader(io.StringIO(bench.run("trials", "toy", "--csv").stdout)))
    assert len(rows) == len(bench.trials())
    assert (rows[0]["x"], rows[0]["shape"], rows[0]["time_us"]) == ("1", "2,3", "26.0")
    assert bench.json("studies")["trials"] == len(rows)


def test_the_profiles_of_the_baseline_and_the_finalists_are_kept(bench):
    bench.study(measure=f"mkdir $TUNER_OUTPUT/p; echo $x > $TUNER_OUTPUT/p/x.csv; {BOWL}")
    bench.search()
    bench.run("profiles", "toy", "--output", "profiles")
    kept = {path.read_text().strip() for path in bench.source.glob("profiles/*/p/x.csv")}
    assert kept == {"1", "4", "5", "6"}
    assert not bench.best("--study", "config.pb")["stale"]


def test_the_database_may_be_named_by_the_environment(bench):
    bench.study()
    bench.environment["TUNER_DB"] = str(bench.folder / "elsewhere")
    bench.search()
    assert bench.best()["config"] == {"x": 5} and not (bench.source / "tuner.db").exists()


def test_an_install_can_be_moved_and_tunes_its_ready_matmul(bench):
    install = ["cmake", "--install", BUILD, "--prefix", bench.folder / "first"]
    subprocess.run(install, check=True, capture_output=True)
    moved = (bench.folder / "first").rename(bench.folder / "moved")
    bench.program = moved / "bin" / "tuner"
    assert str(ROOT) not in bench.run("studies", "--ready").stdout
    text = (moved / "share/tuner/configs/cpu-matmul/config.pb").read_text()
    small = text.replace("m=1024 n=1024 k=1024", "m=67 n=131 k=97")
    (moved / "share/tuner/configs/cpu-matmul/config.pb").write_text(small)
    [summary] = bench.json("search", "cpu-matmul", "--trials", 2)["cases"]
    assert summary["outcomes"] == {"ok": 2}
    assert summary["confirmed"] and summary["verified"] and summary["reference_ratio"] > 0
