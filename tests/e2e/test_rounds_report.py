"""Reports and advice that span the rounds."""

import json
import shutil

import pytest
from ascend_host import copy_ready, on_ascend_host, rewrite, set_case
from pages import Page, report
from test_rounds import TUNED, bowl, judge, project
from workbench import step

LABEL = "fuse | <b>both</b> `passes`"


@pytest.fixture
def judged(bench):
    project(bench, "us=218.5 error=3", step("reference", "echo time_us=21.6"))
    judge(bench, "us=1 wrong=1", "wrong", "--label", "skip the tail")
    judge(bench, "us=10.8 error=2", "keep", "--label", LABEL)
    judge(bench, "us=79722.466", "slower", "--label", "one at a time")
    return bench


@pytest.mark.parametrize("extension", ["md", "html"])
def test_a_report_runs_from_the_original_to_the_accepted_source(judged, extension):
    page = report(judged, extension=extension)
    assert "from 218.5 us to 10.80 us, a speed-up of 20.23x" in page.all("p")[0]
    assert page.rows("Before us", "After us", "Change", "reference us", "Verdict") == [
        ("218.500", "10.800", "-95.1%", "21.600", "faster")
    ]
    assert page.rows("Round", "What changed", "Time us", "Over the original", "Decision") == [
        ("0", "—", "218.500", "1.00x", "original"),
        ("1", "skip the tail", "—", "—", "rolled back: wrong result"),
        ("2", LABEL, "10.800", "20.23x", "kept"),
        ("3", "one at a time", "79722.466", "0.00x", "rolled back: slower"),
    ]
    diffs = page.all("pre")
    assert "-us=10.8 error=2" in diffs[2] and "+us=79722.466" in diffs[2]
    assert "-us=218.5 error=3" in diffs[-1] and "+us=10.8 error=2" in diffs[-1]
    assert page.rows("Metric", "Before", "After") == [("error", "3", "2")]


def test_the_team_files_span_the_rounds(judged):
    judged.run("report", "toy", "--team-files", "out")
    files = {path.name: Page(path) for path in (judged.source / "out").iterdir()}
    assert files["toy_performance_report_PRE.md"].rows("custom us") == [("218.500",)]
    assert files["toy_performance_report_POST.md"].rows("custom us") == [("10.800",)]
    assert len(files["toy_optim_report.md"].rows("Round")) == 4
    log = files["TILING_EXPLORATION_default.md"].rows("Label", "Change against the default")
    assert log[2] == (LABEL, "-95.1%") and len(log) == 4
    assert "Round 3 (one at a time), rolled back: slower" in files["TILING_SEARCH.md"].text
    assert "保留了 1 轮" in report(judged, "--lang", "zh").text


def test_a_report_is_of_one_working_copy(judged):
    shutil.copytree(judged.source, theirs := judged.folder / "theirs")
    (theirs / "config.pb.tuner-rounds").unlink()
    for kernel in ("us=5000000", "us=79722.466"):
        (theirs / "kernel.sh").write_text(kernel)
        judged.run("judge", theirs)
    assert "to 10.80 us" in report(judged).text
    assert "from 5.000 s to 79.72 ms" in report(judged, "--study", theirs).text


def test_a_tuned_round_shows_its_search_and_its_values(bench):
    project(bench, bowl(2, 100), TUNED)
    judge(bench, bowl(6, 50), "keep", "--tune", 8)
    page = report(bench)
    assert page.rows("Before us", "After us") == [("100.000", "50.000")]
    assert "+TILE=6" in page.all("pre")[-1] and "The steps of the search" in page.text
    assert "then run tuner search config.pb." in page.text


def test_catlass_kernels_stand_beside_each_other_and_the_vendors(bench):
    on_ascend_host(bench)
    for name in ("catlass-tla", "catlass"):
        study = copy_ready(bench, name, "catlass")
        set_case(study, "m=32 n=48 k=64")
        bench.run("search", "config.pb", "--trials", 1)
    page = report(bench, "--beside", "catlass-tla", name="catlass")
    assert page.rows("ratio", "reference us") == [("1.468", "18.830")]
    [row] = page.rows("Fastest", "catlass us", "catlass-tla us", "reference us")
    assert row[0].startswith("catlass") and row[1:] == ("12.830", "12.830", "18.830")
    bench.study()
    bench.search()
    refusal = bench.run("report", "catlass", "--beside", "toy", status=2).stderr
    assert "no result for the same case" in refusal


def test_advice_ranks_by_time_points_to_lines_and_skips_what_was_tried(bench, shared):
    on_ascend_host(bench)
    set_case(copy_ready(bench, "ascend-c"), "n=65536")
    first = bench.json("judge", "config.pb")
    findings = bench.json("advise", "config.pb")["findings"]
    savings = [finding["saving_us"] or 0 for finding in findings]
    assert savings == sorted(savings, reverse=True) and savings[0] > 0
    assert f"--tries {findings[0]['rule']}" in first["next"][1]
    loading = next(finding for finding in findings if finding["rule"] == "load-bound")
    assert (loading["places"][0]["file"], loading["places"][0]["code"][:8]) == (
        "add_relu.asc",
        "DataCopy",
    )

    # It takes the symptom of A1.1 out of the source, and is slower.
    rewrite(bench.source / "add_relu.asc", "<<<BLOCK_DIM", '<<<Setting("cores", 2)')
    second = bench.json("judge", "config.pb", "--tries", "LOAD-BOUND", status=1)
    assert second["tried"] == ["A1.1", "load-bound"]
    advice = bench.json("advise", "config.pb")
    assert {(one["rule"], one["round"]) for one in advice["tried"]} == {
        ("A1.1", 1),
        ("load-bound", 1),
    }
    assert not {"A1.1", "load-bound"} & {finding["rule"] for finding in advice["findings"]}
    assert "load-bound" in bench.run("judge", ".", "--tries", "load-bond", status=2).stderr


def swimlane(**tasks_us):
    lanes = [
        {"ph": "M", "name": "thread_name", "tid": at, "args": {"name": f"AIC_{at}"}}
        for at in range(len(tasks_us))
    ]
    tasks = [
        {"ph": "X", "name": f"0-0-{at}-0-{time}({label})", "tid": at, "ts": 0, "dur": time}
        for at, (label, time) in enumerate(tasks_us.items())
    ]
    return json.dumps({"traceEvents": lanes + tasks})


def test_the_longest_task_is_tied_to_its_line_and_its_earlier_self(bench):
    on_ascend_host(bench)
    copy_ready(bench, "pypto")
    for old, label in (("hidden = pypto.matmul", "up"), ("pypto.assemble", "down")):
        rewrite(bench.source / "mlp.py", old, f'pypto.set_semantic_label("{label}"); {old}')
    measure = step(
        "measure", "cp merged_swimlane.json $TUNER_OUTPUT", 'reader { format: "swimlane" }'
    )
    bench.write("config.pb", 'name: "mlp"\n' + step("check", "true") + measure)
    for lanes in (swimlane(up=900, down=800), swimlane(up=300, down=600)):
        bench.write("merged_swimlane.json", lanes)
        result = bench.json("judge", "config.pb")
    lines = (bench.source / "mlp.py").read_text().splitlines()
    line = 1 + next(at for at, text in enumerate(lines) if '"down"' in text)
    said = f"from mlp.py:{line}. In round 0 it took 800.0 us, a change of -25.0%."
    assert said in result["next"][-1] and said in bench.run("advise", "config.pb").stdout
