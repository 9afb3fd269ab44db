"""How good and how quick the answers are, in `tuner best` and in exported code."""

import gzip
import json
import random
import re
import shutil
import statistics
import subprocess
import time

from workbench import BUILD, ROOT, quoted

RECORDED_MATMULS = ROOT.parent / "shared/spaces/triton-matmul"
# What the recordings hold.
RECORDED = "block_m * block_n <= 8192 * num_warps"
LOOKUPS = """
#include <chrono>
#include <cstdio>
#include <random>
#include "tuned.h"
int main() {
  std::mt19937 random(1);
  std::vector<toy_tuned::Case> cases(1000);
  std::uniform_int_distribution<long> size(1, 8000);
  for (auto& one : cases) one = {size(random), size(random), size(random), "fp16"};
  long sum = 0;
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < 1000; ++round) {
    for (const auto& one : cases) sum += toy_tuned::lookup(one);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("%.0f ns among %zu cases\\n", 1e3 * taken.count(), toy_tuned::table().size());
  return sum < 0;
}
"""


def query(bench):
    sizes = {"tiny": (2, 10), "one case": (1, 100_000), "1,000 cases": (1000, 1000)}
    for name, size in sizes.items():
        subprocess.run(
            [BUILD / "tests/bin/fill_database", bench.folder / name, *map(str, size)], check=True
        )
    questions = [(name, "m=16") for name in sizes] + [("1,000 cases", "m=8001")]
    times = {question: [] for question in questions}
    for _ in range(30):
        for name, case in questions:
            start = time.perf_counter()
            bench.best(case, "--db", bench.folder / name)
            times[name, case].append(1e3 * (time.perf_counter() - start))
    tiny = statistics.median(times[questions[0]])
    for (name, case), each in times.items():
        taken = statistics.median(each)
        match = "exact" if case == "m=16" else "inferred"
        print(f"{name}, {match}: {taken:.0f} ms, {taken / tiny:.2f} times")


def lookup(bench):
    chance = random.Random(1)
    shapes = [[64 * chance.randint(1, 128) for _ in "mnk"] for _ in range(100)]
    bench.study(
        "".join(f'cases {{ values: "m={m} n={n} k={k} dtype=fp16" }}' for m, n, k in shapes)
        + 'derived { name: "blocks" expression: "ceil_div(m, 32 * x) * ceil_div(n, 128)" }'
        + 'constraints: "blocks >= 20 or x == 1" constraints: "k % 16 == 0 or x < 3"',
        space='parameters { name: "x" range { min: 1 max: 3 } }',
        measure="echo time_us=$(( (m / 64 + x) % 3 + 1 ))",
    )
    bench.search()
    bench.run("export", "toy", "--output", "tuned.h")
    bench.write("main.cc", LOOKUPS)
    subprocess.run(
        "g++ -std=c++17 -O2 main.cc && ./a.out", shell=True, cwd=bench.source, check=True
    )


def _search_recording(bench, recording, case, database):
    """A real search of 100 trials, whose measure command looks the time up."""
    names = recording["tune_params_keys"]
    timed = {key: one["time"] for key, one in recording["cache"].items() if _time_of(one)}
    (bench.notes / "times").write_text(
        "".join(f"{key} time_us={1e3 * ms}\n" for key, ms in timed.items())
    )
    bench.study(
        f'cases {{ values: "{case}" }} constraints: {quoted(RECORDED)}'
        ' check { pass_pattern: "time_us" }',
        space="".join(
            f'parameters {{ name: "{name}" ints: {recording["tune_params"][name]} }}'
            for name in names
        ),
        baseline="",
        check=None,
        measure=f'set -o pipefail; grep -m1 "^${",$".join(names)} " $NOTES/times | cut -d" " -f2',
    )
    bench.search("--db", database, "--seed", sum(recording["problem_size"]), strategy="bayesian")


def _time_of(entry):
    return entry["time"] if isinstance(entry["time"], float) and entry["time"] < 1e20 else None


