"""A report stays truthful when results are wrong, overturned, rechecked or beaten since."""

import re
import shlex

from pages import Page, report
from test_docs import run_examples
from workbench import step

TWO_CASES = 'cases { values: "m=1" } cases { values: "m=2" }'
POWERS = 'parameters { name: "x" ints: [1, 2, 4, 8] }'


def team_file(bench, name, *arguments):
    bench.run("report", "toy", "--team-files", "out", *arguments)
    return Page(bench.source / "out" / name)


def setup_of(page):
    return dict(page.rows("Item", "Value"))


def test_a_winner_that_is_wrong_on_a_regression_case_is_called_wrong(bench):
    bench.study(
        'cases { values: "m=64" } cases { values: "m=3" regression_only: true }'
        + step("reference", "echo time_us=$((m * 9))"),
        space=POWERS,
        check="[ $m != 3 -o $x = 1 ]",
        measure="echo time_us=$((m * 8 / x))",
    )
    bench.search(status=1)
    page = report(bench)
    assert "toy (m=64) from 512.0 us to 64.00 us" in page.all("p")[0]
    assert "A winner gives a WRONG result: x=8 on m=3." in page.all("p")[0]
    assert "passed the precision check: 1 of 2" in page.text
    assert page.rows("Note") == [("",), ("wrong_result; for regression alone",)]
    assert "no trial has succeeded" not in page.text and "--case m=3" not in page.text
    assert "计算结果错误：x=8 用于 m=3。标杆" in report(bench, "--lang", "zh").all("p")[0]
    summary = team_file(bench, "TILING_SEARCH.md").text
    assert "not confirmed" not in summary and "x=8 fails here (wrong_result)" in summary


def test_a_suggested_command_does_not_inherit_the_cases_of_the_last_search(bench):
    bench.study(TWO_CASES + 'cases { values: "m=3" }')
    search = "tuner search config.pb --trials 2"
    bench.run(*search.split()[1:], "--case", "m=2")
    bench.write("new.h", "")
    bench.run(*search.split()[1:], "--case=m=1")
    page = report(bench)
    assert setup_of(page)["To repeat it"] == f"{search} --case m=1 --case m=2"
    assert f"To measure it: {search} --case m=3\n" in page.text
    assert f"reference command and run {search}." in page.text
    assert f"To confirm it: {search} --case m=2\n" in team_file(bench, "TILING_SEARCH.md").text
    [command] = re.findall(r"To measure again: (.*)", page.text)
    bench.run(*shlex.split(command)[1:])
    page = report(bench)
    assert page.rows("Verdict") == [("faster",)] * 3 and setup_of(page)["To repeat it"] == search


def test_a_recheck_of_the_same_revision_is_set_against_the_search(bench):
    bench.study(space=POWERS, measure="echo time_us=$((80 / x + $(cat $NOTES/extra)))")
    (bench.notes / "extra").write_text("0")
    bench.search()
    (bench.notes / "extra").write_text("30")
    bench.run("recheck", "config.pb", status=1)
    page = report(bench)
    assert "are a recheck's" in page.all("p")[1]
    assert "10.00 us in the search and 40.00 us in the recheck" in page.all("p")[1]
    assert setup_of(page)["To repeat it"].startswith("tuner search")
    assert setup_of(page)["Rechecked by"] == "tuner recheck config.pb"
    columns = ("Baseline then us", "Baseline now us", "Winner then us", "Winner now us")
    assert page.rows(*columns) == [("80.000", "110.000", "10.000", "40.000")]
    rounds = page.rows("Step", "What changed", "Time us", "Gain")
    assert rounds[0][2] == "80.000" and rounds[-3:] == [
        ("3", "x: 4 → 8", "10.000", "+50.0%"),
        ("Confirmed", "against the baseline: x: 1 → 8", "10.000", "+87.5%"),
        ("Recheck", "against the baseline, at 110.000 us: x: 1 → 8", "40.000", "+63.6%"),
    ]


def test_a_step_that_confirmation_overturns_is_rolled_back(bench):
    lucky = "$(wc -l <$NOTES/$x) <= 2 ? 50 : 120"
    bench.study(
        space=POWERS, measure=f"echo >>$NOTES/$x; echo time_us=$((x == 2 ? ({lucky}) : 99 + x))"
    )
    bench.search(strategy="coordinate")
    page = report(bench)
    assert page.rows("What changed", "Decision") == [
        ("baseline", "kept"),
        ("x: 1 → 2", "rolled back at confirmation"),
        ("x: 2 → 4", "rolled back"),
        ("the baseline stays", "kept"),
    ]
    assert "a negative gain is slower" in page.text
    summary = team_file(bench, "TILING_SEARCH.md").text
    assert "x=2 +20.0%; x=4 +3.0%" in summary and "2 → 4" not in summary
    assert "a positive one is slower" in summary


