"""`tuner search` from its study file to its answer."""

import os
import pty
import subprocess
from collections import Counter

import pytest
from workbench import BOWL, step

STRATEGIES = ["bayesian", "coordinate", "random", "exhaustive"]
WIDE = 'parameters { name: "x" range { min: 1 max: 60 } }'


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_finds_and_confirms_the_best(bench, strategy):
    bench.study(step("reference", "echo time_us=8"))
    summary = bench.search(strategy=strategy)
    assert summary["config"] == {"x": 5}
    assert summary["speedup"] == pytest.approx(2.6)
    assert summary["speedup_interval"] == pytest.approx([2.6, 2.6])
    assert summary["reference_ratio"] == pytest.approx(0.8)
    best = bench.best()
    assert (best["config"], best["time_us"], best["match"]) == ({"x": 5}, 10, "exact")
    assert best["confirmed"] and best["verified"] and not best["stale"]
    trials = bench.trials()
    assert trials[0]["config"] == {"x": 1} and trials[0]["purpose"] == "search"
    confirming = Counter(trial["config"].get("x") for trial in trials if trial["round"])
    assert confirming == {5: 5, 4: 2, 6: 2, 1: 3, None: 3}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_ends_cleanly_at_the_edges(bench, strategy):
    bench.study(baseline="")
    assert bench.search("--trials", 1, "--db", "../one", strategy=strategy)["trials"] == 1
    assert bench.search("--db", "../all", strategy=strategy)["config"] == {"x": 5}
    bench.study('constraints: "x == 3"', baseline="")
    assert bench.search("--db", "../point", strategy=strategy)["config"] == {"x": 3}
    bench.study(baseline="", check="false")
    assert bench.search("--db", "../failing", strategy=strategy, status=1)["config"] is None
    bench.study('constraints: "x > 99"', baseline="")
    assert "empty" in bench.run("search", "config.pb", "--strategy", strategy, status=2).stderr


def test_the_same_command_resumes_and_a_wider_study_keeps_its_trials(bench):
    bench.study()
    assert bench.search("--trials", 3)["stop_reason"] == "trials"
    stored = bench.trials()
    assert bench.search("--trials", 3)["confirmed"]
    assert bench.trials() == stored
    bench.study(space='parameters { name: "x" range { min: 1 max: 10 } }', timeout=99)
    assert bench.search()["stop_reason"] == "exhausted"
    assert bench.outcomes() == {x: ["ok"] for x in range(1, 11)}


def test_stop_rules(bench):
    bench.study("budget { target_time_us: 11 }", space=WIDE)
    summary = bench.search("--db", "../target")
    assert (summary["stop_reason"], summary["trials"]) == ("target", 4)
    bench.study("budget { trials_without_gain: 3 }", space=WIDE)
    summary = bench.search("--db", "../gain")
    assert (summary["stop_reason"], summary["trials"]) == ("no_gain", 8)
    bench.study(space=WIDE, measure=f"sleep 0.05; {BOWL}")
    summary = bench.search("--seconds", 0.3)
    assert summary["stop_reason"] == "seconds" and summary["confirmed"]


def test_coordinate_steps_are_stored_with_what_changed(bench):
    bench.study()
    assert bench.search(strategy="coordinate")["stop_reason"] == "converged"
    first = bench.trials("--purpose", "search")
    current = first[0]
    for trial in first[1:]:
        assert trial["step"]["changed_from"] == current["config"]
        assert trial["step"]["kept"] == (trial["time_us"] < current["time_us"])
        current = trial if trial["step"]["kept"] else current
    assert current["config"] == {"x": 5}


def test_cases_and_run_time_parameters_share_builds(bench):
    bench.study(
        'parameters { name: "y" ints: [0, 1] run_time: true }\n'
        'derived { name: "twice" expression: "2 * x" }\n'
        'derived { name: "far" expression: "x - n" }\n'
        'cases { values: "n=2" } cases { values: "n=3" name: "three" }',
        space='parameters { name: "x" ints: [1, 2, 3] }',
        baseline="x=1 y=0",
        build='echo "$x $twice [$y$n$far]" >> $NOTES/builds',
        measure='echo "$TUNER_CASE_INDEX $(cat $TUNER_CASE_FILE)" >> $NOTES/cases\n'
        "echo time_us=$((10 + far * far + y))",
    )
    bench.search()
    assert sorted(bench.noted("builds")) == ["1 2 []", "2 4 []", "3 6 []"]
    assert set(bench.noted("cases")) == {"0 n=2", "1 n=3"}
    assert bench.best("n=2")["config"] == {"x": 2, "y": 0}
    assert bench.best("n=3")["config"] == {"x": 3, "y": 0}
    assert bench.search("--case", "three", "--db", "../three")["case"] == {"n": 3}


def test_an_edit_that_uses_a_case_value_gets_a_build_for_each_case(bench):
    bench.write("kernel.sh", "size=0\n")
    bench.study(
        'cases { values: "n=2" } cases { values: "n=3" }\n'
        'edits { file: "kernel.sh" pattern: "size=.*" replacement: "size=${n * x}" }',
        space='parameters { name: "x" ints: [1] }',
        build="echo $n $(cat kernel.sh) >> $NOTES/builds",
        check="bash kernel.sh",
    )
    bench.search()
    assert bench.noted("builds") == ["2 size=2", "3 size=3"]


