"""`tuner report`, and the files that teams hand in."""

import difflib
import json
import re
import shlex

import pytest
from pages import Page, report
from workbench import BOWL, ROOT, quoted, step

EDIT = 'edits { file: "kernel.sh" pattern: "tile=1" replacement: "tile=${x}" }\n'
KERNEL = "load=16\n#\n#\n#\n#\ntile=1\necho time_us=$((load + 10 + (tile - 5) * (tile - 5)))\n"
RUNS_KERNEL = {"check": "bash kernel.sh", "measure": "bash kernel.sh"}
SHAPES = (
    'cases { values: "m=16 n=32 dtype=fp16" } cases { values: "m=64 n=32 dtype=bf16" }\n'
    'cases { name: "tiny" values: "m=1 n=32 dtype=fp16" regression_only: true }\n'
    + step("reference", "echo time_us=20")
)
# The winner of the large shapes is the worst choice for the tiny one.
BY_SHAPE = "echo time_us=$((m > 1 ? m / 2 + (x - 5) * (x - 5) : 10 + x))"


def team_files(bench, *arguments):
    bench.run("report", "toy", "--team-files", "out", *arguments)
    return {path.name: Page(path) for path in (bench.source / "out").iterdir()}


def test_every_case_is_reported_against_the_reference_and_the_baseline(bench):
    bench.study(SHAPES + step("toolchain", "echo cc 9.1"), measure=BY_SHAPE)
    bench.search("--trials", 5)
    for extension in ("md", "html"):
        page = report(bench, extension=extension)
        assert page.all("h2")[0] == "Conclusion"
        conclusion = page.all("p")[0]
        assert "2 of 2 tuned cases, with a geometric mean speed-up of 2.12x." in conclusion
        assert "regress: 1" in conclusion and "left out of the means" in page.all("li")[0]
        assert page.rows("Note") == [("",), ("",), ("for regression alone",)]
        setup = dict(page.rows("Item", "Value"))
        assert (setup["Toolchain"], setup["Timing method"]) == ("cc 9.1", "time_us lines")
        assert setup["To repeat it"].startswith("tuner search config.pb --strategy exhaustive")
        assert page.rows("ratio", "Case", "Shape", "DType", "custom us", "reference us") == [
            ("2.500", "0", "m=16 n=32", "fp16", "8.000", "20.000"),
            ("0.625", "1", "m=64 n=32", "bf16", "32.000", "20.000"),
            ("1.333", "tiny", "m=1 n=32", "fp16", "15.000", "20.000"),
        ]
        assert page.rows("Mean ratio", "DType", "Cases", "Custom faster", "Reference faster") == [
            ("1.562", "All", "2", "1", "1"),
            ("0.625", "bf16", "1", "0", "1"),
            ("2.500", "fp16", "1", "1", "0"),
        ]
        assert page.rows("Before us", "After us", "Change", "Verdict") == [
            ("24.000", "8.000", "-66.7%", "faster"),
            ("48.000", "32.000", "-33.3%", "faster"),
            ("11.000", "15.000", "+36.4%", "REGRESSION; for regression alone; x: 1 → 5"),
        ]

    page = report(bench, "--lang", "zh", "--case", "m=64")
    assert page.rows("加速比", "自定义算子(us)", "标杆(us)")[0] == ("2.500", "8.000", "20.000")
    assert len(page.tables("优化前(us)")[0]) == 3 and "性能回退" in page.text
    [rounds] = page.tables("轮次")
    assert list(rounds[0])[:5] == ["轮次", "优化内容", "执行时间(us)", "提升比例", "精度结果"]


def test_a_round_is_a_new_best_with_the_trials_between_counted(bench):
    bench.study(
        measure="t=(0 50 60 70 40 1 45 20 30); echo time_us=${t[x]}",
        check="[ $x != 5 ] || { echo 'off by 3'; false; }",
    )
    bench.search()
    page = report(bench)
    assert page.rows("Step", "What changed", "Time us", "Gain", "Trials between") == [
        ("0", "baseline", "50.000", "—", "0"),
        ("1", "x: 1 → 4", "40.000", "+20.0%", "2"),
        ("2", "x: 4 → 7", "20.000", "+50.0%", "2"),
        ("Confirmed", "against the baseline: x: 1 → 7", "20.000", "+60.0%", "1"),
    ]
    [(command, outcome)] = page.rows("To see more", "Outcome")
    assert outcome == "wrong_result" and "off by 3" in bench.run(*command.split()[1:]).stdout


