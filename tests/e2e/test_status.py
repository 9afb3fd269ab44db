"""Seeing running searches, and stopping them."""

import pytest
from workbench import BOWL, wait_until

HELD = f"while [ $x = 6 -a ! -e $NOTES/go ]; do sleep 0.05; done; {BOWL}"


def searches(bench, *flags):
    return bench.json("status", *flags)["searches"]


def start_held_search(bench, *flags):
    """It stands still at its sixth trial."""
    search = bench.start("search", "config.pb", "--strategy", "exhaustive", *flags)
    wait_until(lambda: "[5/" in search.log.read_text())
    return search


@pytest.mark.parametrize("served", [False, True])
def test_a_cancelled_search_ends_as_on_ctrl_c_and_resumes(bench, served):
    bench.study(measure=HELD)
    database = bench.start_server().flags if served else []
    bench.environment["USER"] = "ana"
    search = start_held_search(bench, *database)
    wait_until(lambda: [one["trials"] for one in searches(bench, *database)] == [5])
    status = bench.json("status", *database)
    [shown], [device] = status["searches"], status["devices"]
    assert (shown["study"], shown["state"], shown["most_trials"]) == ("toy", "running", 8)
    assert (shown["config"], shown["time_us"], shown["baseline_time_us"]) == ({"x": 5}, 10, 26)
    assert shown["owner"].startswith("ana@") and shown["seconds_left"] > 0
    assert device["state"] == "working" and "toy (ana@" in device["doing"][0]
    assert "10.00 us (2.60x)" in bench.run("status", *database).stdout

    bench.environment["USER"] = "bo"
    if served:
        reader = [*database[:2], "--db-token-file", bench.keys()["read_only_token"]]
        assert "read-only" in bench.run("cancel", "toy", *reader, status=2).stderr
        assert searches(bench, *reader)[0]["state"] == "running"
    bench.run("cancel", "../nothing", *database, status=1)
    bench.run("cancel", shown["id"][:8] if served else "toy", *database)
    assert search.wait() == 130
    assert "cancelled by bo@" in search.log.read_text()
    assert "best so far" in search.output.read_text()
    assert searches(bench, *database) == []

    (bench.notes / "go").touch()
    assert bench.search(*database)["confirmed"]
    assert len(bench.trials("--purpose", "search", *database)) == 8


def test_a_killed_search_is_lost_and_its_neighbour_runs_on(bench):
    bench.study(measure=HELD)
    database = bench.start_server().flags
    runner = bench.start_runner("--devices", "a,b")
    stopped = bench.start_runner()
    stopped.kill()
    killed = start_held_search(bench, *database, "--devices", "c")
    bench.write("kernel.c", "a colleague's source")
    start_held_search(bench, *database, "--devices", "d")
    assert "several searches" in bench.run("cancel", "toy", *database, status=2).stderr
    killed.kill()
    wait_until(lambda: searches(bench, *database)[0]["state"] == "lost")

    status = bench.json("status", *database, *runner.flags, "--runner", stopped.address)
    lost, running = status["searches"]
    assert (lost["seconds_left"], running["state"]) == (None, "running")
    states = {device["id"]: device["state"] for device in status["devices"]}
    assert states == {"a": "idle", "b": "idle", "d": "working"}
    assert [one["runner"] for one in status["silent_runners"]] == [stopped.address]
    bench.run("cancel", lost["id"], *database)
    assert [one["id"] for one in searches(bench, *database)] == [running["id"]]
