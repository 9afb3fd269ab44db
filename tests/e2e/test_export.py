"""`tuner export`. The generated code is compiled and run against the study's own evaluator."""

import csv
import importlib.util
import io
import json
import math
import random
import subprocess
import sys

from shapes import cases, tune
from workbench import STAND_INS, quoted, step

STRICT = [
    "-std=c++17",
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wconversion",
    "-Wshadow",
    "-Werror",
    "-fno-exceptions",
]
# Each is valid Python too, and depends on the case.
CONSTRAINTS = [
    "blocks * tile - m < tile // 2 or m < 40",
    "not (n % 7 == 3 and tile > 32)",
    "1 <= m / tile + 1.5 < 2 ** 7",
    "(-m) // 7 % 5 != 4 or dtype in ['fp32', 'x']",
    "shape[-1] >= len(shape) * [1, 2, 3][tile // 64] or 'p3' in dtype + '!'",
    "(min(m, n, 50) + max(shape) if flag else abs(n - m)) != 51",
    "round_up(n, 4.0) % 44 > 0 and log2(n) < hw.limit",
    "n not in shape and min([m, n]) != 9 and [m, 1] != [11, 1] and 1000 // (n - 13) != 0.5",
]
LOOKUPS = """
#include <iostream>
#include "tuned.h"
int main() {
  toy_tuned::Case one{0, 0, "", {0, 0}, false};
  std::string dtype;
  while (std::cin >> one.m >> one.n >> dtype >> one.shape[0] >> one.shape[1] >> one.flag) {
    one.dtype = dtype;
    toy_tuned::dispatch(one, [](auto config) {
      std::cout << std::integral_constant<int, decltype(config)::tile>() << "\\n";
    });
  }
}
"""


