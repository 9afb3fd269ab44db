"""`tuner import`. The small files are made up, in each tool's format."""

import collections
import gzip
import json

import pytest
from workbench import BOWL

near = pytest.approx

SHEET = (
    "m,tile,policy,time (ms),notes\n64,16,ping,1.5,first\n64,32,pre,0.25,\n128,16,ping,12.125,\n"
)
SHEET_ROWS = [
    ({"m": 64}, {"tile": 16, "policy": "ping"}, "ok", 1500),
    ({"m": 64}, {"tile": 32, "policy": "pre"}, "ok", 250),
    ({"m": 128}, {"tile": 16, "policy": "ping"}, "ok", 12125),
]


def cache(device="Toy GPU", size=(64, 8)):
    times = {1: 2.0, 2: 0.5, 3: "CompilationFailedConfig", 4: "RuntimeFailedConfig", 5: 1e20}
    entries = {str(x): {"x": x, "time": time} for x, time in times.items()}
    entries["2"] |= {"times": [0.25, 0.75], "GB/s": 7.5, "bad": float("nan")}
    entries["2"]["timestamp"] = "2024-01-02 03:04:05.678+00:00"
    entries["6"] = {"x": 6, "time": "InvalidConfig"}
    header = {"device_name": device, "problem_size": size, "tune_params_keys": ["x"]}
    return json.dumps(header | {"tune_params": {"x": [1, 2, 3, 4, 5, 6]}, "cache": entries})


def t4(metadata=None, unit="", **changes):
    result = {
        "configuration": {"z": 1, "a": "ping"},
        "times": {"runtimes": [3, 1, 2]},
        "invalidity": "correct",
        "correctness": 1,
        "measurements": [{"name": "time", "value": 2.5, "unit": unit}],
    }
    return json.dumps({"metadata": metadata or {}, "results": [result | changes]})


def take(bench, content, *flags, name="toy", file="results"):
    return bench.json("import", bench.write(file, content), "--name", name, *flags)


def refusal(bench, content, *flags):
    file = bench.write("results", content)
    result = bench.run("import", file.name, "--name", "toy", *flags, status=2)
    assert result.stdout == ""
    return result.stderr


def trials_of(bench, name):
    lines = bench.run("trials", name, "--json", "--samples").stdout.splitlines()
    return [json.loads(line) for line in lines]


def rows(bench, name="toy"):
    return [(t["case"], t["config"], t["outcome"], t["time_us"]) for t in trials_of(bench, name)]


def test_a_kernel_tuner_cache(bench):
    report = take(bench, cache())
    assert (report["trials_added"], report["format"]) == (5, "Kernel Tuner cache")
    assert report["notes"] == ["left out 1 of the results: the file marks them as illegal"]
    trials = {trial["config"]["x"]: trial for trial in trials_of(bench, "toy")}
    outcomes = [trials[x]["outcome"] for x in range(1, 6)]
    assert outcomes == ["ok", "ok", "build_failed", "run_failed", "run_failed"]
    fast = trials[2]
    assert (fast["samples_us"], fast["metrics"]) == ([250, 750], {"GB/s": 7.5})
    assert (fast["finished"], fast["timing_method"]) == (
        "2024-01-02T03:04:05Z",
        "imported Kernel Tuner cache",
    )
    assert (fast["purpose"], fast["revision"], fast["toolchain"]) == ("import", "import", "")
    best = bench.best("problem_size=64,8")
    assert (best["config"], best["time_us"], best["device"]) == ({"x": 2}, 500, "Toy GPU")
    assert not best["verified"] and not best["stale"]


def test_a_cache_that_was_never_closed(bench):
    report = take(bench, cache()[:-2] + ",\n")
    assert report["trials_added"] == 5 and "never closed" in report["notes"][0]


