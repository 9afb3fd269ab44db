"""`tuner compare`."""

import pytest
from pages import Page
from workbench import step

SAMPLES = "for d in -2 -1 0 1 2; do echo time_us=$((100 + 3 * x + d)); done"


def compared(bench, *arguments, status=0):
    return Page(markdown=bench.run("compare", *arguments, status=status).stdout)


def test_two_profiles_need_no_database(bench, shared):
    folders = [
        shared / "ascend/samples/opprof" / one for one in ("cube-spmm", "mix-matmul-cann852")
    ]
    page = compared(bench, *folders)
    [(before, after, change, verdict)] = page.rows("Before us", "After us", "Change", "Verdict")
    assert (before, after, change) == ("413.988", "160.400", "-61.3%")
    assert verdict == "faster; the noise is unknown, with one sample each"
    metrics = {name: rest for name, *rest in page.rows("Metric", "Before", "After", "Change")}
    assert metrics["aic_mte2_ratio"][2] == "-34.5%" and metrics["aiv_vec_ratio"][::2] == ["—", "—"]

    [case] = bench.json("compare", *folders)["cases"]
    assert case["metrics"]["aic_mte2_ratio"]["after"] == pytest.approx(0.6437, abs=5e-5)
    assert case["within_noise"] is None
    same = compared(bench, folders[0], folders[0], "--lang", "zh")
    assert same.rows("优化前(us)", "结论") == [("413.988", "在噪声范围内")]
    bench.run("compare", *folders[::-1], "--output", "change.html")
    assert "REGRESSION" in Page(bench.source / "change.html").text
    assert not (bench.source / "tuner.db").exists()


def test_different_timing_methods_are_refused(bench, shared):
    profile = shared / "ascend/samples/opprof/cube-spmm"
    table = shared / "ascend/samples/torch-profiler/add-with-cache-clean"
    refusal = bench.run("compare", profile, table, "--kernel", "*", status=2).stderr
    assert "msprof_op" in refusal and "op_statistic" in refusal
    assert "--kernel" in bench.run("compare", table, table, status=2).stderr

    bench.study()
    by_lines = bench.json("try", "config.pb")
    copy = step("measure", f"cp -r {profile}/* $TUNER_OUTPUT", 'reader { format: "msprof_op" }')
    bench.study(copy, measure=None)
    by_msprof = bench.json("try", "config.pb")
    for key in ("id", "revision"):
        refusal = bench.run("compare", by_lines[key], by_msprof[key], status=2).stderr
        assert "different timing methods" in refusal
    assert bench.json("compare", profile, by_msprof["id"])["cases"][0]["change_percent"] == 0


def test_two_trials_differ_only_beyond_their_scatter(bench):
    bench.study(measure=SAMPLES + "; echo metric.spills=$x", check="[ $x != 3 ]")
    ids = {x: bench.json("try", "config.pb", f"x={x}")["id"] for x in (1, 2, 8)}
    ids[3] = bench.json("try", "config.pb", "x=3", status=1)["id"]
    assert compared(bench, ids[1][:8], ids[2].upper()).rows("Change", "Verdict") == [
        ("+2.9%", "within the noise")
    ]
    page = compared(bench, ids[1], ids[8])
    assert page.rows("Change", "Verdict") == [("+20.4%", "REGRESSION")]
    assert page.rows("Metric", "Before", "After") == [("spills", "1", "8")]
    assert ("Configuration", "x=1", "x=8") in page.rows("Item", "Before", "After")
    failed = compared(bench, ids[1], ids[3], status=1)
    assert failed.rows("After us", "Verdict") == [("—", "After: wrong_result")]


def test_trials_of_different_cases_get_no_verdict(bench):
    bench.study('cases { values: "m=9" } cases { values: "m=2" }', measure="echo time_us=$m")
    ids = [bench.json("try", "config.pb", "--case", case)["id"] for case in ("m=9", "m=2")]
    assert compared(bench, *ids).rows("Verdict") == [("not comparable",)]
    [pair] = bench.json("compare", *ids)["cases"]
    assert (pair["comparable"], pair["within_noise"]) == (False, None)
    assert (pair["case"], pair["after_case"]) == ({"m": 9}, {"m": 2})
    assert bench.json("compare", ids[0], ids[0])["cases"][0]["comparable"]


def test_two_revisions_are_compared_on_every_case(bench):
    cases = 'cases { values: "m=1" } cases { values: "m=2" }'
    bench.study(cases + 'cases { values: "m=3" }', measure="echo time_us=$((50 - x))")
    old = bench.json("search", "config.pb", "--strategy", "exhaustive", "--trials", 2)["revision"]
    bench.study(cases, measure="echo time_us=$((m * 30 + x))")
    bench.run("try", "config.pb")
    new = bench.trials()[-1]["revision"]
    assert compared(bench, old[:6], new).rows("Case", "Before us", "After us", "Verdict") == [
        ("m=1", "48.000", "31.000", "faster"),
        ("m=2", "48.000", "61.000", "REGRESSION"),
        ("m=3", "48.000", "—", "not measured: After"),
    ]


def test_what_names_nothing_is_refused(bench):
    (bench.source / "empty").mkdir()
    assert "holds no profile" in bench.run("compare", "empty", "empty", status=2).stderr
    assert "'OPPROF_1' is no file" in bench.run("compare", "OPPROF_1", "b", status=2).stderr
    bench.study()
    trial = bench.json("try", "config.pb")["id"]
    assert "no stored trial or revision" in bench.run("compare", trial, "zzzz", status=2).stderr
    assert "at least 4 digits" in bench.run("compare", trial[:2], trial, status=2).stderr
