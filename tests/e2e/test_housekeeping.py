"""`tuner delete` and `tuner prune`."""

import shutil

import pytest
from workbench import BOWL

PROFILED = (
    f"echo said $x; {BOWL}; cd $TUNER_OUTPUT; head -c 300000 /dev/urandom > own; echo same > shared"
)


def two_studies(bench, *flags):
    study = bench.study(measure=PROFILED)
    bench.search(*flags)
    bench.write("other.pb", study.read_text().replace('"toy"', '"toy2"'))
    bench.run("search", "other.pb", "--strategy", "exhaustive", *flags)


def profile_files(bench, study, *flags):
    folder = bench.folder / "profiles"
    shutil.rmtree(folder, ignore_errors=True)
    bench.run("profiles", study, "--output", folder, *flags)
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("served", [False, True])
def test_deleting_a_study_leaves_the_others_whole(bench, served):
    flags = bench.start_server().flags if served else []
    two_studies(bench, *flags)
    trials, kept = bench.trials(*flags), profile_files(bench, "toy2", *flags)

    planned = bench.json("delete", "toy", "--dry-run", *flags)
    assert (planned["trials"], planned["searches"]) == (len(trials), 1)
    assert bench.trials(*flags) == trials
    assert bench.json("delete", "toy", *flags) == {**planned, "dry_run": False}

    assert "toy2" in bench.run("best", "toy", *flags, status=2).stderr
    assert bench.json("studies", *flags)["name"] == "toy2"
    assert profile_files(bench, "toy2", *flags) == kept and "shared" in kept
    assert bench.search(*flags)["trials"] == 8
    assert len(bench.trials("--purpose", "search", *flags)) == 8


def test_pruning_frees_the_disk_and_keeps_every_result(bench):
    two_studies(bench)
    database = bench.source / "tuner.db"
    best, trials, size = bench.best(), bench.trials("--samples"), size_of(database)
    log = ["trials", "toy", "--log", trials[0]["id"]]

    assert bench.json("prune", "--older-than", 1)["bytes"] == 0
    planned = bench.json("prune", "toy", "--older-than", 0, "--dry-run")
    assert planned["logs"] == len(trials) and "said" in bench.run(*log).stdout
    assert bench.json("prune", "toy", "--older-than", 0, "--keep-logs")["files"] == planned["files"]
    assert "said" in bench.run(*log).stdout
    assert bench.json("prune", "toy", "--older-than", 0)["logs"] == len(trials)

    assert "said" not in bench.run(*log).stdout
    assert size_of(database) < 0.6 * size
    assert bench.best() == best
    assert bench.trials("--samples") == [{**trial, "profile_files": 0} for trial in trials]
    assert "shared" in profile_files(bench, "toy2")


def test_a_mistyped_name_or_database_removes_and_makes_nothing(bench):
    bench.study()
    bench.search()
    assert "did you mean 'toy'" in bench.run("delete", "toz", status=2).stderr.lower()
    bench.run("prune", "--older-than", 0, "--db", "absent", status=1)
    assert not (bench.source / "absent").exists()
    assert bench.best()["config"] == {"x": 5}


def test_a_flag_wins_over_its_variable(bench):
    bench.study()
    server = bench.start_server()
    bench.search(*server.flags)
    bench.environment.update(TUNER_DB="../team", TUNER_DB_TOKEN_FILE="absent")
    bench.search()
    bench.run("delete", "toy", *server.flags)
    assert bench.best("--db", "../team")["config"] == {"x": 5}
    bench.run("best", "toy", *server.flags, status=2)
