"""Steps that go to a long-lived worker."""

from workbench import is_running, quoted, wait_until


def requests(bench):
    return [line.split() for line in bench.noted("requests")]


def test_one_worker_takes_all_trials_and_a_fresh_one_has_the_last_word(bench):
    bench.worker_study(more="reference {}")
    result = bench.search()
    assert (result["config"], result["outcomes"]) == ({"x": 5}, {"ok": 8})
    first, fresh = bench.noted("starts")
    assert {step for pid, step, _ in requests(bench) if pid == first} == {
        *("check", "measure", "reference")
    }
    assert [rest for pid, *rest in requests(bench) if pid == fresh] == [
        ["check", "5"],
        ["measure", "5"],
    ]
    assert not is_running(first) and not is_running(fresh)


def test_a_request_has_what_a_command_would_have(bench):
    hook = """
        assert os.path.isdir(variables["TUNER_OUTPUT"]) and os.path.isdir(variables["TUNER_CACHE"])
        note("seen", variables["n"], variables["TUNER_DEVICE"], os.environ["FROM_SETUP"])
    """
    bench.worker_study(hook, 'setup: "export FROM_SETUP=yes" cases { values: "n=7" }')
    assert bench.json("try", "config.pb")["outcome"] == "ok"
    assert set(bench.noted("seen")) == {"7 0 yes"}


def test_a_step_with_a_command_stays_a_command(bench):
    bench.worker_study(more='prepare { command: "echo $x >>$NOTES/prepared" }')
    bench.search("--trials", 2)
    assert set(bench.noted("prepared")) == {"1", "2"}
    assert "prepare" not in {step for _, step, _ in requests(bench)}


def test_prepare_goes_to_other_copies(bench):
    bench.worker_study("note(step, os.getpid(), os.environ['TUNER_WORKER'])", "prepare {}")
    bench.search()
    assert {line.split()[1] for line in bench.noted("prepare")} == {"prepare"}
    assert {line.split()[1] for line in bench.noted("measure")} == {"device"}


def test_the_edited_code_is_what_runs(bench):
    edit = 'edits { file: "hook.py" pattern: "TILE = \\\\d+" replacement: "TILE = ${x}" }'
    bench.worker_study("TILE = 1\ntime_us = 100 - TILE", edit + " skip_edit_probe: true")
    result = bench.search()
    assert (result["config"], result["time_us"]) == ({"x": 8}, 92)


def test_a_slow_start_is_no_part_of_a_steps_deadline(bench):
    bench.worker_study(before="sleep 4", timeout=3)
    assert bench.json("try", "config.pb")["outcome"] == "ok"


def test_a_winner_that_is_fast_only_in_a_used_worker_does_not_win(bench):
    bench.worker_study("""
        served = globals().get("served", 0) + 1
        if x == 2 and served > 2:
            time_us = 1
    """)
    assert bench.search()["config"] == {"x": 5}


def test_an_idle_worker_neither_holds_the_device_nor_makes_it_busy(bench):
    bench.use_stand_ins(npus=0, gpus=1)
    bench.worker_study()
    daemon = bench.start_runner()
    bench.json("try", "config.pb", *daemon.flags)
    (worker,) = bench.noted("starts")
    # As in a container, where the driver's process ids are not ours.
    bench.use_stand_ins(busy="0")
    bench.study()
    was_used = bench.run("try", "config.pb", status=None).returncode == 0
    assert was_used or not is_running(worker)


def test_a_daemon_ends_its_idle_workers(bench):
    bench.worker_study()
    daemon = bench.start_runner()
    bench.json("try", "config.pb", *daemon.flags)
    wait_until(lambda: not any(map(is_running, bench.noted("starts"))))
    assert daemon.poll() is None


def test_times_by_two_timers_never_mix(bench):
    bench.worker_study("print('tuner.timer=' + ('graph' if x == 3 else 'events'))")
    said = bench.run("search", "config.pb", "--strategy", "exhaustive", status=2).stderr
    assert "times from different methods cannot be compared" in said
    assert {trial["timing_method"] for trial in bench.trials()} == {"time_us lines (events)"}


def test_a_step_without_a_command_needs_a_worker(bench):
    bench.study("prepare {}")
    assert "prepare" in bench.run("try", "config.pb", status=2).stderr
    bench.study(f"worker {{ command: {quoted('')} }}")
    assert "worker" in bench.run("try", "config.pb", status=2).stderr
