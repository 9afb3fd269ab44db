"""`tuner advise` on profiles, stored studies, source folders, and a team's own rules."""

import re

import pytest
from workbench import ROOT, step

KERNEL = """\
class Kernel {
  __aicore__ inline void Process() {
    PipeBarrier<PIPE_ALL>();  // PipeBarrier<PIPE_ALL>();
    printf("PipeBarrier<PIPE_ALL>()");
    for (int i = 0; i < n; ++i) DataCopy(a, xGm[i * 2048], 2048);
  }
  GlobalTensor<float> xGm;
  LocalTensor<float> a;
  TPipe pipe;
};
"""
TRITON = """\
import triton
import triton.language as tl

@triton.jit
def kernel(X, BLOCK: tl.constexpr):
    '''tl.debug_barrier()'''
    tl.debug_barrier()  # tl.debug_barrier()
    tl.store(X + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0)

kernel[(40,)](x, BLOCK=64)
"""


@pytest.fixture
def opprof(shared):
    return shared / "ascend/samples/opprof"


@pytest.fixture
def swimlane(shared):
    return shared / "ascend/pypto-samples/mla-prolog"


def found(advice):
    return [finding["rule"] for finding in advice["findings"]]


def statuses(part):
    return {rule["rule"]: rule["status"] for rule in part["rules"]}


def test_cube_spmm_is_bound_by_loading_and_unbalanced(bench, opprof):
    advice = bench.json("advise", opprof / "cube-spmm")
    assert found(advice) == ["load-bound", "unbalanced", "scalar-bound", "fixpipe"]
    assert "98.3%" in advice["findings"][0]["evidence"]
    assert statuses(advice["measurements"][0])["l2-misses"] == "unmeasured"
    text = bench.run("advise", opprof / "cube-spmm").stdout
    assert "Cube cores are bound by loading" in text
    assert "Cube cores are unbalanced" in text
    assert "l2-misses: msprof op --aic-metrics=L2Cache" in text


def test_the_vector_sample_is_vector_bound(bench, opprof):
    [finding] = bench.json("advise", opprof / "vector-cann852")["findings"]
    assert finding["title"] == "The kernel is vector bound"


def test_mla_prolog_is_cube_bound_and_its_longest_task_is_named(bench, swimlane):
    advice = bench.json("advise", swimlane)
    assert found(advice) == ["busiest-cores", "I5", "task-balance"]
    assert advice["findings"][0]["title"] == "The kernel is cube bound"
    assert "0-0-3--1-3() on AIC_14 (1183.5 us)" in advice["findings"][1]["evidence"]


def test_the_idle_side_of_a_mix_kernel_is_not_judged(bench, opprof):
    matmul = bench.json("advise", opprof / "mix-matmul-cann852")
    assert [one["title"] for one in matmul["findings"]] == ["Cube cores are bound by loading"]
    gemv = bench.json("advise", opprof / "mix-gemv-2025")
    assert found(gemv)[:2] == ["unbalanced", "load-bound"]
    assert all(one["title"].startswith("Vector cores") for one in gemv["findings"])


def write_profile(bench, kind, duration_us, **columns):
    side = "aic" if kind == "cube" else "aiv"
    bench.write(
        "prof/OpBasicInfo.csv",
        f"Op Name,Op Type,Task Duration(us),Block Dim,\nk,{kind},{duration_us},1,\n",
    )
    cells = {"time(us)": 100, "scalar_ratio": 0.1, "mte2_ratio": 0.4, **columns}
    heading = ",".join(name if name.startswith("GM") else f"{side}_{name}" for name in cells)
    bench.write(
        "prof/PipeUtilization.csv",
        f"block_id,sub_block_id,{heading},\n0,{kind}0,{','.join(map(str, cells.values()))},\n",
    )


@pytest.mark.parametrize(
    ("rule", "kind", "column", "problem", "near_miss"),
    [
        ("load-bound", "vector", "mte2_ratio", 0.51, 0.5),
        ("cube-bound", "cube", "cube_ratio", 0.41, 0.39),
        ("vector-bound", "vector", "vec_ratio", 0.51, 0.5),
        ("scalar-bound", "cube", "scalar_ratio", 0.31, 0.3),
        ("fixpipe", "cube", "fixpipe_ratio", 0.16, 0.15),
        ("icache-misses", "vector", "icache_miss_rate", 0.16, 0.15),
        ("bank-conflicts", "vector", "vec_total_cflt_ratio", 0.16, 0.15),
        ("l2-misses", "cube", "total_hit_rate(%)", 49, 50),
        ("low-bandwidth", "vector", "GM_to_UB_bw_usage_rate(%)", 29, 30),
        ("launch-overhead", "vector", "time(us)", 69, 71),
    ],
)
def test_each_threshold(bench, rule, kind, column, problem, near_miss):
    for value, status in ((problem, "found"), (near_miss, "clear")):
        write_profile(bench, kind, 100, **{column: value})
        assert statuses(bench.json("advise", "prof")["measurements"][0])[rule] == status


