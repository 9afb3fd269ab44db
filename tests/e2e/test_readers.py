"""Readers and metrics in a search, against the stand-in for `msprof`."""

import pytest
from workbench import BOWL, step

LAUNCH = "echo gemm $((10 + (x - 5) * (x - 5))) >>$STAND_IN_LAUNCHES"
PROFILE = "msprof op --output=$TUNER_OUTPUT --launch-count=9 bash app.sh"


def profiled(bench, app=LAUNCH, reader='format: "msprof_op"', more="", command=PROFILE):
    bench.use_stand_ins(npus=1)
    bench.write("app.sh", f"{app}\necho Compare success\n")
    check = 'check { pass_pattern: "Compare success" fail_pattern: "Compare failed" }\n'
    measure = step("measure", command, f"reader {{ {reader} }}")
    bench.study(check + measure + more, check=None, measure=None)


def test_a_search_by_msprof_stores_its_metrics_and_method(bench, shared):
    profiled(bench)
    result = bench.search("--trials", 5)
    assert (result["config"], result["time_us"]) == ({"x": 5}, 10)
    trial = bench.trials()[0]
    assert trial["timing_method"] == "msprof_op"
    assert trial["metrics"]["aic_mte2_ratio"] == pytest.approx(0.6437, abs=5e-5)
    assert (trial["metrics"]["aic_cores"], trial["metrics"]["aiv_cores"]) == (24, 48)


def test_the_reference_is_read_from_a_run_of_the_measure_command(bench):
    profiled(
        bench,
        f"for i in 1 2; do {LAUNCH}; printf 'reduce 4\\nvendor 60\\n' >>$STAND_IN_LAUNCHES; done",
        'format: "msprof_op" kernels: ["gemm", "reduce"]',
        'reference { reader { format: "msprof_op" kernels: "vendor" } }',
    )
    result = bench.search("--trials", 1)
    assert (result["time_us"], result["reference_time_us"], result["reference_ratio"]) == (
        30,
        60,
        2,
    )


def test_the_simulator_is_a_method_of_its_own(bench):
    profiled(bench)
    on_device = bench.json("try", "config.pb")
    profiled(
        bench, reader='format: "msprof_simulator"', command=PROFILE.replace("op", "op simulator")
    )
    simulated = bench.json("try", "config.pb")
    assert (simulated["time_us"], simulated["timing_method"]) == (26, "msprof_simulator")
    assert simulated["revision"] != on_device["revision"]
    assert "ranked together" in bench.run("trials", "toy", "--fastest", 2, status=2).stderr
    # Nor does one reader take the other's files.
    profiled(bench, command=PROFILE.replace("op", "op simulator"))
    assert bench.json("try", "config.pb", status=1)["outcome"] == "profiler_failed"


def test_a_simulation_that_msprof_cut_short_has_no_time(bench):
    command = PROFILE.replace("op", "op simulator --timeout=12")
    profiled(bench, reader='format: "msprof_simulator"', command=command)
    trial = bench.json("try", "config.pb", "x=1", status=1)
    assert (trial["outcome"], trial["time_us"]) == ("run_timeout", None)
    assert bench.json("try", "config.pb", "x=4")["time_us"] == 11
    log = bench.write("saved.log", bench.run("trials", "toy", "--log", trial["id"]).stdout)
    assert "stopped before the kernel ended" in bench.run("inspect", log, status=1).stderr


def test_a_program_that_msprof_kills_once_it_has_its_launches_is_timed(bench):
    profiled(bench, command=PROFILE.replace("op", "op --kill=on"))
    assert bench.json("try", "config.pb")["time_us"] == 26


def test_a_path_chooses_among_profiles(bench):
    table = "OP Type,Count,Total Time(us)\\nadd,5,$t\\n"
    write = f'mkdir -p $d/out; printf "{table}" >$d/out/op_statistic.csv'
    command = f"bash app.sh; cd $TUNER_OUTPUT; d=ours t=50; {write}; d=vendor t=70; {write}"
    for path, time_us in (("ours", 10), ("v*/**/op_statistic.csv", 14), ("", None), ("x", None)):
        profiled(bench, "", f'format: "op_statistic" path: "{path}"', command=command)
        assert bench.json("try", "config.pb", status=0 if time_us else 1)["time_us"] == time_us


@pytest.mark.parametrize(
    ("app", "fault", "outcome", "reason"),
    [
        (f"{LAUNCH}; exit 3", "", "run_failed", "return value 3"),
        (f"{LAUNCH}; exit 3", "older", "run_failed", "status 768"),
        (f"{LAUNCH}; echo Running task failed", "", "run_failed", "task failed"),
        ("kill -SEGV $$", "", "run_failed", "killed by signal 11"),
        (f"{LAUNCH}; echo Compare failed; exit 1", "", "wrong_result", "Compare failed"),
        (f"{LAUNCH}; echo aclError:507015; echo Compare failed", "", "run_failed", "507015"),
        ("echo error code is 507035", "", "run_failed", "507035"),
        (
            "echo there is an aicore error exception; echo aclError:507014",
            "",
            "run_timeout",
            "507014",
        ),
        ("echo error code is 507046", "", "run_timeout", "507046"),
        ("echo 'ub overflow, requires 3072256 bits'; exit 1", "", "build_failed", "ub overflow"),
        (f"{LAUNCH}; echo Compare failed. Error count: 507015", "", "wrong_result", "count"),
        ("true", "", "profiler_failed", "No profiling data"),
        (LAUNCH, "parse_failed", "profiler_failed", "1 failed"),
        (LAUNCH, "empty_file", "profiler_failed", "OpBasicInfo.csv: is empty"),
        (LAUNCH, "cut_off", "profiler_failed", "cut off"),
        ("echo other 5 >>$STAND_IN_LAUNCHES", "", "profiler_failed", "no kernel matches 'gemm'"),
    ],
)
def test_msprof_exits_with_0_whatever_happened(bench, app, fault, outcome, reason):
    profiled(bench, app, 'format: "msprof_op" kernels: "gemm"')
    bench.use_stand_ins(msprof=fault)
    trial = bench.json("try", "config.pb", status=1)
    assert (trial["outcome"], trial["time_us"]) == (outcome, None)
    assert reason in trial["reason"]