def inference(bench):
    """Each shape is left out in turn. Each is searched alone, so none has learnt from another."""
    recordings = {}
    for path in sorted(RECORDED_MATMULS.iterdir()):
        recording = json.loads(gzip.decompress(path.read_bytes()))
        case = "m={} n={} k={}".format(*recording["problem_size"])
        recordings[case] = recording
        bench.run(
            "import", path, "--name", "toy", "--case", case, "--db", bench.folder / f"whole {case}"
        )
        _search_recording(bench, recording, case, bench.folder / f"searched {case}")
    for kind in ("whole", "searched"):
        fractions = {}
        for case, recording in recordings.items():
            others = ["--db", bench.folder / "others"]
            for other in recordings.keys() - {case}:
                bench.run("merge", bench.folder / f"{kind} {other}", *others)
            answer = bench.best(case, *others)["config"]
            shutil.rmtree(others[1])
            key = ",".join(str(answer[name]) for name in recording["tune_params_keys"])
            best = min(filter(None, map(_time_of, recording["cache"].values())))
            fractions[case] = best / _time_of(recording["cache"][key])
        worst = min(fractions, key=fractions.get)
        mean = statistics.mean(fractions.values())
        print(f"{kind}: mean {mean:.3f}, worst {fractions[worst]:.3f} at {worst}")


def _median_times(programs, shape):
    """Checks each program, and times them in turns."""
    times = {program: [] for program in programs}
    for program in programs:
        assert b"Compare success" in subprocess.check_output([program, "check", *shape])
    for _ in range(3):
        for program in programs:
            output = subprocess.check_output([program, "time", *shape], text=True)
            times[program] += map(float, re.findall(r"time_us=(\S+)", output))
    return [statistics.median(times[program]) for program in programs]


def shipped_matmul(bench):
    shutil.copytree(ROOT / "configs/cpu-matmul", bench.source, dirs_exist_ok=True)
    shapes = ["m=256 n=256 k=256", "m=48 n=1024 k=512", "m=768 n=512 k=768"]
    study = bench.source / "config.pb"
    cases = "".join(f'cases {{ values: "{shape}" }}' for shape in shapes)
    study.write_text(re.sub(r"(?m)^(cases|reference) .*$", "", study.read_text()) + cases)
    bench.search("--trials", 25, strategy="bayesian")

    def build(folder, program):
        subprocess.run(["bash", "build.sh", program], cwd=folder, check=True)
        return folder / program

    applied = bench.folder / "applied"
    winner = bench.json("apply", "config.pb", "--case", shapes[-1], "--output", applied)["config"]
    assert not bench.json("best", "matmul", shapes[-1], "--study", applied)["stale"]
    pairs = [
        f"{name}={','.join(map(str, value)) if isinstance(value, list) else value}"
        for name, value in winner.items()
    ]
    kept = bench.json("try", "config.pb", *pairs, "--case", shapes[-1], "--keep")["workspace"]
    ours, theirs = _median_times(
        [build(applied, "driver"), f"{kept}/driver"], re.findall(r"\d+", shapes[-1])
    )
    print(
        f"the applied source passes its check, and takes {ours / theirs:.2f} of the winner's time"
    )

    bench.run("export", "matmul", "--output", "matmul_tuned.h")
    bench.write(
        "tuned.cc",
        re.search(r"```cpp\n(.*?)```", (ROOT / "docs/shipping.md").read_text(), re.DOTALL)[1],
    )
    programs = [build(bench.source, program) for program in ("driver", "tuned")]
    gains = []
    for shape in (
        "100 100 100",
        "333 217 190",
        "30 2000 300",
        "640 640 640",
        "1000 300 1100",
        "77 777 555",
    ):
        before, after = _median_times(programs, shape.split())
        gains.append(before / after)
        print(f"{shape}: right, and {gains[-1]:.2f} times the baseline's speed")
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}")
