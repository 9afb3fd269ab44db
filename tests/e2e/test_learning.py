"""What `bayesian` learns from, through the commands."""

import json

GRID = "".join(f'parameters {{ name: "{name}" range {{ min: 1 max: 12 }} }}' for name in "xy")
VALLEY = "echo time_us=$((n * (10 + (x - 9) ** 2 + (y - 3) ** 2)))"


def first_times(bench, *filters):
    return [trial["time_us"] for trial in bench.trials("--purpose", "search", *filters)]


def test_a_new_case_and_a_new_revision_start_from_what_is_stored(bench):
    cases = "".join(f'cases {{ values: "n={n}" }}' for n in (10, 11, 12))
    bench.study(cases, space=GRID, baseline="x=1 y=12", measure=VALLEY)
    assert bench.search("--case", "n=10", "--trials", 40, strategy="bayesian")["time_us"] == 100
    assert bench.search("--case", "n=11", "--trials", 3, strategy="bayesian")["time_us"] <= 11 * 12
    bench.search("--case", "n=12", "--trials", 3, "--no-warm-start", strategy="bayesian")
    bench.search("--case", "n=12", "--trials", 3, "--db", "../empty", strategy="bayesian")
    assert first_times(bench, "n=12") == first_times(bench, "--db", "../empty")
    bench.write("kernel.c", "a new revision")
    assert bench.search("--case", "n=10", "--trials", 3, strategy="bayesian")["time_us"] <= 120


def test_an_estimate_steers_the_first_trials(bench):
    bench.study(
        'cases { values: "n=1" }\n'
        'estimate { expression: "c + (x - 9) ** 2 + (y - 3) ** 2" constants: "c=5" }',
        space=GRID,
        baseline="",
        measure=VALLEY,
    )
    assert bench.search("--trials", 3, strategy="bayesian")["time_us"] <= 15


def test_replay_is_seeded_and_refuses_a_cut_off_recording(bench):
    cache = {str(x): {"x": x, "time": 1 + (x - 20) ** 2} for x in range(50)}
    recording = {"tune_params_keys": ["x"], "tune_params": {"x": list(range(50))}, "cache": cache}
    text = json.dumps(recording)
    bench.write("space.json", text)
    replay = ["replay", "space.json", "--trials", 20, "--seeds", 3]
    curve = bench.json(*replay)["fraction_of_best"]
    assert len(curve) == 20 and curve == sorted(curve) and curve[-1] == 1
    assert bench.json(*replay)["fraction_of_best"] == curve
    bench.write("space.json", text[:-40])
    assert "space.json" in bench.run(*replay, status=2).stderr