def test_a_missing_cann_says_what_to_source(bench):
    for steps in (
        {"measure": "PATH=/nowhere; msprof op ./app"},
        {"build": "echo 'ASCEND_HOME_PATH environment variable is not set!'; exit 1"},
    ):
        bench.study(**steps)
        trial = bench.json("try", "config.pb", status=1)
        assert trial["outcome"] == "host_fault" and "set_env.sh" in trial["reason"]


def test_a_kernel_on_another_device_stops_the_search(bench):
    profiled(bench, "echo gemm 10 6 >>$STAND_IN_LAUNCHES")
    said = bench.run("search", "config.pb", status=2).stderr
    assert "ran on device 6, but the trial holds device 0" in said
    assert bench.trials() == []


@pytest.mark.parametrize(
    ("reader", "more", "complaint"),
    [
        ('format: "msprof"', "", "unknown format 'msprof'"),
        ('format: "op_summary" path: "../x"', "", "inside it"),
        ('format: "op_statistic" active_steps: 0', "", "at least 1"),
        ('format: "op_statistic" skip_calls: 1', "", "only a total"),
        ('format: "swimlane" kernels: "a"', "", "names no kernels"),
        ('format: "msprof_op"', 'reference { command: "true" }', "different methods"),
        (
            'format: "msprof_op"',
            'reference { reader { format: "msprof_simulator" } }',
            "different methods",
        ),
        ('format: "msprof_op"', 'reference { reader { format: "msprof_op" } }', "other kernels"),
    ],
)
def test_a_bad_reader_is_refused_before_anything_runs(bench, reader, more, complaint):
    profiled(bench, reader=reader, more=more)
    said = bench.run("space", "config.pb", status=2).stderr
    assert complaint in said and "config.pb:" in said


def limited(bench, command="echo metric.mare=$x", limit="times_baseline: 2", baseline="x=2"):
    check = step("check", command, f'limits {{ metric: "mare" {limit} }}')
    bench.study(check, check=None, baseline=baseline, measure=f"echo metric.gbps=1.5; {BOWL}")


def test_a_metric_is_limited_by_the_baselines_also_after_a_resume(bench):
    limited(bench)
    bench.search("--trials", 2)
    assert bench.search()["config"] == {"x": 4}
    assert bench.outcomes() == {x: ["ok" if x <= 4 else "wrong_result"] for x in range(1, 9)}
    assert bench.trials()[0]["metrics"] == {"mare": 2, "gbps": 1.5}
    trial = bench.json("try", "config.pb", "x=5", status=1)
    assert "mare is 5, above its limit of 4" in trial["reason"] and not trial["verified"]


def test_each_case_has_its_own_limit(bench):
    limited(bench, "echo metric.mare=$((x + n))")
    with (bench.source / "config.pb").open("a") as file:
        file.write('cases { values: "n=0" } cases { values: "n=9" }')
    cases = bench.json("search", "config.pb", "--strategy", "exhaustive")["cases"]
    assert [case["config"]["x"] for case in cases] == [4, 5]


def test_try_is_unverified_until_the_baseline_has_set_the_limit(bench):
    limited(bench, limit="times_baseline: 1 at_least: 6")
    assert not bench.json("try", "config.pb", "x=8")["verified"]
    bench.run("try", "config.pb")
    assert bench.json("try", "config.pb", "x=6")["verified"]
    assert bench.json("try", "config.pb", "x=7", status=1)["outcome"] == "wrong_result"


@pytest.mark.parametrize(
    ("other", "reason"),
    [("true", "no line metric.mare"), ("echo metric.mare=nan; echo metric.mare=1", "is nan")],
)
def test_a_limited_metric_must_be_reported_as_a_number(bench, other, reason):
    limited(bench, f"if [ $x = 2 ]; then echo metric.mare=1; else {other}; fi")
    bench.run("try", "config.pb")
    trial = bench.json("try", "config.pb", "x=3", status=1)
    assert trial["outcome"] == "wrong_result" and reason in trial["reason"]


def test_a_limit_needs_a_baseline_that_reports_it(bench):
    limited(bench, baseline="")
    assert "needs a baseline" in bench.run("space", "config.pb", status=2).stderr
    limited(bench, "true")
    assert "no line metric.mare" in bench.run("search", "config.pb", status=2).stderr