def mix_kernel_gains(bench, cube, vector):
    bench.write("prof/OpBasicInfo.csv", "Op Name,Task Duration(us),Mix Block Dim\nk,200,2\n")
    cells = {
        f"{side}_{name}": value
        for side, columns in (("aic", cube), ("aiv", vector))
        for name, value in {"time(us)": 200, **columns}.items()
    }
    table = f"{','.join(cells)}\n{','.join(map(str, cells.values()))}\n"
    bench.write("prof/PipeUtilization.csv", table)
    findings = bench.json("advise", "prof", "--all")["findings"]
    return {one["rule"]: round(one["gain_percent"]) for one in findings}


def test_a_core_that_waits_is_not_scalar_bound(bench):
    busy = {"vec_ratio": 0.8, "scalar_ratio": 0.2}
    waiting = {"cube_ratio": 0.02, "scalar_ratio": 0.95}
    issues = {"scalar_single_time(us)": 8, "scalar_dual_time(us)": 4}
    for cube in (waiting, waiting | issues):
        assert mix_kernel_gains(bench, cube, busy) == {"vector-bound": 30}
    loading = {"mte2_ratio": 0.7, "scalar_ratio": 0.1}
    assert list(mix_kernel_gains(bench, loading, {"scalar_ratio": 0.9})) == ["load-bound"]
    # Real scalar work is found. Each kind can gain only what the other leaves.
    working = waiting | {"scalar_single_time(us)": 150, "scalar_dual_time(us)": 30}
    assert mix_kernel_gains(bench, working, busy) == {"scalar-bound": 20, "vector-bound": 10}


def write_bubble_log(bench, tasks, wait, schedule):
    bench.write(
        "lanes/bubble_analysis.log",
        f"[AIC_1] Execute task num:{tasks}\n  Core Total Work Time: 10000\n"
        f"  Total Wait Time: {wait}\n  Wait Schedule Time: {schedule}\n"
        f"  Wait Predecessor Time: {wait - schedule}\n",
    )


def test_a_swimlane_decides_the_rules_of_the_checklist_that_need_one(bench):
    bench.write("k.py", "import pypto\n@pypto.frontend.jit\ndef kernel(x):\n    pass\n")
    for figures, status in (((1001, 3100, 800), "found"), ((1000, 2900, 700), "clear")):
        write_bubble_log(bench, *figures)
        results = statuses(bench.json("advise", "k.py", "lanes")["checklists"][0])
        assert [results[rule] for rule in ("P0b", "M1", "M2", "I5")] == [status] * 3 + ["by_hand"]


def test_only_the_top_five_are_shown_unless_all_are_asked_for(bench):
    ratios = {f"{pipe}_ratio": 0.6 for pipe in ("cube", "scalar", "mte2", "fixpipe")}
    write_profile(bench, "cube", 400, icache_miss_rate=0.2, **ratios)
    gains = [one["gain_percent"] for one in bench.json("advise", "prof", "--all")["findings"]]
    assert len(gains) == 6
    assert gains == sorted(gains, reverse=True)
    assert len(found(bench.json("advise", "prof"))) == 5
    assert "1 smaller bottleneck is left out" in bench.run("advise", "prof").stdout


def test_a_profile_of_several_kernels_needs_one_named(bench, shared):
    table = shared / "ascend/samples/torch-profiler/level1-training/ASCEND_PROFILER_OUTPUT"
    table /= "kernel_details.csv"
    assert "--kernel" in bench.run("advise", table, status=2).stderr
    assert "load-bound" in found(bench.json("advise", table, "--kernel", "trans_TransData_0"))


@pytest.mark.parametrize(
    ("more", "measure", "beyond"),
    [
        ("", "echo time_us=$((100 - 10 * x))", "Add 5 to the values of x"),
        ('constraints: "x <= 4"', "echo time_us=$((100 - 10 * x))", None),
        ("", "echo time_us=$((10 + (x - 3) * (x - 3)))", None),
        ("", "echo time_us=$((10 * x))", None),
    ],
)
def test_a_winner_at_the_edge_of_its_range(bench, more, measure, beyond):
    bench.study(more, space='parameters { name: "x" range { min: 1 max: 4 } }', measure=measure)
    bench.search()
    findings = bench.json("advise", "toy")["findings"]
    assert [one["test"].partition(" and")[0] for one in findings] == ([beyond] if beyond else [])