def test_the_cases_of_one_kernel_land_on_one_model(bench):
    take(bench, cache(), "--case", "m=1 n=2")
    assert take(bench, cache(device="", size=9), "--case", "N=4 M=1")["devices"] == ["Toy GPU"]
    assert bench.best("m=1", "n=4")["match"] == "exact"
    assert "give 'n' with --case" in refusal(bench, cache(), "--case", "m=1")
    assert "no 'k'; their names are 'm', 'n'" in refusal(bench, cache(), "--case", "m=1 n=2 k=3")
    assert "of type int" in refusal(bench, cache(), "--case", "m=one n=2")

    other = take(bench, cache(), "--case", "m=1 n=2", "--device", "Other")
    assert (other["devices"], other["trials_added"]) == (["Other"], 5)
    assert take(bench, cache(device=""), "--case", "m=1 n=4")["trials_added"] == 0
    assert take(bench, cache(device=""), "--case", "m=9 n=9")["devices"] == ["unknown"]


def test_the_real_t4_file_and_a_real_cache(bench, shared):
    file = shared / "spaces/formats/convolution-A100.T4.json.gz"
    report = bench.json("import", file, "--name", "toy")
    assert report["outcomes"] == {"ok": 4201, "run_failed": 155, "build_failed": 6}
    assert (report["trials_added"], report["verified"]) == (4362, 4201)
    assert (bench.best()["time_us"], bench.best()["verified"]) == (near(553.6), True)

    file = shared / "spaces/triton-matmul/matmul-16x4096x4096.json.gz"
    report = bench.json("import", file, "--name", "matmul")
    assert report["outcomes"] == {"ok": 5610, "run_failed": 1206}
    assert bench.json("best", "matmul")["time_us"] == near(20)


@pytest.mark.parametrize(
    ("content", "flags", "time_us", "sample_us"),
    [
        (t4({"timeunit": "Microseconds"}), [], 2.5, 3),
        (t4({"session": {"timeunit": "seconds"}}), [], 2.5e6, 3e6),
        (t4(unit="ms"), [], 2500, 3000),
        (t4(unit="ms").replace("2.5", '"2.5"'), [], 2500, 3000),
        (t4(), ["--unit", "ns"], 0.0025, 0.003),
        (t4({"timeunit": "ms"}, measurements=[]), [], 2000, 3000),
    ],
)
def test_t4_states_its_unit_in_several_places(bench, content, flags, time_us, sample_us):
    take(bench, content, *flags)
    (trial,) = trials_of(bench, "toy")
    assert (trial["time_us"], trial["samples_us"][0]) == (near(time_us), near(sample_us))
    assert list(trial["config"]) == ["z", "a"] and trial["verified"]


def test_t4_is_verified_only_where_it_says_so(bench):
    assert take(bench, t4(unit="ms", correctness=0))["verified"] == 0
    report = take(bench, t4(unit="ms", invalidity="timeout"))
    assert (report["outcomes"], report["verified"]) == ({"run_timeout": 1}, 0)
    assert take(bench, t4(unit="ms", invalidity="correctness"))["outcomes"] == {"wrong_result": 1}
    bench.run("best", "toy", status=1)


def mstuner(dtype="fp16"):
    lines = ["case_id,task_duration(us),device_id,operation,description,m,n,k,A,B,C"]
    for number, (m, time) in enumerate([(32, "19.380"), (64, "12.740"), (128, "0.000")]):
        types = "_".join([f"{dtype}xRowMajor"] * 3)
        name = f"catlass_gemm_00_basic_matmul_{types}_{m}x128x256_{m}x128x64_swizzle3x1"
        lines.append(f"{number},{time},7,Gemm,{name},256,512,1024" + f",{dtype}:row" * 3)
    return "\n".join(lines) + "\n"


def test_mstuner(bench):
    assert take(bench, mstuner())["outcomes"] == {"ok": 2, "run_failed": 1}
    best = bench.best("m=256", "n=512", "k=1024")
    assert (best["time_us"], best["verified"], best["device"]) == (12.74, False, "unknown")
    assert best["config"] == {
        "kernel": "00_basic_matmul",
        **{"tile_m": 64, "tile_n": 128, "tile_k": 256, "l0_k": 64},
        **{"swizzle_offset": 3, "swizzle_direction": 1},
    }
    assert take(bench, mstuner(), "--case", "m=256 n=512 k=1024")["trials_added"] == 0
    assert take(bench, "Top 10:\n" + mstuner() + "Total,32.12" + "," * 9)["trials_added"] == 0
    assert "has m=256, but --case gives m=1" in refusal(bench, mstuner(), "--case", "m=1")
    assert "earlier import of the same case had A=fp16:row" in refusal(bench, mstuner("bf16"))
    both = take(bench, mstuner() + mstuner("bf16"), name="both")
    assert [case["A"] for case in both["cases"]] == ["fp16:row", "bf16:row"]