def test_a_regression_case_runs_the_baseline_and_the_winners_alone(bench):
    bench.study(
        'cases { values: "n=1" } cases { values: "n=2" regression_only: true }',
        check='[ "$n $x" != "2 5" ]',
    )
    assert "x=5: FAILS: wrong_result" in bench.run("search", "config.pb", status=1).stdout
    resumed = bench.run("search", "config.pb", status=1)
    assert "the winner x=5 fails on the regression case 'n=2'" in resumed.stderr
    assert {trial["config"]["x"] for trial in bench.trials("n=2")} == {1, 5}
    assert bench.best("n=2")["config"] == {"x": 1}


def test_a_baseline_outside_the_space_is_timed_with_a_warning(bench):
    bench.study(baseline="x=20")
    assert "outside the space" in bench.run("search", "config.pb").stderr
    assert bench.best()["baseline_time_us"] == 235


def test_the_baseline_can_be_the_source_as_it_stands(bench):
    bench.write("kernel.sh", "echo time_us=77 # size\n# profiling\n")
    bench.study(
        "baseline_as_is: true\n"
        'edits { file: "kernel.sh" pattern: "=.* # size" replacement: "=${x}" }\n'
        'edits { file: "kernel.sh" pattern: "# profiling" replacement: "echo on"\n'
        "tuning_only: true }",
        check="bash kernel.sh | grep -x on",
        measure="bash kernel.sh",
    )
    summary = bench.search()
    assert (summary["baseline_time_us"], summary["config"]) == (77, {"x": 2})
    assert (bench.source / "kernel.sh").read_text() == "echo time_us=77 # size\n# profiling\n"


def test_values_reach_commands_as_text(bench):
    values = ["Pingpong<true>", "a; touch $NOTES/ran", "$(touch $NOTES/ran)", "it's \\1", "=1+1"]
    listed = ", ".join('"' + value.replace("\\", "\\\\") + '"' for value in values)
    bench.write("kernel.txt", "VALUE\n")
    bench.study(
        'edits { file: "kernel.txt" pattern: "VALUE" replacement: "${s}" }\n'
        'variables { key: "GREETING" value: "$HOME" } setup: "export SET_UP=yes"',
        space=f'parameters {{ name: "s" strings: [{listed}] }}',
        baseline="",
        check='[ "$(cat kernel.txt)" = "$s" ] && [ "$GREETING $SET_UP" = \'$HOME yes\' ]',
        measure="echo time_us=${#s}",
    )
    assert bench.search()["outcomes"] == {"ok": 5}
    assert not (bench.notes / "ran").exists()
    assert bench.best()["config"] == {"s": "=1+1"}
    assert ",'=1+1\n" in bench.run("trials", "toy", "--csv").stdout


def test_checks_by_pattern_for_leaders_only_or_not_at_all(bench):
    bench.study(
        'check { pass_pattern: "PASS" }', check=None, measure=f"[ $x = 5 ] || echo PASS; {BOWL}"
    )
    assert bench.search("--db", "../pattern")["outcomes"] == {"ok": 7, "wrong_result": 1}
    bench.study("check { skip: true }", check=None)
    assert bench.search("--db", "../skip")["verified"] is False
    bench.study(step("check", "echo $x >> $NOTES/checked", "leaders_only: true"), check=None)
    assert bench.search()["verified"] is True
    assert not {"7", "8"} & set(bench.noted("checked"))


def test_drift_is_watched_and_said(bench):
    bench.study(
        "search { drift_every_trials: 3 }",
        measure="[ $x = 2 ] && touch $NOTES/hot; [ -e $NOTES/hot ] && echo time_us=15 "
        "|| echo time_us=10",
    )
    result = bench.run("search", "config.pb", "--strategy", "exhaustive")
    assert result.stderr.count("the device has drifted") == 1
    assert [trial["config"] for trial in bench.trials("--purpose", "drift")] == [{"x": 1}] * 2


def test_slots_run_side_by_side_without_a_repeat(bench):
    bench.study(space=WIDE, measure=f"sleep 0.02; {BOWL}")
    assert bench.search("--devices", "0,1,2,3", "--trials", 40, strategy="bayesian")["trials"] == 40
    assert list(bench.outcomes().values()) == [["ok"]] * 40
    trials = bench.trials()
    assert len({trial["device_id"] for trial in trials}) > 1
    assert len({trial["device_id"] for trial in trials if trial["round"]}) == 1


def test_a_daemon_gives_the_same_result_and_a_wrong_token_runs_nothing(bench):
    bench.study(check="echo $x >> $NOTES/ran")
    daemon = bench.start_runner()
    wrong = bench.folder / "wrong"
    wrong.write_text("guess")
    refused = bench.run("search", "config.pb", *daemon.flags[:3], wrong, status=2)
    assert "token" in refused.stderr and daemon.address in refused.stderr
    assert bench.noted("ran") == []
    assert bench.search(*daemon.flags) == bench.search("--db", "../local")
    assert {trial["runner"] for trial in bench.trials()} == {daemon.address}


def test_progress_is_one_live_line_on_a_terminal_and_plain_lines_in_a_pipe(bench):
    bench.study(check="[ $x != 2 ]")
    piped = bench.run("search", "config.pb", "--db", "../piped")
    assert "[8/100]" in piped.stderr and "\x1b" not in piped.stderr
    assert "2.60x over the baseline" in piped.stdout
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [bench.program, "search", "config.pb", "--strategy", "exhaustive"],
        cwd=bench.source,
        env={**bench.environment, "TERM": "xterm"},
        stdout=subprocess.DEVNULL,
        stderr=theirs,
    ):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"\n" not in shown
    assert b"5/8 trials | best 10.00 us (2.60x) | " in shown and b"left | 1 wrong_result" in shown
