"""A worker that misbehaves is replaced, and costs at most the guilty trial."""

import os
import signal

import pytest
from workbench import is_running, step, wait_until

ALL_OK = {x: ["ok"] for x in range(1, 9)}


@pytest.mark.parametrize(
    ("deed", "outcome"),
    [
        ("os._exit(0)", "run_failed"),
        ("os.kill(os.getpid(), 11)", "run_failed"),
        ("id = 'another'", "run_failed"),
        ("import time; time.sleep(1000)", "run_timeout"),
        ("os.close(1); import time; time.sleep(1000)", "run_timeout"),
        ("print('done iteration 1', flush=True); import time; time.sleep(0.1)", "ok"),
        ("status = 3", "run_failed"),
        ("os.write(1, bytes(range(256)) * 9999 + b'\\ndone\\ndone with it\\n')", "ok"),
    ],
)
def test_only_the_guilty_configuration_is_blamed(bench, deed, outcome):
    bench.worker_study(f"if x == 3 and step == 'measure': {deed}", timeout=4)
    assert bench.search()["config"] == {"x": 5}
    assert bench.outcomes() == {**ALL_OK, 3: [outcome]}
    assert not any(map(is_running, bench.noted("starts")))


@pytest.mark.parametrize("failure", ["status = 1", "os._exit(1)"])
def test_a_configuration_that_poisons_its_worker_gets_no_other_blamed(bench, failure):
    bench.worker_study(f"""
        if globals().get("poisoned"):
            {failure}
        if x == 4 and step == "measure":
            poisoned = True
    """)
    assert bench.search()["config"] == {"x": 5}
    assert bench.outcomes() == ALL_OK


def test_memory_that_leaks_on_the_device_fails_no_trial(bench):
    bench.worker_study("""
        leaked = globals().get("leaked", 0) + 1
        if leaked > 5:
            print("out of memory")
            status = 1
    """)
    assert bench.search()["config"] == {"x": 5}
    assert {trial["outcome"] for trial in bench.trials()} == {"ok"}


def test_a_worker_that_leaks_on_the_host_is_replaced(bench):
    bench.worker_study("if x == 2 and step == 'check': leak = b'x' * (1100 << 20)")
    bench.search("--trials", 3)
    workers = {x: pid for pid, _, x in map(str.split, reversed(bench.noted("requests")))}
    assert workers["1"] == workers["2"] != workers["3"]


@pytest.mark.parametrize("start", ["exit 1", "exit 0", "kill -SEGV $$"])
def test_a_worker_that_cannot_start_is_a_host_fault_with_its_output(bench, start):
    bench.worker_study(before=f"echo no such library >&2; {start}")
    assert "no such library" in bench.run("search", "config.pb", status=1).stderr
    assert {trial["outcome"] for trial in bench.trials()} == {"host_fault"}


def test_a_worker_that_offers_forks_and_hangs_is_a_host_fault_with_its_output(bench):
    offer = "printf F >&$TUNER_FORK_SOCKET; echo importing; sleep 1000"
    steps = step("worker", offer, "timeout_seconds: 1") + "check {} measure {}"
    bench.study(steps, check=None, measure=None)
    assert "\nimporting\n" in bench.run("search", "config.pb", status=1).stderr


@pytest.mark.parametrize("is_idle", [False, True])
def test_no_worker_outlives_its_runner(bench, is_idle):
    hook = """
        import subprocess, time
        note("starts", subprocess.Popen(["setsid", "sleep", "1000"]).pid)
        if step == "measure":
            note("reached")
    """
    bench.worker_study(hook + ("" if is_idle else "        time.sleep(1000)"))
    daemon = bench.start_runner()
    search = bench.start("try", "config.pb", *daemon.flags)
    wait_until(lambda: search.poll() is not None if is_idle else bench.noted("reached"))
    assert len(bench.noted("starts")) == 3
    os.kill(daemon.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, bench.noted("starts"))))