def test_a_leader_that_fails_later_is_rolled_back(bench):
    bench.study(check="echo >>$NOTES/$x; [ $x != 5 ] || [ $(wc -l <$NOTES/5) = 1 ]")
    bench.search()
    rounds = report(bench).rows("What changed", "Precision", "Decision")
    assert rounds[4] == ("x: 4 → 5", "FAILED", "rolled back")
    assert rounds[-1] == ("against the baseline: x: 1 → 4", "passed", "kept")


def test_coordinate_steps_patches_and_the_shipped_code(bench):
    bench.write("kernel.sh", KERNEL + "# profiling off\n")
    lines = (text.splitlines(True) for text in (KERNEL, KERNEL.replace("load=16", "load=6")))
    bench.write("load.patch", "".join(difflib.unified_diff(*lines, "a/kernel.sh", "b/kernel.sh")))
    bench.study(
        EDIT + 'edits { file: "kernel.sh" pattern: "off" replacement: "on" tuning_only: true }',
        space='parameters { name: "fast" patch { file: "load.patch" description: "load once" } }\n'
        'parameters { name: "x" ints: [1, 4, 16] }',
        baseline="fast=false x=1",
        **RUNS_KERNEL,
    )
    bench.search(strategy="coordinate")
    (bench.source / "kernel.sh").unlink()
    page = report(bench)
    assert page.rows("What changed", "Time us", "Gain", "Decision")[:4] == [
        ("baseline", "42.000", "—", "kept"),
        ("fast: false → true (load once)", "32.000", "+23.8%", "kept"),
        ("x: 1 → 4", "17.000", "+46.9%", "kept"),
        ("x: 4 → 16", "137.000", "-705.9%", "rolled back"),
    ]
    changes = re.findall(r"^[-+]\w.*|^[-+]# .*", page.all("pre")[0], re.MULTILINE)
    assert changes == ["-load=16", "+load=6", "-tile=1", "+tile=4"]


def test_pipes_and_bottlenecks_before_and_after(bench, shared):
    samples = shared / "ascend/samples/opprof"
    copy = f"cp -r {samples}/$([ $x = 1 ] && echo mix-gemv-2025 || echo cube-spmm)/* $TUNER_OUTPUT"
    bench.study(step("measure", copy, 'reader { format: "msprof_op" }'), measure=None)
    bench.search("--trials", 2)
    page = report(bench, extension="html")
    metrics = {name: rest for name, *rest in page.rows("Metric", "Group", "Before", "After")}
    assert metrics["aic_mte2_ratio"][::2] == ["Pipe ratios", "0.9834"]
    assert metrics["aiv_total_hit_rate(%)"] == ["L2 hit rate", "84.26", "—"]
    assert metrics["aiv_ub_read_bw_vector(GB/s)"][0] == "UB bandwidth"
    assert "Pipe ratios before and after" in page.all("figcaption")
    after = [row["Bottleneck"] for row in page.tables("Bottleneck")[-1]]
    assert len(after) <= 5 and any("bound by loading" in title for title in after)
    assert "--aic-metrics=L2Cache" in page.text


@pytest.mark.parametrize("seed", [1, 2])
def test_importance_is_right_although_bayesian_crowds_its_trials(bench, seed):
    space = "".join(
        f'parameters {{ name: "{name}" range {{ min: 1 max: 8 }} }}\n'
        for name in ("idle", "minor", "major", "middle")
    )
    time = "(100 + 40 * (major - 6) ** 2) * (20 + 2 * middle) * (40 - minor)"
    noise = "(1000 + (idle * 7919 + minor * 613 + major * 101 + middle * 37) ** 2 % 21)"
    bench.study(
        space=space,
        baseline="idle=1 minor=1 major=1 middle=8",
        measure=f"echo time_us=$(({time} * {noise} / 100000))",
    )
    bench.search("--trials", 50, "--seed", seed, strategy="bayesian")
    page = report(bench, extension="html")
    ranking = [name for _, name in page.rows("Importance", "Parameter")]
    assert (ranking[0], ranking[-1]) == ("major", "idle")
    assert "matters most is major" in page.all("p")[0]