def test_a_faster_try_of_a_later_revision_is_a_lead(bench):
    bench.write("scale", "100")
    bench.study(space=POWERS, measure="echo time_us=$(($(cat scale) * 8 / x))")
    bench.search()
    bench.write("scale", "50")
    bench.run("try", "config.pb", "x=8", "--label", "halve S")
    bench.write("scale", "300")
    bench.run("try", "config.pb", "--label", "bad idea")
    leads = team_file(bench, "TILING_SEARCH.md").text.partition("Still worth trying")[2]
    for text in (leads, report(bench).text):
        assert re.search("halve S.*50.00 us against 100.0 us. It is not confirmed", text)
        assert "bad idea" not in text
    defaults = team_file(bench, "TILING_EXPLORATION_default.md").rows("Default us")
    assert defaults == [("800.000",), ("—",), ("2400.000",)]


def test_team_files_name_their_command_and_keep_to_one_study(bench):
    study = bench.study()
    bench.run("try", "config.pb")
    for language in ("zh", "en"):
        bench.run("report", "toy", "--team-files", "my files", "--lang", language)
        summary = bench.source / "my files/TILING_SEARCH.md"
        before = summary.read_text()
        bench.run(*shlex.split(re.search("`tuner (.*?)`", before)[1]))
        assert summary.read_text() == before
    study.write_text(study.read_text().replace('"toy"', '"other"'))
    bench.run("try", "config.pb")
    refusal = bench.run("report", "other", "--team-files", "my files", status=2).stderr
    assert "TILING_SEARCH.md is of the study toy" in refusal
    assert summary.read_text() == before and not list(summary.parent.glob("other*"))


def test_what_is_missing_is_told_from_what_was_not_found(bench):
    bench.study()
    bench.run("try", "config.pb", "x=2")
    text = report(bench).text
    assert "the baseline has not been timed yet" in text and "study a baseline" not in text
    assert "Nothing but the time was measured" in text and "None shows" not in text

    bench.study(measure="echo time_us=9; echo metric.spills=1")
    bench.run("try", "config.pb")
    text = report(bench).text
    assert "None shows" in text and "Both sides are" in text and "tuner compare" not in text


def test_cases_that_look_alike_or_tie(bench):
    bench.study(
        'cases { values: "shape=8 causal=0 heads=2" } cases { values: "shape=8 causal=1 heads=2" }'
        + step("reference", "echo time_us=9"),
        measure="echo time_us=10",
    )
    bench.search("--trials", 1)
    page = report(bench)
    assert page.rows("Shape") == [("[8] causal=0",), ("[8] causal=1",)]
    assert "The ratio is 0.900 on every case" in page.text and "does best" not in page.text


def test_rows_name_their_timing_method_where_it_differs(bench):
    bench.study(TWO_CASES)
    bench.search("--trials", 2)
    table = "printf 'OP Type,Count,Total Time(us)\\nadd,5,50\\n' >$TUNER_OUTPUT/op_statistic.csv"
    bench.study(
        TWO_CASES + step("measure", table, 'reader { format: "op_statistic" }'), measure=None
    )
    bench.search("--trials", 1, "--case", "m=2")
    page = report(bench)
    methods = ["timed by time_us lines", "timed by op_statistic"]
    assert [note for (note,) in page.rows("Note")] == methods
    assert [verdict.split("; ")[-1] for (verdict,) in page.rows("Verdict")] == methods
    verdicts = team_file(bench, "TILING_EXPLORATION_2.md").rows("Verdict")
    assert methods[0] in verdicts[0][0] and methods[1] in verdicts[-1][0]


def test_a_mean_says_over_how_many_cases_it_is_taken(bench):
    bench.study(TWO_CASES)
    bench.search("--trials", 2, "--case", "m=1")
    assert "1.37x (cases timed before and after: 1)." in report(bench).all("p")[0]


def test_the_examples_of_the_manual(bench):
    study = bench.study()
    study.write_text(study.read_text().replace('"toy"', '"matmul"'))
    bench.search("--trials", 2)
    run_examples(bench, "reports.md")
    assert Page(bench.source / "report.html").all("h2")[0] == "Conclusion"
    assert Page(bench.source / "report.md").all("h2")[0] == "结论"
    assert (bench.source / "reports/matmul_optim_report.md").exists()