def test_blocks_per_core_for_each_case(bench):
    bench.study(
        'hardware: "cube_cores=20"\nderived { name: "blocks" expression: "m // tile_m" }\n'
        'cases { name: "ragged" values: "m=3072" }\ncases { values: "m=2560" }',
        space='parameters { name: "tile_m" ints: [128] }',
        baseline="tile_m=128",
        measure="echo time_us=5",
    )
    bench.search()
    advice = bench.json("advise", "toy")
    [finding] = advice["findings"]
    assert finding["evidence"].startswith("24 blocks on 20 cores are 1.2 per core")
    assert finding["test"] == "Vary the study's tile_m."
    assert "m=3072" in finding["measurement"]
    assert len(advice["measurements"]) == 2
    assert found(bench.json("advise", "toy", "--case", "m=2560")) == []
    assert found(bench.json("advise", "toy", "--case", "ragged")) == ["blocks-per-core"]
    bench.run("advise", "toy", "--case", "m=1", status=2)


def test_a_stored_swimlane_source_and_a_profile_together(bench, swimlane, opprof):
    bench.study(
        step("measure", f"cp {swimlane}/* $TUNER_OUTPUT", 'reader { format: "swimlane" }'),
        space='parameters { name: "cube1_n1" ints: [64] } parameters { name: "tile_k" ints: [8] }',
        baseline="cube1_n1=64 tile_k=8",
        measure=None,
    )
    bench.run("try", "config.pb")
    bench.write("kernels/k.asc", KERNEL)
    advice = bench.json("advise", "kernels", opprof / "cube-spmm", "toy")
    findings = {one["rule"]: one for one in advice["findings"]}
    assert "0-0-3--1-3()" in findings["I5"]["evidence"]
    assert findings["I5"]["test"] == "Vary the study's cube1_n1."
    assert findings["load-bound"]["parameters"] == ["tile_k"]
    assert findings["A2.1"]["parameters"] == ["tile_k"]
    assert findings["A3.1"]["places"] == [
        {"file": "kernels/k.asc", "line": 9, "code": "TPipe pipe;"}
    ]


def test_a_study_with_no_successful_trial_and_an_imported_one(bench):
    bench.study(check="false")
    bench.run("try", "config.pb", status=1)
    assert "no trial succeeded" in bench.run("advise", "toy", status=1).stdout
    bench.write("old.csv", "tile,time_us\n16,9\n32,7\n64,5\n")
    bench.run("import", "old.csv", "--name", "old", "--device", "Ascend910B3")
    [winner] = bench.json("advise", "old")["measurements"]
    assert (winner["config"], winner["time_us"], winner["has_metrics"]) == ("tile=64", 5, False)


def test_chinese(bench, opprof):
    bench.write("k.asc", KERNEL)
    text = bench.run("advise", ".", opprof / "cube-spmm", "--lang", "zh").stdout
    for words in ("Cube 核受数据搬入限制", "负载不均衡", "TPipe 是算子类的成员", "人工检查"):
        assert words in text
    assert "?" not in text
    for path in (ROOT / "resources/advice").glob("*.pb"):
        rules = path.read_text()
        assert len(re.findall(r'\ben: "', rules)) == len(re.findall(r'\bzh: "', rules)), path


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("found", 1),
        ("by-hand", 1),
        ("unparsed", 0),
        ("a3.1", 1),
        ("N5,A4.1", 0),
        ("20%", 1),
        ("21%", 0),
        ("A31", 2),
    ],
)
def test_fail_on(bench, condition, status):
    bench.write("k.asc", KERNEL)
    bench.run("advise", ".", "--fail-on", condition, status=status)


def test_a_file_that_cannot_be_parsed_is_named_and_nothing_is_called_clear(bench):
    bench.write("good.py", TRITON)
    bench.write("good.asc", KERNEL)
    bench.write("script.py", "print 'old'\n")
    before = bench.json("advise", ".")
    assert [problem.partition(": ")[0] for problem in before["unparsed"]] == ["script.py:1"]
    assert all("clear" in statuses(one).values() for one in before["checklists"])
    bench.write("bad.py", "import triton\ndef broken(:\n")
    bench.write("bad.asc", "\n__aicore__ inline void Cut() {\n  if (x) {\n")
    bench.write("open.asc", "__aicore__ inline void Open() { Add(a, b; }")
    bench.write("wide.h", KERNEL.encode("utf-16"))
    after = bench.json("advise", ".")
    assert [problem.partition(": ")[0] for problem in after["unparsed"]] == [
        *("bad.asc:2", "bad.py:2", "open.asc:1", "script.py:1", "wide.h")
    ]
    assert found(after) == found(before)
    assert not any("clear" in statuses(one).values() for one in after["checklists"])
    assert "bad.py:2: cannot be parsed" in bench.run("advise", ".").stdout
    bench.run("advise", ".", "--fail-on", "unparsed", status=1)