def test_times_that_are_only_noise_name_no_parameter(bench):
    space = 'parameters { name: "x" range { min: 1 max: 99 } } parameters { name: "y" ints: [1,2] }'
    noise = 'echo time_us=$((100 + $(cksum <<<"$x $y" | cut -c 3-4 | sed s/^0//)))'
    bench.study(space=space, baseline="x=1 y=1", measure=noise)
    bench.search("--trials", 30, strategy="random")
    page = report(bench)
    assert "too little to trust" in page.text and "matters most" not in page.all("p")[0]


@pytest.mark.parametrize(
    ("study", "command", "status", "conclusion", "verdict"),
    [
        ({"check": "false"}, "search", 2, "No trial of toy", "no trial succeeded"),
        ({"check": "false", "baseline": ""}, "search", 1, "No trial of toy", "no trial succeeded"),
        ({}, "try", 0, "only the baseline", "baseline kept; not confirmed"),
        ({"baseline": ""}, "search", 0, "no gain is claimed", "no baseline"),
        ({"baseline": "x=5"}, "search", 0, "nothing beat the baseline", "baseline kept"),
        (
            {"more": "check { skip: true }", "check": None},
            *("search", 0, "from 26.00 us to 10.00 us", "faster; unverified"),
        ),
    ],
)
def test_little_data_still_gets_a_truthful_report(
    bench, study, command, status, conclusion, verdict
):
    bench.study(**study)
    bench.run(command, "config.pb", status=status)
    for page in (report(bench), report(bench, extension="html")):
        assert conclusion in page.all("p")[0]
        assert page.rows("Verdict", "reference us") == [(verdict, "—")]
        assert "give the study a reference command and run tuner search config.pb" in page.text
        assert not re.search(r"\b(nan|inf)\b|\{\w+\}", page.text)
    assert len(team_files(bench, "--lang", "zh")) == 9


def test_a_case_that_was_not_measured_has_the_command_that_measures_it(bench):
    bench.study('cases { values: "m=1" } cases { values: "m=2 kind=\'a b\'" }')
    bench.search("--case", "m=1", "--trials", 2)
    page = report(bench)
    assert page.rows("After us", "Verdict")[1] == ("—", "not measured")
    [command] = re.findall(r"was not measured. To measure it: (.*)", page.text)
    bench.run(*shlex.split(command)[1:])
    assert report(bench).rows("After us", "Verdict")[1] == ("19.000", "faster")


def test_a_result_of_an_older_revision_is_called_stale(bench):
    cases = 'cases { values: "m=1" } cases { values: "m=2" }'
    bench.study(cases)
    bench.search("--trials", 2)
    bench.write("new.h", "")
    bench.search("--trials", 2, "--case", "m=2")
    assert report(bench).rows("Verdict") == [("faster; stale",), ("faster",)]


def test_users_text_stays_text(bench):
    hostile = "</script><img src=x> | *a* _b_ `c` [d](e) &amp; ~~f~~ \\ {name} {{body}} $g$ 核"
    bench.write("kernel.sh", KERNEL + "# ```\n# </pre><img src=x>\n")
    bench.study(
        EDIT
        + f'cases {{ name: {quoted("# " + hostile)} values: "dtype=<b>|" }}'
        + 'cases { values: "m=1" }'
        + f"variables {{ key: 'SAY' value: {quoted(hostile)} }}"
        + step("toolchain", 'echo "$SAY"'),
        space=f'parameters {{ name: "x" ints: [1, 2, 3, 4, 5] }}\n'
        f'parameters {{ name: "mode" strings: ["a", {quoted(hostile)}] }}',
        baseline="x=1 mode=a",
        check="bash kernel.sh # `a` | <img src=x>",
        measure='bash kernel.sh | sed "s/$/.${#mode}/" # ``` | <img src=x>',
    )
    bench.search()
    bench.run("try", "config.pb", "x=2", "--label", hostile + "\n# line")
    files = team_files(bench)
    html = report(bench, extension="html")
    for page in (report(bench), html, *files.values()):
        assert not {"img", "b", "em"} & set(page.tags) and len(page.all("h1")) == 1
        assert page.tags.count("script") == (page is html)
        assert all(link.startswith("#s") or link in files for link in page.links)
    for page in (report(bench), html):
        assert page.rows("Verdict", "Case", "DType")[0][1:] == ("# " + hostile, "<b>|")
        setup = dict(page.rows("Item", "Value"))
        assert setup["Toolchain"] == hostile and setup["Measured by"].endswith("``` | <img src=x>")
        assert "# ```\n # </pre><img src=x>" in page.all("pre")[0]
    rows = files["TILING_EXPLORATION_b.md"].rows("Label", "mode")
    assert rows[-1][0] == hostile + "\\n# line" and ("search", hostile) in rows