def test_pypto_with_predicted_rows(bench):
    table = (
        "combination,time(us),is_real,accepted,vec,mm1\r\n"
        'combination_0,47.3,True,True,"[1, 160]",[16]\r\n'
        'combination_1,20.5,False,True,"[1, 256]",[16]\r\n'
        'combination_2,Error,True,False,"[2, 256]",[32]\r\n'
    )
    report = take(bench, table, "--case", "rows=8")
    assert report["format"] == "PyPTO CSV" and "predicted" in report["notes"][0]
    assert rows(bench) == [
        ({"rows": 8}, {"vec": [1, 160], "mm1": [16]}, "ok", 47.3),
        ({"rows": 8}, {"vec": [2, 256], "mm1": [32]}, "run_failed", None),
    ]
    take(bench, table, "--case", "rows=16")
    assert bench.best("rows=16")["config"] == {"vec": [1, 160], "mm1": [16]}


@pytest.mark.parametrize(
    ("name", "cases", "outcomes", "case", "time_us"),
    [
        ("hadamard_a5_tiles", 7, {"ok": 28}, "n=32 batch=524288", 23.6),
        ("hadamard_a5_grid", 9, {"ok": 36}, "batch=65536", 23.9),
        (
            "measured_observations_net_log21",
            *(22, {"ok": 630, "run_failed": 104}),
            *("m=2560 n=3072 k=5120 dtype=fp16 trans_a=0 trans_b=0", 521.109),
        ),
        (
            "paired_measurements_net_log30",
            *(42, {"ok": 2346, "run_failed": 174}),
            *("m=1280 n=4096 k=49152 dtype=fp16 trans_a=1 trans_b=1", 2225.241),
        ),
    ],
)
def test_real_sweeps_need_no_flags(bench, shared, name, cases, outcomes, case, time_us):
    report = bench.json("import", shared / f"ascend/sweeps/{name}.csv", "--name", "toy")
    assert (len(report["cases"]), report["outcomes"]) == (cases, outcomes)
    assert bench.best(case)["time_us"] == near(time_us, abs=1e-3)