def test_files_as_windows_saves_them_read_alike(bench):
    files = {"k.py": TRITON, "k.asc": KERNEL, "rules.pb": 'rules { id: "N3" off: true }\n'}
    results = []
    for start, line_end in (("", "\n"), ("\ufeff", "\r\n")):
        for name, text in files.items():
            bench.write(name, start + text.replace("\n", line_end))
        results.append(bench.json("advise", ".", "--rules", "rules.pb"))
    assert results[0] == results[1]
    assert found(results[0])


def test_build_trees_and_links_out_of_the_folder_do_no_harm(bench):
    bench.write("k.asc", KERNEL)
    bench.write("out/CMakeCache.txt", "")
    bench.write("out/copy.asc", KERNEL)
    bench.write("third/include/catlass/catlass.hpp", KERNEL)
    (bench.source / "notes").symlink_to(bench.notes)
    for folder in (".", "./", "../source/"):
        [checklist] = bench.json("advise", folder)["checklists"]
        assert [path.rpartition("/")[2] for path in checklist["files"]] == ["k.asc"]


def test_users_text_stays_text(bench):
    bench.write("${1 + 1}\x1b[2J.asc", KERNEL.replace("TPipe pipe;", "TPipe pipe; // ${2}\x1b[2J"))
    text = bench.run("advise", ".").stdout
    assert "${1 + 1}" in text
    assert "${2}" in text
    assert "\x1b" not in text


def test_the_rules_in_the_manual(bench, opprof):
    page = (ROOT / "docs/advice-rules.md").read_text()
    [rules] = re.findall(r"^```textproto\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    bench.write("team.pb", rules)
    bench.write("k.asc", KERNEL)
    advice = bench.json("advise", ".", opprof / "cube-spmm", "--rules", "team.pb")
    findings = {one["rule"]: one for one in advice["findings"]}
    assert [place["line"] for place in findings["full-barrier"]["places"]] == [3]
    assert "scalar-bound" not in findings
    assert "A2.1" not in findings
    assert "N3" not in statuses(advice["checklists"][0])
    assert statuses(advice["measurements"][0])["slow-clock"] == "clear"


def test_a_teams_pattern_skips_pythons_comments_and_strings(bench):
    bench.write("k.py", TRITON)
    bench.write(
        "team.pb",
        'rules { id: "own" checklist: TRITON pattern: "debug_barrier"'
        ' title { en: "A barrier" } advice { en: "Remove it." } }',
    )
    advice = bench.json("advise", ".", "--rules", "team.pb", "--lang", "zh")
    own = advice["checklists"][0]["rules"][-1]
    assert (own["title"], [place["line"] for place in own["places"]]) == ("A barrier", [7])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('\nrules { id: "T1" colour: 1 }', 'team.pb:2: Message type "tuner.advice.Rule" has no'),
        ('\n\nrules { id: "T99" off: true }', "team.pb:3: rule 'T99': there is no such rule"),
        ('rules { id: "fixpipe" limits: "mots=1" }', "no limit 'mots'"),
        ('rules { id: "fixpipe" limits: "most=high" }', "must be a number"),
        ('rules { id: "fixpipe" when: "1 +" }', "rule 'fixpipe': when: "),
        ('rules { id: "N5" pattern: "(" }', "rule 'N5': pattern: "),
        ('rules { id: "N5" title { zh: "${(}" } }', "rule 'N5': ${(}"),
    ],
)
def test_bad_rules_are_refused_with_their_place(bench, rules, message):
    bench.write("team.pb", rules)
    assert message in bench.run("advise", ".", "--rules", "team.pb", status=2).stderr


def test_inputs_that_are_missing_or_hold_nothing(bench):
    assert "name a source" in bench.run("advise", status=2).stderr
    assert "no file or folder" in bench.run("advise", "src/kernels", status=2).stderr
    assert "'kernels' is no file or folder" in bench.run("advise", "kernels", status=2).stderr
    assert "no Triton, PyPTO or Ascend C kernel" in bench.run("advise", ".", status=1).stdout
    bench.write("prof/OpBasicInfo.csv", "")
    assert "OpBasicInfo.csv" in bench.run("advise", "prof", status=2).stderr
    assert not (bench.source / "tuner.db").exists()
