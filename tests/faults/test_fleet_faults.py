"""Runners, devices and the server fail, and the search goes on."""

import signal

from soak import soak
from workbench import BOWL, is_running, wait_until

HANGS_ONCE_AT_4 = (
    "if [ $x = 4 ] && mkdir $NOTES/once; then echo $$ $TUNER_DEVICE > $NOTES/hang; sleep 600; fi; "
    + BOWL
)


def two_runners(bench):
    runners = {name: bench.start_runner("--devices", name) for name in "ab"}
    return runners, [flag for runner in runners.values() for flag in runner.flags]


def test_a_silent_runner_s_trial_runs_elsewhere(bench):
    bench.study(measure=HANGS_ONCE_AT_4)
    runners, flags = two_runners(bench)
    search = bench.start("search", "config.pb", *flags)
    child, device = wait_until(lambda: bench.noted("hang"))[0].split()
    runners[device].send_signal(signal.SIGSTOP)
    assert search.wait() == 0
    lost, again = bench.trials("x=4", "--purpose", "search")
    assert (lost["outcome"], again["outcome"]) == ("runner_lost", "ok")
    assert again["device_id"] != device
    runners[device].send_signal(signal.SIGCONT)
    wait_until(lambda: not is_running(child))


def test_a_runner_ends_the_jobs_of_a_silent_client(bench):
    bench.study(measure=HANGS_ONCE_AT_4)
    search = bench.start("search", "config.pb", *bench.start_runner().flags)
    child, _ = wait_until(lambda: bench.noted("hang"))[0].split()
    search.send_signal(signal.SIGSTOP)
    wait_until(lambda: not is_running(child))
    search.send_signal(signal.SIGCONT)
    assert search.wait() == 0


def test_a_runner_that_was_down_at_the_start_joins(bench):
    bench.study(
        measure="echo $TUNER_DEVICE >> $NOTES/devices; "
        f"until [ $x = 1 ] || grep -q b $NOTES/devices; do sleep 0.05; done; {BOWL}"
    )
    runners, flags = two_runners(bench)
    runners["b"].kill()
    runners["b"].wait()
    search = bench.start("search", "config.pb", *flags)
    wait_until(lambda: "cannot be reached" in search.log.read_text())
    bench.start_runner("--devices", "b", address=runners["b"].address)
    assert search.wait() == 0


def test_a_configuration_that_keeps_taking_runners_down_is_set_aside(bench):
    # The command's parent is its keeper, whose parent is the runner.
    bench.study(
        measure="[ $x != 3 ] || { kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); sleep 600; }; " + BOWL
    )
    runner = bench.start_runner()
    search = bench.start("search", "config.pb", *runner.flags)
    while wait_until(lambda r=runner: search.poll() is not None or r.poll() is not None):
        if search.poll() is not None:
            break
        runner = bench.start_runner(address=runner.address)
    assert search.returncode == 0
    assert bench.outcomes()[3] == ["runner_lost"] * 3 + ["set_aside"]


def test_a_device_that_fails_the_baseline_after_a_crash_is_rested_and_blames_nobody(bench):
    bench.study(
        space='parameters { name: "x" range { min: 1 max: 20 } }',
        check="[ ! -e $NOTES/broken-$TUNER_DEVICE ]",
        measure="if [ $x = 5 ] && mkdir $NOTES/once; then touch $NOTES/broken-$TUNER_DEVICE; "
        f"exit 1; fi; sleep 0.05; {BOWL}",
    )
    result = bench.run("search", "config.pb", "--strategy", "exhaustive", "--devices", "0,1")
    assert "rests" in result.stderr
    assert bench.outcomes() == {x: ["ok"] for x in range(1, 21)} | {5: ["run_failed", "ok"]}
    assert bench.best()["config"] == {"x": 5} and bench.best()["speedup"] > 2


def test_a_search_outlives_a_restart_of_the_server(bench):
    bench.study(measure=f"until [ $x != 4 ] || [ -e $NOTES/go ]; do sleep 0.02; done; {BOWL}")
    server = bench.start_server()
    search = bench.start("search", "config.pb", "--strategy", "exhaustive", *server.flags)
    wait_until(lambda: "[3/100]" in search.log.read_text())
    server.kill()
    server.wait()
    (bench.notes / "go").touch()
    wait_until(lambda: "cannot be reached" in search.log.read_text())
    bench.start_server(address=server.address)
    assert search.wait() == 0
    trials = bench.trials("--purpose", "search", *server.flags)
    assert [trial["config"]["x"] for trial in trials] == list(range(1, 9))


def test_a_short_soak(bench):
    assert soak(bench, faults=20, seed=1) > 0