def test_the_team_files_span_revisions_and_leave_the_revision_alone(bench):
    bench.write("kernel.sh", KERNEL)
    bench.study(
        EDIT + 'cases { values: "m=16 n=32 dtype=fp16" }' + step("reference", "echo time_us=13"),
        space='parameters { name: "x" ints: [1, 2, 4] } parameters { name: "y" ints: [1, 2] }',
        baseline="x=1 y=1",
        check="bash kernel.sh && [ $y = 1 ]",
        measure="bash kernel.sh",
    )
    bench.search()
    bench.write("kernel.sh", KERNEL.replace("load=16", "load=37"))
    bench.run("try", "config.pb", "--label", "no prefetch")
    revision = bench.json("space", "config.pb")["revision"]
    files = team_files(bench)
    assert sorted(files) == [
        *("TILING_EXPLORATION_16x32_fp16.md", "TILING_SEARCH.md", "TUNING_NOTES.md"),
        *("toy_baseline_report.md", "toy_optim_report.md", "toy_performance_report.md"),
        *(f"toy_performance_report_{form}.md" for form in ("MERGED", "POST", "PRE")),
    ]
    for name, page in files.items():
        if name != "TUNING_NOTES.md":
            assert "is generated" in page.all("p")[0] and page.links[0] == "TUNING_NOTES.md"
    assert files["toy_performance_report_PRE.md"].rows("custom us", "ratio") == [
        ("42.000", "0.310")
    ]
    assert files["toy_performance_report_POST.md"].rows("custom us") == [("27.000",)]
    assert files["toy_performance_report_MERGED.md"].rows("Change") == [("-35.7%",)]
    assert "+tile=4" in files["toy_optim_report.md"].text
    assert "27.000" not in files["toy_baseline_report.md"].text

    columns = ("Label", "x", "custom us", "reference us", "Change against the default", "Verdict")
    rows = files["TILING_EXPLORATION_16x32_fp16.md"].rows(*columns)
    assert len(rows) == len(bench.trials()) - len(bench.trials("--purpose", "reference"))
    assert rows[0] == ("search", "1", "42.000", "13.000", "0.0%", "default")
    assert ("search", "4", "27.000", "13.000", "-35.7%", "best") in rows
    assert rows[-1][:5] == ("no prefetch", "1", "63.000", "13.000", "+50.0%")
    assert rows[-1][5].startswith("slower; against revision")
    summary = files["TILING_SEARCH.md"]
    assert "TILING_EXPLORATION_16x32_fp16.md" in summary.links
    dead, leads = summary.text.partition("Known not to work")[2].split("Still worth trying")
    assert "y=2 (3)" in dead and "no prefetch +50.0%" in dead
    assert re.search(r"\bx\b.*\b8\b", leads)

    notes = bench.write("out/TUNING_NOTES.md", "mine")
    bench.run("report", "toy", "--team-files", "out", "--output", "report.html")
    bench.run("report", "toy", "--team-files", ".", "--output", "docs/Report.MD")
    saved = bench.write("saved.md", "\ufeff" + bench.run("report", "toy").stdout)
    assert notes.read_text() == "mine"
    assert bench.json("space", "config.pb")["revision"] == revision
    saved.write_text("# A page of the user's\n")
    assert bench.json("space", "config.pb")["revision"] != revision


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("host_ascend_pt/ASCEND_PROFILER_OUTPUT", "toy_torch_npu_profiler_report"),
        ("PROF_1/mindstudio_profiler_output", "toy_performance_report"),
    ],
)
def test_a_name_says_torch_npu_only_if_that_did_the_timing(bench, folder, name):
    inputs = [{"name": "a", "type": "tensor", "dtype": "float16", "shape": [2, 197]}]
    other = [*inputs, {"name": "eps", "type": "attr", "value": 1}]
    bench.write(
        "cases.jsonl", "".join(json.dumps({"inputs": one}) + "\n" for one in (inputs, other))
    )
    table = "OP Type,Count,Total Time(us)\\nadd,5,50\\n"
    write = f"cd $TUNER_OUTPUT; mkdir -p {folder}; printf '{table}' >{folder}/op_statistic.csv"
    measure = step("measure", write, 'reader { format: "op_statistic" }')
    bench.study(measure + 'cases_file: "cases.jsonl"', measure=None)
    bench.run("try", "config.pb")
    files = team_files(bench)
    assert {f"{name}{form}.md" for form in ("", "_PRE", "_POST", "_MERGED")} <= set(files)
    assert sum(file.startswith("TILING_EXPLORATION_2x197_float16") for file in files) == 2
    page = files[f"{name}.md"]
    assert page.rows("Shape", "Case", "DType")[0] == ("[2,197]", "case_000", "float16")
    setup = dict(page.rows("Item", "Value"))
    assert setup["Cases file"] == "cases.jsonl" and "5 active steps" in setup["Schedule"]


