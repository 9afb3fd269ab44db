"""One search, and one budget, for all cases of a study."""

import json
import re

GRID = "".join(f'parameters {{ name: "{name}" range {{ min: 1 max: 12 }} }}' for name in "xy")
VALLEY = "echo time_us=$((n * (10 + (x - 9) ** 2 + (y - 3) ** 2)))"
CASES = "".join(f'cases {{ values: "n={n}" }}' for n in range(10, 16))


def searched(bench, *flags):
    return bench.json("search", "config.pb", *flags)["cases"]


def test_cases_share_a_budget_and_a_second_run_resumes_it(bench):
    bench.study(CASES + "budget { total_trials: 20 }", space=GRID, baseline="", measure=VALLEY)
    cases = searched(bench)
    assert sum(case["trials"] for case in cases) == 20
    assert {case["stop_reason"] for case in cases} == {"trials"}
    cases = searched(bench, "--total-trials", 42)
    assert len(bench.trials("--purpose", "search")) == 42
    assert all(case["time_us"] <= 12 * case["case"]["n"] for case in cases)


def test_progress_counts_the_shared_budget(bench):
    bench.study(CASES, space=GRID, baseline="", measure=VALLEY)
    shown = bench.run("search", "config.pb", "--total-trials", 9).stderr
    assert re.findall(r"(?m)^\[(\d+)/9\]", shown) == list("123456789")


def test_trials_stay_a_limit_on_each_case(bench):
    bench.study(CASES, space=GRID, baseline="x=1 y=12", measure=VALLEY)
    cases = searched(bench, "--total-trials", 100, "--trials", 2)
    assert [case["trials"] for case in cases] == [2] * 6


def test_fewer_trials_than_cases_go_to_the_heaviest(bench):
    heavy = 'cases { values: "n=99" weight: 5 }'
    bench.study(CASES + heavy, space=GRID, baseline="x=1 y=12", measure=VALLEY)
    assert [case["case"]["n"] for case in searched(bench, "--total-trials", 2)] == [10, 99]


def record(bench, name, size, names=("x", "r")):
    first, second = names
    cache = {
        f"{x},{r}": {first: x, second: r, "time": size * (9 + (x - 6) ** 2 + r)}
        for x in range(size % 3, 12)
        for r in range(3)
    }
    values = {first: list(range(size % 3, 12)), second: [0, 1, 2]}
    recording = {"tune_params_keys": names, "tune_params": values, "problem_size": size}
    bench.write(name, json.dumps(recording | {"cache": cache}))
    return name


def test_replay_takes_several_recordings_and_a_clock(bench):
    spaces = [record(bench, f"{size}.json", size) for size in (8, 9, 10)]
    untuned = record(bench, "11.json", 11)
    clock = ["--build-seconds", 20, "--trial-seconds", 0.5, "--run-time", "r", "--pending", 1]
    flags = ["--total-trials", 30, "--seeds", 2, "--untuned", untuned]
    result = bench.json("replay", *spaces, *flags, *clock)
    assert len(result["fraction_of_best"]) == 30 and result["fraction_of_best"][-1] > 0.97
    assert sum(case["trials"] for case in result["cases"]) == 30
    assert result["builds"] <= 12 and result["seconds"][-1] == 20 * result["builds"] + 15
    assert result["untuned"][0]["fraction_of_best"] > 0.9


def test_replay_refuses_another_kernel_and_an_unknown_name(bench):
    ours, other = record(bench, "a.json", 8), record(bench, "b.json", 8, names=("x", "q"))
    assert "b.json: it records another kernel" in bench.run("replay", ours, other, status=2).stderr
    assert "'rr' is not among" in bench.run("replay", ours, "--run-time", "rr", status=2).stderr


def test_a_search_stops_by_itself_unless_its_trials_are_given(bench):
    bench.study('cases { values: "n=1" }', space=GRID, baseline="", measure=VALLEY)
    (case,) = searched(bench, "--total-trials", 144)
    assert case["stop_reason"] == "converged" and case["time_us"] == 10 and case["trials"] < 100
    (more,) = searched(bench, "--trials", case["trials"] + 3)
    assert more["stop_reason"] == "trials" and more["trials"] == case["trials"] + 3


def test_what_a_build_reports_is_stored_with_its_trial(bench):
    build = 'build { command: "echo metric.registers=$((x * 8))" }'
    bench.study(build + 'cases { values: "n=1" }', space=GRID, baseline="", measure=VALLEY)
    searched(bench, "--trials", 8)
    for trial in bench.trials("--purpose", "search"):
        assert trial["metrics"]["registers"] == 8 * trial["config"]["x"]
