"""Interrupts and kills of our own programs lose nothing and leave nothing behind."""

import random
import re
import signal
import time

from workbench import BOWL, is_running, wait_until

HANGS_ONCE_AT_4 = (
    "if [ $x = 4 ] && [ ! -e $NOTES/pid ]; then setsid sleep 600 & echo $! > $NOTES/pid; wait; fi; "
    + BOWL
)


def test_ctrl_c_stops_the_children_keeps_everything_and_prints_the_best_so_far(bench):
    bench.study(measure=HANGS_ONCE_AT_4)
    search = bench.start("search", "config.pb", "--strategy", "exhaustive")
    [child] = wait_until(lambda: bench.noted("pid"))
    search.send_signal(signal.SIGINT)
    assert search.wait() == 130
    assert not is_running(child)
    assert re.search(r"best so far +x=3\n", search.output.read_text())
    assert bench.search()["config"] == {"x": 5}
    assert bench.outcomes() == {x: ["ok"] for x in range(1, 9)}


def test_kill_9_at_any_moment(bench):
    # Fails if a process of an earlier step is still about.
    alone = "flock -n $NOTES/device sleep 0.02 || echo $x >> $NOTES/overlaps"
    bench.study(
        space='parameters { name: "x" range { min: 1 max: 40 } }',
        build=f"{alone}; echo $x > made",
        check=f'{alone}; [ "$(cat made)" = $x ]',
        measure=f"(setsid flock $NOTES/device sleep 600 &); {BOWL}",
    )
    chance = random.Random(9)
    shown = []
    for kill in range(25):
        search = bench.start("search", "config.pb", "--strategy", "random", "--seed", kill)
        if kill > 5:
            wait_until(lambda s=search: s.log.read_text() or s.poll() is not None)
        time.sleep(chance.uniform(0, 0.1))
        search.kill()
        assert search.wait() in (0, -signal.SIGKILL), search.log.read_text()
        shown += re.findall(r"^\[\d+/100\] ok .*? x=(\d+) ", search.log.read_text(), re.MULTILINE)
    assert shown and len(shown) == len(set(shown))
    assert set(map(int, shown)) <= set(bench.outcomes())
    assert bench.search(strategy="random")["config"] == {"x": 5}
    assert bench.outcomes() == {x: ["ok"] for x in range(1, 41)}
    assert bench.noted("overlaps") == []


def test_an_interrupted_confirmation_starts_again(bench):
    bench.study(
        check="echo >> $NOTES/checks; [ $(wc -l < $NOTES/checks) != 20 ] || "
        "{ echo > $NOTES/stuck; sleep 600; }"
    )
    search = bench.start("search", "config.pb", "--strategy", "exhaustive")
    wait_until(lambda: bench.noted("stuck"))
    search.kill()
    search.wait()
    assert any(trial["round"] for trial in bench.trials()) and not bench.best()["confirmed"]
    finalists = bench.search()["finalists"]
    assert [len(finalist["round_times_us"]) for finalist in finalists] == [5, 2, 2, 3]


def test_a_killed_runner_s_trial_runs_again_when_it_returns(bench):
    bench.study(measure=HANGS_ONCE_AT_4)
    daemon = bench.start_runner()
    search = bench.start("search", "config.pb", "--strategy", "exhaustive", *daemon.flags)
    [child] = wait_until(lambda: bench.noted("pid"))
    daemon.kill()
    wait_until(lambda: not is_running(child) and "no runner is left" in search.log.read_text())
    bench.start_runner("--work-dir", bench.folder / "fresh", address=daemon.address)
    assert search.wait() == 0, search.log.read_text()
    assert bench.outcomes()[4] == ["runner_lost", "ok"]


def test_with_no_runner_left_the_search_says_why(bench):
    bench.study(measure=HANGS_ONCE_AT_4)
    daemon = bench.start_runner()
    search = bench.start("search", "config.pb", "--wait", 1, *daemon.flags)
    wait_until(lambda: bench.noted("pid"))
    daemon.kill()
    assert search.wait() == 1
    assert f"no runner is left: runner {daemon.address}" in search.log.read_text()
    unreachable = bench.run("search", "config.pb", "--wait", 0, *daemon.flags, status=1)
    assert f"{daemon.address}: cannot be reached" in unreachable.stderr