def test_a_server_gives_the_same_report(bench):
    bench.write("kernel.sh", KERNEL)
    bench.study(EDIT, **RUNS_KERNEL)
    server = bench.start_server()
    bench.search("--trials", 2, *server.flags)
    served = bench.run("report", "toy", *server.flags).stdout
    assert "+tile=2" in served
    assert served == bench.run("report", "toy", "--db", bench.folder / "served").stdout


def test_bad_input_is_refused_and_nothing_of_the_users_is_lost(bench):
    bench.study(measure=BOWL)
    bench.run("try", "config.pb")
    by_hand = bench.write("out/TILING_SEARCH.md", "years of notes")
    for arguments, cause in (
        (["tyo"], "no study 'tyo'"),
        (["toy", "--output", "report.pdf"], ".md or .html"),
        (["toy", "--output", "TUNING_NOTES.md"], "never overwritten"),
        (["toy", "--lang", "fr"], "--lang"),
        (["toy", "--device", "H100"], "no trials on 'H100'"),
        (["toy", "--case", "m=3"], "no case 'm=3'"),
        (["toy", "--team-files", "out"], "TILING_SEARCH.md was not written by tuner"),
    ):
        assert cause in bench.run("report", *arguments, status=2).stderr
    assert list(by_hand.parent.iterdir()) == [by_hand] and by_hand.read_text() == "years of notes"


def test_every_text_is_used_and_is_in_both_languages():
    texts = json.loads((ROOT / "resources/report/texts.json").read_text())
    code = "".join(path.read_text() for path in (ROOT / "tuner/report").glob("*.cc"))
    assert [key for key in texts if f'"{key}"' not in code] == []
    named = re.findall(r'say_?\(\s*"(\w+)"', code) + re.findall(r'"(column_\w+)"', code)
    assert set(named) <= set(texts)
    for key, forms in texts.items():
        english, chinese = (set(re.findall(r"\{\w+\}", forms[name])) for name in ("en", "zh"))
        assert english == chinese, key


def test_imported_results_are_reported_as_such(bench):
    rows = "".join(f"{x},{y},{10 * x + y}\n" for x in (1, 2, 3, 4) for y in (1, 2, 3))
    bench.write("sheet.csv", "x,y,time_us\n" + rows)
    bench.run("import", "sheet.csv", "--name", "toy", "--case", "m=9")
    page = report(bench, extension="html")
    assert page.rows("After us", "Verdict") == [
        ("11.000", "no baseline; imported; not confirmed; unverified")
    ]
    assert "tuner did not measure them" in page.text and "source is not stored" in page.text
    assert len(team_files(bench)) == 9


def test_a_recheck_gives_the_figures_and_the_search_the_rounds(bench):
    slowed = "$(cat $NOTES/slow-$x 2>/dev/null || echo 0)"
    bench.study(
        step("toolchain", "cat $NOTES/compiler"),
        measure=f"echo time_us=$((10 + (x - 5) * (x - 5) + {slowed}))",
    )
    (bench.notes / "compiler").write_text("1.0")
    bench.search()
    (bench.notes / "compiler").write_text("2.0")
    (bench.notes / "slow-5").write_text("29")
    bench.run("recheck", "config.pb", status=1)
    page = report(bench, extension="html")
    assert dict(page.rows("Item", "Value"))["Toolchain"] == "2.0"
    assert page.rows("After us", "Change", "Verdict") == [
        ("26.000", "0.0%", "baseline kept"),
        ("39.000", "+50.0%", "REGRESSION; another winner, timed here; x: 1 → 5"),
    ]
    assert "timed by a recheck" in page.text
    assert ("x: 4 → 5", "10.000") in page.rows("What changed", "Time us")
    assert len(team_files(bench)) == 9
