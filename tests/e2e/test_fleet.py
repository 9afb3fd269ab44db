"""Several runners, devices and searches at once."""

import json
import signal

from workbench import BOWL, wait_until

WIDE = 'parameters { name: "x" range { min: 1 max: 40 } }'


def test_every_device_of_every_runner_is_used_with_no_repeat(bench):
    bench.study(space=WIDE, measure=f"sleep 0.3; {BOWL}")
    runners = [bench.start_runner("--devices", devices) for devices in ("0,1", "2,3")]
    assert bench.search(*runners[0].flags, *runners[1].flags)["config"] == {"x": 5}
    assert list(bench.outcomes().values()) == [["ok"]] * 40
    assert {trial["device_id"] for trial in bench.trials("--purpose", "search")} == set("0123")


def test_with_one_of_four_devices_faster_the_true_best_still_wins(bench):
    # x=33 is 1% ahead of the rest, and device 2 takes 10% off whatever it runs.
    bench.study(
        space=WIDE,
        measure="sleep 0.3; "
        "echo time_us=$(((x == 33 ? 990 : 1000 + 40 - x) * (TUNER_DEVICE == 2 ? 9 : 10)))",
    )
    summary = bench.search("--devices", "0,1,2,3")
    assert summary["config"] == {"x": 33}
    finalists = {finalist["config"]["x"] for finalist in summary["finalists"]}
    assert finalists == {1, 33, 39, 40}
    assert len({trial["device_id"] for trial in bench.trials("x=1")}) == 4


def test_before_confirmation_best_compares_devices_as_the_search_does(bench):
    # A larger x is faster, but those that run on device 1 take three times as long. Device 0 hangs
    # at its first x above 2, so that the rest all run on device 1 and nothing is confirmed.
    hang = "[ $TUNER_DEVICE = 1 ] || [ $x -lt 3 ] || { touch $NOTES/hung; sleep 600; }"
    wait = "[ $x -lt 3 ] || [ $TUNER_DEVICE = 0 ] || until [ -e $NOTES/hung ]; do sleep 0.05; done"
    time = "echo time_us=$(((100 - x) * (TUNER_DEVICE == 1 ? 3 : 1)))"
    bench.study(measure=f"{hang}; {wait}; {time}")
    search = bench.start("search", "config.pb", "--strategy", "exhaustive", "--devices", "0,1")
    wait_until(lambda: " x=8 " in search.log.read_text())
    search.kill()
    best = bench.best("--top", 2)
    assert (best["config"], best["confirmed"]) == ({"x": 8}, False)
    assert [one["config"]["x"] for one in best["top"]][-1] == 7


def test_a_leader_is_timed_again_where_its_build_is(bench):
    bench.study(
        "search { drift_every_trials: 0 }",
        build="echo $x >> $NOTES/builds",
        measure="echo time_us=9",
    )
    runners = [
        bench.start_runner("--work-dir", bench.folder / name, "--devices", name) for name in "ab"
    ]
    bench.search(*runners[0].flags, *runners[1].flags, strategy="coordinate")
    first, again = bench.trials("x=1")[0], bench.trials("--purpose", "confirm")[0]
    assert again["runner"] == first["runner"] and again["build_cached"]


def test_a_runner_with_another_toolchain_is_left_out_with_the_reason(bench):
    bench.study('toolchain { command: "echo cc $CC_VERSION" }', measure=f"sleep 0.1; {BOWL}")
    runners = []
    for version in "12":
        bench.environment["CC_VERSION"] = version
        runners += bench.start_runner().flags
    said = bench.run("search", "config.pb", *runners).stderr
    assert "is left out: its toolchain is 'cc " in said
    assert len({(trial["runner"], trial["toolchain"]) for trial in bench.trials()}) == 1


def test_searches_share_a_runner_and_a_server_fairly_and_never_a_moment_of_the_device(bench):
    bench.study(
        'cases { values: "n=1" } cases { values: "n=2" }',
        space=WIDE,
        measure="echo $n >> $NOTES/turns; until grep -q 1 $NOTES/ready && grep -q 2 $NOTES/ready;"
        f"do sleep 0.05; done; flock -n $NOTES/device sleep 0.03 && {BOWL}",
    )
    flags = [*bench.start_runner().flags, *bench.start_server().flags]
    searches = [bench.start("search", "config.pb", "--case", f"n={n}", *flags) for n in (1, 2)]
    wait_until(lambda: any("waiting" in search.log.read_text() for search in searches))
    (bench.notes / "ready").write_text("1\n2\n")
    assert [search.wait() for search in searches] == [0, 0]
    assert {trial["outcome"] for trial in bench.trials(*flags[4:])} == {"ok"}
    assert 10 <= bench.noted("turns")[:40].count("1") <= 30


def test_runners_shows_devices_jobs_version_and_disk_and_sigterm_drains(bench):
    bench.study(measure=f"touch $NOTES/began; until [ -e $NOTES/go ]; do sleep 0.02; done; {BOWL}")
    runner = bench.start_runner("--devices", "0,1")
    search = bench.start("search", "config.pb", "--wait", 0, *runner.flags)
    wait_until((bench.notes / "began").exists)
    shown = json.loads(bench.run("runners", *runner.flags, "--json").stdout)
    assert [device["id"] for device in shown["devices"]] == ["0", "1"]
    assert "study toy" in shown["jobs"][0]["owner"]
    assert shown["version"] in bench.run("--version").stdout and shown["free_disk_bytes"] > 0
    assert "idle" in bench.run("runners", *runner.flags).stdout
    runner.send_signal(signal.SIGTERM)
    wait_until(lambda: "draining" in runner.log.read_text())
    (bench.notes / "go").touch()
    assert runner.wait() == 0 and search.wait() == 1
    assert bench.trials()[0]["outcome"] == "ok"


def test_a_runner_left_alone_exits(bench):
    assert bench.start_runner("--idle-exit", 1).wait() == 0


def test_backup_restore_and_merge(bench):
    bench.study(
        'cases { values: "n=1" } cases { values: "n=2" }', measure=f"echo > $TUNER_OUTPUT/p; {BOWL}"
    )
    server = bench.start_server()
    bench.search("--case", "n=1", *server.flags)
    bench.search("--case", "n=2")
    local, served = bench.trials("--samples"), bench.trials("--samples", *server.flags)
    assert bench.json("merge", "tuner.db", *server.flags) == {"trials_added": len(local)}
    assert bench.json("merge", "tuner.db", *server.flags) == {"trials_added": 0}
    bench.run("backup", "../saved", *server.flags)
    bench.run("restore", "../saved", "--db", "../restored")
    assert bench.trials("--samples", "--db", "../restored") == served + local
    assert (
        bench.best("n=2", "--db", "../restored") == bench.best("n=2", *server.flags) == bench.best()
    )
    log = bench.run("trials", "toy", "--log", local[0]["id"], "--db", "../restored").stdout
    assert "time_us=26" in log
    bench.run("profiles", "toy", "--output", "../profiles", "--db", "../restored")
    assert "not empty" in bench.run("restore", "../saved", status=2).stderr
    assert "not a tuner database" in bench.run("backup", ".", status=2).stderr