def load_module(path):
    spec = importlib.util.spec_from_file_location("tuned", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def run_cpp(bench, text, stdin=""):
    (bench.folder / "main.cc").write_text(text)
    subprocess.run(["g++", *STRICT, "main.cc", "-o", "main"], cwd=bench.folder, check=True)
    return subprocess.run(
        [bench.folder / "main"], input=stdin, capture_output=True, text=True, check=True
    ).stdout


def is_legal(case, tile):
    names = {
        **case,
        "tile": tile,
        "blocks": -(-case["m"] // tile),
        "log2": math.log2,
        "round_up": lambda a, b: -(-a // b) * b,
    }
    try:
        return all(eval(text.replace("hw.limit", "11"), names) for text in CONSTRAINTS)
    except (ZeroDivisionError, ValueError):
        return False


def by_the_table(table, case):
    """The documented rule with real logarithms; None where two rows are about as near."""

    def distance(row):
        numbers = [[one["m"], one["n"], *one["shape"]] for one in (case, row["case"])]
        return math.dist(*([math.log2(max(x, 0.25)) for x in each] for each in numbers))

    rows = [
        row
        for row in table["cases"]
        if all(row["case"][name] == case[name] for name in ("dtype", "flag"))
    ]
    rows.sort(key=distance)
    if rows and rows[0]["case"] == case:
        return rows[0]["config"]["tile"]
    if len(rows) > 1 and distance(rows[1]) - distance(rows[0]) < 0.05:
        return None
    return (
        rows[0]["config"]
        if rows and is_legal(case, rows[0]["config"]["tile"])
        else table["baseline"]
    )["tile"]


def test_cpp_and_python_agree_with_each_other_and_with_the_table(bench):
    sizes = [(32, 40), (128, 600), (1024, 100), (192, 20), (2048, 1000)]
    values = [
        f"m={m} n={n} dtype={dtype} shape=8,{m // 4} flag={flag}"
        for m, n in sizes
        for dtype, flag in (("fp16", "true"), ("fp32", "false"))
    ]
    rules = "".join(f"constraints: {quoted(text)}\n" for text in CONSTRAINTS)
    tune(
        bench,
        cases(*values)
        + rules
        + 'hardware: "limit=11" derived { name: "blocks" expression: "ceil_div(m, tile)" }',
    )
    table = bench.json("export", "toy")
    for name in ("tuned.h", "tuned.py"):
        bench.run("export", "toy", "--output", bench.folder / name)

    chance = random.Random(1)
    asked = [row["case"] for row in table["cases"]]
    for _ in range(4000):
        m, n, rows, columns = (int(2 ** chance.uniform(-0.2, 12)) for _ in range(4))
        dtype = chance.choice(["fp16", "fp32"] * 9 + ["int8"])
        asked.append(
            {
                "m": m,
                "n": n,
                "dtype": dtype,
                "shape": [rows, columns],
                "flag": (dtype == "fp16") != (chance.random() < 0.05),
            }
        )
    lines = "".join(
        "{m} {n} {dtype} {shape[0]} {shape[1]} {flag:d}\n".format(**one) for one in asked
    )
    from_cpp = list(map(int, run_cpp(bench, LOOKUPS, lines).split()))
    module = load_module(bench.folder / "tuned.py")
    assert from_cpp == [module.lookup(**one)["tile"] for one in asked]
    decided = [(tile, by_the_table(table, one)) for tile, one in zip(from_cpp, asked)]
    decided = [pair for pair in decided if pair[1]]
    assert len(decided) > 3000 and [pair for pair in decided if pair[0] != pair[1]] == []
    assert all(from_cpp.count(tile) > 50 for tile in (16, 32, 64, 128))


def test_users_text_stays_text(bench):
    text = '=1+1, "q" \\ ??/ */ @ROWS@ 中文\'\\'
    space = f"""parameters {{ name: "class" strings: [{quoted(text)}] }}
      parameters {{ name: "unroll" unroll_list {{ factors: [4] }} }}
      parameters {{ name: "Config0" floats: [0.5] }}
      parameters {{ name: "num_warps" ints: [4] }} parameters {{ name: "on" bools: [true] }}"""
    toolchain = step("toolchain", r"printf 'v1 \\\n#error\n\\'")
    bench.study(
        cases("int=3") + toolchain,
        space=space,
        baseline="",
        measure="echo time_us=$((9 - ${#unroll}))",
    )
    bench.search()
    for name in ("tuned.h", "tuned.py"):
        bench.run("export", "toy", "--output", bench.folder / name, "--namespace", "a::b")
    program = """#include <iostream>
      #include "tuned.h"
      using Tuned = a::b::Config0;
      static_assert(std::is_same_v<Tuned::unroll, std::integer_sequence<int, 4, 1>>);
      static_assert(Tuned::on && Tuned::Config0_ > 0);
      int main() { std::cout << Tuned::class_ << a::b::lookup({5}); }"""
    assert run_cpp(bench, program) == text + "0"
    module = load_module(bench.folder / "tuned.py")
    assert module.lookup(int=5)["class"] == text
    [row] = csv.DictReader(io.StringIO(bench.run("export", "toy", "--format", "csv").stdout))
    assert (row["class"], row["unroll"], row["time_us"], row["study"]) == (
        "'" + text,
        "4,1",
        "6.0",
        "toy",
    )
    bench.run("export", "toy", "--format", "cpp", "--namespace", "a; b", status=2)

    configs = "[[c.kwargs, c.num_warps] for c in tuned.triton_configs(int=1)]"
    show = f"import json, tuned; print(json.dumps({configs}))"
    environment = {"PYTHONPATH": str(STAND_INS / "python")}
    listed = subprocess.check_output(
        [sys.executable, "-B", "-c", show], cwd=bench.folder, env=environment
    )
    assert json.loads(listed) == [
        [{"class": text, "unroll": [4, 1], "Config0": 0.5, "on": True}, 4]
    ]


def test_an_export_is_the_same_bytes_for_the_same_data_and_is_written_by_rename(bench):
    tune(bench, cases("m=1024", "m=32"))
    bench.run("backup", "../copy")
    revision = bench.best("m=32")["revision"]
    for name in ("out.h", "out.py", "out.json", "out.csv", "out.t4.json"):
        path = bench.folder / name
        bench.run("export", "toy", "--output", path)
        with path.open("rb") as pinned:
            inode = path.stat().st_ino
            bench.run("export", "toy", "--output", path, "--db", "../copy")
            assert path.stat().st_ino != inode and path.read_bytes() == pinned.read()
        assert revision in path.read_text()
    assert "--format" in bench.run("export", "toy", "--output", "../out.txt", status=2).stderr


def test_unverified_results_need_a_flag_and_a_wrong_choice_is_not_borrowed(bench):
    tune(bench, cases("m=32", "m=1024"), check='[ "$m $tile" != "32 128" ]')
    bench.write("../more", "m=200\nm=32\n")
    bench.run("export", "toy", "--output", "../tuned.py", "--infer", "../more")
    module = load_module(bench.folder / "tuned.py")
    assert [row.case["m"] for row in module.TABLE] == [32, 200, 1024]
    assert module.lookup(m=1024) == {"tile": 128}
    assert module.lookup(m=1025) == bench.best("m=200")["config"] != {"tile": 128}

    tune(bench, cases("m=32") + "check { skip: true }", check=None)
    assert "--allow-unverified" in bench.run("export", "toy", "--json", status=1).stderr
    assert (
        "UNVERIFIED" in bench.run("export", "toy", "--format", "cpp", "--allow-unverified").stdout
    )


def test_what_has_failed_a_check_is_no_fallback_and_no_triton_config(bench):
    more = cases("m=16 dtype=fp16") + 'cases { values: "m=128 dtype=fp32" baseline: "tile=32" }'
    tune(bench, more + 'constraints: "tile <= m"', check='[ "$dtype $tile" != "fp32 16" ]')
    said = bench.run("export", "toy", "--output", "../tuned.py").stderr
    assert "the baseline has failed a check" in said
    module = load_module(bench.folder / "tuned.py")
    assert module.lookup(m=16, dtype="fp16") == {"tile": 16}
    assert module.lookup(m=100, dtype="fp32") == {"tile": 32}
    assert module.lookup(m=17, dtype="fp16") is module.lookup(m=16, dtype="int8") is None
    assert bench.json("export", "toy")["baseline"] is None

    script = "import tuned; print(*(c.kwargs['tile'] for c in tuned.triton_configs()))"
    environment = {"PYTHONPATH": str(STAND_INS / "python")}
    listed = subprocess.check_output(
        [sys.executable, "-B", "-c", script], cwd=bench.folder, env=environment
    )
    assert listed.split() == [b"128", b"32"]
