"""Candidates that crash, hang, lie or get lucky cost their own trial and nothing else."""

from workbench import BOWL, is_running


def counted(name):
    """Shell text that sets $count to how often this configuration has come this way."""
    return f"echo >> $NOTES/{name}-$x; count=$(wc -l < $NOTES/{name}-$x); "


def test_each_failure_has_its_outcome_and_its_log(bench):
    bench.study(
        'outcome_patterns { pattern: "ub overflow" outcome: "build_failed" }',
        space='parameters { name: "x" range { min: 1 max: 10 } }',
        build="case $x in 2) exit 1;; 3) echo ice; kill -SEGV $$;; 4) kill -9 $$;; esac",
        check="case $x in 6) exit 1;; 7) echo boom; kill -SEGV $$;; 8) echo ub overflow;; esac",
        measure=f"case $x in 9) exit 3;; 10) exit 0;; esac; {BOWL}",
    )
    assert bench.search()["config"] == {"x": 5}
    assert bench.outcomes() == {
        1: ["ok"],
        2: ["build_failed"],
        3: ["build_failed"],
        4: ["build_killed"] * 3 + ["set_aside"],
        5: ["ok"],
        6: ["wrong_result"],
        7: ["run_failed"],
        8: ["build_failed"],
        9: ["run_failed"],
        10: ["profiler_failed"] * 3 + ["set_aside"],
    }
    for x, word in ((3, "ice\n"), (7, "boom\n")):
        assert word in bench.run("trials", "toy", "--log", bench.trials(f"x={x}")[0]["id"]).stdout
    stored = bench.trials()
    assert bench.search()["trials"] == 10 and bench.trials() == stored


def test_a_hang_is_a_timeout_and_all_its_processes_are_gone_before_the_next_trial(bench):
    bench.study(
        space='parameters { name: "x" ints: [1, 2, 3, 5] }',
        build="[ $x != 3 ] || sleep 600",
        check="for pid in $(cat $NOTES/pids); do ! kill -0 $pid || exit 1; done",
        measure="if [ $x = 2 ]; then trap '' TERM; "
        "(setsid bash -c 'echo $$ >> $NOTES/pids; exec sleep 600' &); "
        f"(sleep 600 & echo $! >> $NOTES/pids; wait); fi; {BOWL}",
        timeout=3,
    )
    bench.search(*bench.start_runner().flags)
    assert bench.outcomes() == {1: ["ok"], 2: ["run_timeout"], 3: ["build_timeout"], 5: ["ok"]}
    assert len(bench.noted("pids")) == 2 and not any(map(is_running, bench.noted("pids")))


def test_a_failed_build_is_not_built_again_for_another_case_until_retried(bench):
    bench.study(
        'cases { values: "n=1" } cases { values: "n=2" }',
        build="echo $x >> $NOTES/builds; [ $x != 5 ] || [ -e $NOTES/mended ]",
    )
    bench.search()
    assert bench.outcomes()[5] == ["build_failed"] * 2
    assert sorted(bench.noted("builds")) == [str(x) for x in range(1, 9)]
    (bench.notes / "mended").touch()
    summary = bench.search("--retry", "build_failed")
    assert (summary["config"], summary["outcomes"]) == ({"x": 5}, {"ok": 8})


def test_unusable_times_are_never_ranked(bench):
    bench.study(measure="t=(- 20 0 -4 nan inf '' 1e999 15); echo time_us=${t[$x]}")
    summary = bench.search()
    assert (summary["config"], summary["outcomes"]) == ({"x": 8}, {"ok": 2, "set_aside": 6})


def test_no_earlier_trial_s_output_satisfies_a_check(bench):
    bench.study(
        space='parameters { name: "x" ints: [1, 5] run_time: true }',
        build="true",
        check="[ $x = 5 ] || echo right > result; grep right result",
    )
    assert bench.search()["outcomes"] == {"ok": 1, "wrong_result": 1}


def test_configurations_that_were_fast_once_by_luck_do_not_win(bench):
    bench.study(
        space='parameters { name: "x" range { min: 1 max: 14 } }',
        measure=counted("runs") + f"[ $x -gt 6 ] && [ $count -le 2 ] && echo time_us=1 || {BOWL}",
    )
    assert bench.search()["config"] == bench.best()["config"] == {"x": 5}


def test_the_tuned_choice_is_never_slower_than_the_baseline(bench):
    bench.study(measure=counted("runs") + "echo time_us=$((x == 1 ? 20 : count <= 2 ? 5 : 21))")
    summary = bench.search()
    assert (summary["config"], summary["speedup"]) == ({"x": 1}, 1)


def test_the_baseline_keeps_its_place_within_the_noise(bench):
    bench.study(measure=counted("runs") + "echo time_us=$((1000 + count * 37 % 5 * 20 - (x > 1)))")
    assert bench.search()["config"] == {"x": 1}


def test_one_that_is_wrong_only_sometimes_is_never_served(bench):
    bench.study(check=counted("checks") + '[ "$x $count" != "5 5" ]')
    assert bench.search()["config"]["x"] in (4, 6)
    assert bench.json("try", "config.pb", "x=5")["outcome"] == "ok"
    assert bench.best()["config"] != {"x": 5} and bench.search()["config"] != {"x": 5}


def test_a_winner_that_later_fails_a_check_stops_being_the_answer(bench):
    bench.study(check="[ ! -e $NOTES/broken ]")
    bench.search()
    (bench.notes / "broken").touch()
    bench.run("try", "config.pb", "x=5", status=1)
    assert bench.best()["config"] != {"x": 5} and not bench.best()["confirmed"]


SAMPLES = "for i in 1 2 3; do echo time_us=$t; done; "


def test_a_hopeless_candidate_is_cut_short_as_a_lower_bound(bench):
    bench.study(
        space='parameters { name: "x" ints: [1, 2, 3] }',
        measure="t=$((x == 1 ? 10 : 900)); " + SAMPLES + "[ $x != 2 ] || sleep 600",
    )
    bench.search()
    assert bench.outcomes() == {1: ["ok"], 2: ["too_slow"], 3: ["ok"]}
    assert bench.trials("x=2")[0]["time_us"] == 900


def test_cuts_are_run_again_when_the_best_proves_wrong(bench):
    bench.study(
        space='parameters { name: "x" ints: [1, 2, 3] }',
        check=counted("checks") + "[ $x != 2 ] || [ $count -le 2 ]",
        measure=counted("runs")
        + "t=$((x == 1 ? 100 : x == 2 ? 1 : 50)); "
        + SAMPLES
        + '[ "$x $count" != "3 1" ] || sleep 600',
    )
    assert bench.search()["config"] == {"x": 3}
    assert bench.outcomes()[3] == ["too_slow", "ok"]


def test_a_host_fault_spends_no_budget_and_stops_the_search(bench):
    bench.study(build="[ $x -lt 3 ] || [ -e $NOTES/installed ] || no-such-compiler")
    result = bench.run("search", "config.pb", "--strategy", "exhaustive", status=1)
    assert "no runner is left" in result.stderr and "no-such-compiler" in result.stderr
    (bench.notes / "installed").touch()
    assert bench.search("--trials", 3)["outcomes"] == {"ok": 3}
    assert bench.outcomes()[3] == ["host_fault", "ok"]