GERMAN = SHEET.replace(",", ";").replace(".", ",")
MARKDOWN = "".join(f"| {line.replace(',', ' | ')} |\n" for line in SHEET.splitlines()).replace(
    "notes |\n", "notes |\n|---|:--|--:|:-:|---|\n"
)
RESAVED = {
    "gzipped": gzip.compress(SHEET.encode()),
    "bom and crlf": "\ufeff" + SHEET.replace("\n", "\r\n"),
    "semicolons": SHEET.replace(",", ";"),
    "decimal commas": GERMAN,
    "tabs": SHEET.replace(",", "\t"),
    "blank rows": SHEET.replace("\n", "\n\n,,,,\n"),
    "title": "Sweep of March, by hand;;;;\nRows:;3;;;\n;;;;\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "units row": SHEET.replace(" (ms),notes", ",notes\n,,,ms,"),
    "units in cells": SHEET.replace(" (ms)", "").replace("5,", "5 ms,").replace("0.25 ms", "250us"),
    "other unit": SHEET.replace("(ms)", "（µs）")
    .replace("1.5", '"1,500.0"')
    .replace("0.25", "250")
    .replace("12.125", '"12,125.0"'),
    "whole floats": SHEET.replace(",16,", ",16.0,"),
    "markdown": MARKDOWN,
    "markdown among prose": '# "Sweep\n\nchip|cores\n-|-\nA|20\n\n'
    + MARKDOWN.replace("0.25", "**0.25**").replace("\n", "\r\n")
    + "\nSo 32 wins, for m = 64.\n",
    "average": SHEET + "Average,,,4.625,\n",
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_sheet_reads_like_a_clean_one(bench, form):
    take(bench, RESAVED[form])
    read = rows(bench)
    assert read == SHEET_ROWS and isinstance(read[0][1]["tile"], int)
    assert take(bench, SHEET)["trials_added"] == 0


def test_importing_again_adds_only_what_is_new(bench):
    def searches():
        return len({trial["search"] for trial in bench.trials()})

    sheet = SHEET + "64,32,pre,0.123456789012,\n" * 2
    assert take(bench, sheet)["trials_added"] == 5
    before = bench.trials(), bench.json("studies")
    header, *lines = sheet.replace("0.123456789012", "0.123456789").splitlines()
    resaved = "\n".join([header.upper(), *reversed(lines)])
    again = bench.run("import", bench.write("copy.csv", resaved), "--name", "toy")
    assert again.stdout.startswith("Nothing added")
    assert (bench.trials(), bench.json("studies")) == before

    report = take(bench, sheet + "64,32,pre,0.123456789012,\n128,32,pre,9,\n")
    assert (report["trials_added"], report["already_stored"], searches()) == (2, 5, 1)
    assert take(bench, sheet + "256,32,pre,9,\n")["trials_added"] == 1
    assert bench.best("m=256")["time_us"] == 9000

    take(bench, sheet, "--db", "other.db")
    assert bench.json("merge", "other.db")["trials_added"] == 0


def test_failures_and_checks_in_a_sheet(bench):
    table = """x,latency_us,status,precision
        1,5,ok,PASS
        2,1,ok,FAIL
        3,,compile error,FAIL
        4,timeout,,
        5,0,,
        6,-1,,
        7,nan,,
        8,inf,,
        9,,,
        10,3,launch-bound,
        11,2,crashed,
    """
    assert "1 of the results: they have no time" in take(bench, table)["notes"][0]
    assert {t["config"]["x"]: t["outcome"] for t in bench.trials()} == {
        **{1: "ok", 2: "wrong_result", 3: "build_failed", 4: "run_timeout", 10: "ok"},
        **dict.fromkeys([5, 6, 7, 8, 11], "run_failed"),
    }
    assert (bench.best()["config"], bench.best()["verified"]) == ({"x": 1}, True)
    other = take(bench, "x,precision,time_us\n1,fp16,5\n", name="other")
    assert (other["parameters"], other["verified"]) == (["x", "precision"], 0)


@pytest.mark.parametrize("heading", ["状态", "运行结果", "精度是否通过", "status", "how it went"])
def test_chinese_verdicts(bench, heading):
    verdicts = {
        "ok": ["通过", "运行成功", "✅ PASS"],
        "build_failed": ["编译失败", "编译未通过", "編譯錯誤"],
        "build_timeout": ["编译超时"],
        "wrong_result": ["精度错误", "精度不达标", "结果不一致", "校验失败！"],
        "run_timeout": ["运行超时", "卡死"],
    }
    listed = [(word, outcome) for outcome, words in verdicts.items() for word in words]
    lines = [f"{x},5,{word}" for x, (word, _) in enumerate(listed)]
    take(bench, "\n".join([f"x,耗时(us),{heading}", *lines]))
    assert [row[2] for row in rows(bench)] == [outcome for _, outcome in listed]


def test_chinese_headings(bench):
    header = "序号,M,tile,标杆耗时(us),NPU平均耗时（毫秒）,加速比,带宽利用率,通过,备注\n"
    report = take(bench, header + "1,8,16,9,2,1.5,50,是,首次\n2,8,32,9,1,3,75,否,\n")
    assert (report["parameters"], report["ignored_columns"]) == (["tile"], ["序号"])
    good, bad = bench.trials()
    assert (good["time_us"], good["verified"], good["label"]) == (2000, True, "首次")
    assert good["metrics"] == {"标杆耗时(us)": 9, "加速比": 1.5, "带宽利用率": 50}
    assert bad["outcome"] == "wrong_result"


@pytest.mark.parametrize(
    ("heading", "good", "unknown"),
    [("status", "done", "存疑"), ("correct", "PASS", "maybe"), ("success", "yes", "partly")],
)
def test_an_unknown_verdict_is_not_taken_for_ok(bench, heading, good, unknown):
    table = f"x,time_us,{heading}\n1,5,{good}\n2,1,{unknown}\n"
    [note] = take(bench, table)["notes"]
    assert f"'{heading}' is '{unknown}'" in note and "--ok" in note
    assert bench.best()["config"] == {"x": 1}
    assert take(bench, table, "--ok", unknown)["trials_added"] == 1
    assert bench.best()["config"] == {"x": 2}


def test_flags_say_what_each_column_is(bench):
    table = "len,n,块,seed,cold,warm,gain\n8,2,16,1,9,3,2\n"
    take(
        bench,
        table,
        *("--time-column", "Warm", "--unit", "us", "--case-columns", "len", "--ignore", "seed"),
        *("--rename", "块=block", "--parameters", "n,block", "--set", "policy=ping"),
    )
    assert rows(bench) == [({"len": 8}, {"n": 2, "block": 16, "policy": "ping"}, "ok", 3)]
    assert bench.trials()[0]["metrics"] == {"cold": 9, "gain": 2}


def test_doubts_are_noted_and_a_dry_run_stores_nothing(bench):
    table = "tile,tiling_id,time_us\n16,1,5\n16,2,6\n32 KB,1,7\n"
    text, repeats = take(bench, table, "--dry-run")["notes"]
    assert "on line 4 the text '32 KB'" in text and "--parameters" in repeats
    assert not (bench.source / "tuner.db").exists()


BAD = [
    ("", [], "results: is empty"),
    ("x,time_us\n", [], "has no rows"),
    ("x,time\n1,5\n", [], "the column 'time': the time has no unit; give --unit"),
    ("x,time (?s)\n1,5\n", [], "give --unit"),
    (t4(), [], "result 1: the time has no unit; give --unit"),
    (SHEET, ["--unit", "us"], "another unit than --unit"),
    (SHEET, ["--unit", "cycles"], "--unit is ns, us, ms or s"),
    ("x,y\n1,5\n", [], "name it with --time-column"),
    ("x,cold_us,warm_us\n1,5,4\n", [], "any of 'cold_us', 'warm_us'"),
    ("x,time_us\n1,5\n2,about 6\n", [], "results:3: 'time_us' is 'about 6'"),
    ('x,time_us\n1,"1,234"\n', [], "results:2: 'time_us' is '1,234'"),
    ("x;time_us\n1.024;2,5\n", [], "results:2: the point in '1.024'"),
    (SHEET[:-12], [], "results:4: the line is cut off"),
    ("x,y,time_us\n1,2,5\n,3,6\n", [], "line 3 has no value for 'x'"),
    ("x,time_us\n#REF!,5\n", [], "a spreadsheet's error"),
    ("x,x,time_us\n1,2,5\n", [], "two columns have the heading 'x'"),
    ("m,time_us\n1,5\n", [], "it has no parameters"),
    ("块,time_us\n1,5\n", [], "--rename or --ignore it"),
    (b"x,time_us\ncaf\xe9,5\n", [], "results:2: 'x' is not UTF-8"),
    ("x,耗时(微秒)\n1,5\n".encode("gbk"), [], "is not UTF-8; save the file as CSV UTF-8"),
    ("x,time (µs)\n1,5\n".encode("cp1252"), [], "the heading 'time (\ufffds)' is not UTF-8"),
    ("x,time_us,status\n1,5,编译失败\n".encode("gbk"), [], "results:2: 'status' is not UTF-8"),
    ("x,time_us,status\n1,5,1\n2,5,0\n", [], "'status' is '0', which is no known verdict"),
    (MARKDOWN + "\ny|time_us\n-|-\n1|2\n", [], "results:7: this Markdown table has other columns"),
    (b"PK\3\4\0\0", [], "save it as CSV"),
    (SHEET, ["--ignore", "tyle"], "--ignore names 'tyle', but the file has 'm', 'tile'"),
    (SHEET, ["--case", "m"], "--case: expected name=value"),
    (mstuner().replace("_64x", "_x"), [], "results:3: the description"),
    (cache()[:150], [], "cut off: the JSON ends early"),
    (gzip.compress(cache().encode())[:-9], [], "cut off: the gzip stream"),
    (cache().replace('"x": 4, ', ""), [], "the entry '4': 'x' has no value"),
    (t4(unit="ms", invalidity="fine"), [], "result 1: its 'invalidity'"),
    ('{"a": 1}', [], "neither T4"),
    ('{"a": ' + "[" * 100, [], "nested deeper than the limit"),
]


@pytest.mark.parametrize(("content", "flags", "cause"), BAD, ids=[bad[2] for bad in BAD])
def test_a_bad_file_is_explained_and_makes_no_database(bench, content, flags, cause):
    assert cause in refusal(bench, content, *flags)
    assert not (bench.source / "tuner.db").exists()


def test_a_failed_import_leaves_a_study_as_it_was(bench):
    take(bench, SHEET)
    refusal(bench, SHEET + "64,64,pre,0.1,\n64,128,pre,soon,\n")
    assert rows(bench) == SHEET_ROWS
    assert "--name" in bench.run("import", "results", "--name", "a b", status=2).stderr
    assert "No such file" in bench.run("import", "absent", "--name", "a", status=2).stderr


def test_input_past_a_limit_is_refused(bench):
    assert "unpacks to more than the limit" in refusal(bench, gzip.compress(b" " * 2**20) * 257)
    assert "past that limit" in refusal(bench, "x,time_us\n" + "1,5\n" * 250_001)
    cases = "".join(f"{m},1,5\n" for m in range(10_001))
    assert "limit of 10000 cases" in refusal(bench, "m,x,time_us\n" + cases)
    assert "line 2 is larger" in refusal(bench, f"x,time_us,notes\n1,5,{'a' * 300_000}\n")


TYPED_SPACE = """
    parameters { name: "x" range { min: 1 max: 3 } }
    parameters { name: "useL2" bools: [true] }
    parameters { name: "scale" floats: [2] }
    parameters { name: "arch" strings: ["1.10"] }
    parameters { name: "label" strings: ["=a, b"] }
    parameters { name: "unroll" unroll_list { factors: [8] max_length: 2 } }
"""
TYPED = {"useL2": True, "scale": 2.0, "arch": "1.10", "label": "=a, b", "unroll": [8, 1]}


def search_typed_study(bench):
    bench.study(
        """cases { values: "rows=8 dtype=fp16" } cases { values: "rows=16 dtype=fp16" }
        constraints: "len(unroll) == 2"
        reference { command: "echo time_us=1" }""",
        space=TYPED_SPACE,
        baseline="x=1 useL2=true scale=2.0 arch='1.10' label='=a, b' unroll=8,1",
        check="test $x != 3",
        measure=f"{BOWL}; echo time_us=20.123456789; echo time_us=19; echo metric.ratio=0.5",
    )
    return bench.search()


def test_a_sheet_takes_an_existing_studys_names_and_types(bench):
    model = search_typed_study(bench)["device"]
    header = "Rows;DTYPE;X;use_l2;Scale;arch;label;unroll;blocks;time_us\n"
    report = take(bench, header + "32;FP16;2;1;2;1.10;'=a, b;8,1;4;7\n32;FP16;9;1;2;1.10;c;1;5;9\n")
    assert report["devices"] == [model]
    assert "left out 'blocks'" in report["notes"][0]
    assert "'x' has values that the study's space lacks: '9'" in report["notes"][1]
    best = bench.best("rows=32", "dtype=fp16")
    assert (best["match"], best["verified"]) == ("exact", False)
    assert json.dumps(best["config"]) == json.dumps({"x": 2, **TYPED})

    case = ("--case", "rows=8 dtype=fp16")
    assert "'x=big', but in 'toy' that is of type int" in refusal(bench, "x,ms\nbig,1\n", *case)
    assert "has no case" in refusal(bench, "x,time_us\n1,1\n")
    assert "--rename OLD=NEW" in refusal(bench, "y,time_us\n1,1\n", *case)
    assert "differ in 'y'" in refusal(bench, "x,y,time_us\n1,1,1\n1,2,2\n", *case)
    assert "the file has no 'useL2'" in take(bench, "x,time_us\n1,0.5\n", *case)["notes"][0]
    # An unchecked time, however fast, does not outrank what was checked.
    assert bench.best(*case[1:])["verified"]


def test_a_search_starts_from_what_was_imported(bench):
    space = """parameters { name: "x" range { min: 1 max: 60 } }
               parameters { name: "y" range { min: 1 max: 60 } }"""
    measure = "echo time_us=$((10 + (x - 41) ** 2 + (y - 17) ** 2))"
    bench.study('cases { values: "m=64" }', space=space, baseline="x=1 y=1", measure=measure)
    points = [(x, y) for x in range(1, 61, 8) for y in range(1, 61, 8)]
    table = "".join(f"{x},{y},{10 + (x - 41) ** 2 + (y - 17) ** 2}\n" for x, y in points)
    take(bench, "x,y,time_us\n" + table, "--case", "m=128")
    assert bench.search("--trials", 4, strategy="bayesian")["config"] == {"x": 41, "y": 17}
    cold = bench.search("--trials", 4, "--db", "cold.db", strategy="bayesian")
    assert cold["time_us"] > 10


def kept(bench, name, *keys):
    return collections.Counter(
        json.dumps([t.get(key) for key in keys]) for t in trials_of(bench, name)
    )


def test_our_own_table_of_trials_comes_back(bench):
    search_typed_study(bench)
    table = bench.run("trials", "toy", "--csv").stdout
    assert take(bench, table)["trials_added"] == 0
    take(bench, table, name="copy")
    keys = ("case", "outcome", "time_us", "verified", "device", "reason", "finished")
    assert kept(bench, "copy", *keys) == kept(bench, "toy", *keys)
    config = bench.json("best", "copy", "rows=8", "dtype=fp16")["config"]
    assert (config["x"], config["label"], config["unroll"]) == (2, "=a, b", [8, 1])


def test_importing_into_a_server(bench):
    server = bench.start_server()
    assert take(bench, SHEET, *server.flags)["trials_added"] == 3
    assert take(bench, SHEET, *server.flags)["trials_added"] == 0
    assert bench.best("m=64", *server.flags)["time_us"] == 250


def exported(bench, name, form, *flags):
    bench.run("export", name, "--format", form, "--output", f"../{name}.{form}", *flags)
    return (bench.folder / f"{name}.{form}").read_text()


def test_t4_export_then_import_loses_nothing(bench):
    search_typed_study(bench)
    text = exported(bench, "toy", "t4")
    assert exported(bench, "toy", "t4") == text
    file = json.loads(text)
    assert (file["metadata"]["study"], file["schema_version"]) == ("toy", "1.0.0")
    assert {result["invalidity"] for result in file["results"]} == {"correct", "correctness"}
    for result in file["results"]:
        assert isinstance(result["times"]["runtimes"], list) and result["configuration"]
        assert type(result["correctness"]) is int

    assert take(bench, text)["trials_added"] == 0
    take(bench, text, name="copy")
    keys = ("case", "config", "outcome", "time_us", "samples_us", "metrics", "verified", "device")
    keys += ("reason", "label", "baseline", "finished")
    assert kept(bench, "copy", *keys) == kept(bench, "toy", *keys)
    assert bench.json("best", "copy", "rows=8", "dtype=fp16")["config"] == {"x": 2, **TYPED}


def test_every_outcome_survives_t4(bench):
    outcomes = "ok build_failed build_timeout wrong_result run_failed run_timeout too_slow"
    outcomes += " profiler_failed runner_lost build_killed set_aside host_fault"
    lines = [f"{x},{x + 0.1},{outcome}" for x, outcome in enumerate(outcomes.split())]
    report = take(bench, "\n".join(["x,time_us,outcome", *lines]))
    assert list(report["outcomes"]) == outcomes.split()
    take(bench, exported(bench, "toy", "t4", "--allow-unverified"), name="copy")
    assert rows(bench, "copy") == rows(bench)


def test_our_own_table_of_winners_comes_back(bench):
    take(bench, "width,tile,time_us\n8,1,5\n8,2,4\n16,1,7\n", "--case-columns", "width")
    table = exported(bench, "toy", "csv", "--allow-unverified")
    assert take(bench, table)["trials_added"] == 0
    file = bench.write("winners.csv", table)
    assert "--case-columns" in bench.run("import", file, "--name", "copy", status=2).stderr
    take(bench, table, "--case-columns", "width", name="copy")
    assert rows(bench, "copy") == rows(bench)[1:]
