"""Whole searches of many cases, whose worker looks its times up."""

import gzip
import json
import resource
import statistics
import sys

from workbench import ROOT, step

RECORDED_LAYERS = ROOT.parent / "shared/spaces/moe"
WORKER = """
import json, sys
TABLE = json.load(open(sys.argv[1]))
for line in sys.stdin:
    request = json.loads(line)
    values = request["variables"]
    entry = TABLE["cases"][values["tokens"]][",".join(values[name] for name in TABLE["names"])]
    runs = not isinstance(entry["time"], str)
    if runs and request["step"] == "measure":
        print(f"time_us={1000 * entry['time']}")
        for fact in ("registers", "spills", "shared_bytes"):
            print(f"metric.{fact}={entry[fact]}")
    print("done", request["id"], 0 if runs else 1, flush=True)
"""


def _write_layer(bench, recordings, cases):
    """`cases` gives each case's pairs, among them the `tokens` of its recording."""
    first = next(iter(recordings.values()))
    names = first["tune_params_keys"]
    table = bench.folder / "table.json"
    caches = {tokens: recording["cache"] for tokens, recording in recordings.items()}
    table.write_text(json.dumps({"names": names, "cases": caches}))
    bench.write("worker.py", WORKER)
    space = "".join(
        f'parameters {{ name: "{name}" ints: {first["tune_params"][name]} }}' for name in names
    )
    more = step("worker", f"exec {sys.executable} -S worker.py {table}") + "check {} measure {}"
    more += 'constraints: "block_m * block_n <= 8192 * num_warps"'
    more += "".join(f'cases {{ values: "{pairs}" }}' for pairs in cases)
    bench.study(more, space=space, baseline="", check=None, measure=None)


def _read_layer(suffix):
    paths = RECORDED_LAYERS.glob(f"moe-*{suffix}.json.gz")
    recordings = (json.loads(gzip.decompress(path.read_bytes())) for path in paths)
    return {recording["problem_size"][0]: recording for recording in recordings}


def _fractions(cases, recordings):
    for case in cases:
        times = [entry["time"] for entry in recordings[case["case"]["tokens"]]["cache"].values()]
        yield 1000 * min(time for time in times if not isinstance(time, str)) / case["time_us"]


def expert_layers(bench):
    for suffix in ("x128x8x768x2048", "x8x2x7168x4096"):
        recordings = _read_layer(suffix)
        _write_layer(bench, recordings, [f"tokens={tokens}" for tokens in sorted(recordings)])
        for each in (5, 10, 20):
            scores = []
            for seed in range(3):
                flags = ["--total-trials", each * len(recordings), "--seed", seed]
                database = bench.folder / f"{suffix}-{each}-{seed}"
                cases = bench.json("search", "config.pb", *flags, "--db", database)["cases"]
                scores.append(statistics.mean(_fractions(cases, recordings)))
            print(f"{suffix}, {each} trials a shape: {statistics.mean(scores):.3f}", flush=True)


def many_cases(bench):
    recordings = _read_layer("x8x2x7168x4096")
    counts = sorted(recordings)
    pairs = [f"tokens={counts[i % len(counts)]} copy={1 + i // len(counts)}" for i in range(200)]
    _write_layer(bench, recordings, pairs)
    # It takes longer than a test may wait for a command.
    search = bench.start(
        "search", "config.pb", "--json", "--total-trials", 20000, "--trials", 20000
    )
    assert search.wait() == 0
    summary = json.loads(search.output.read_text())
    trials = sum(case["trials"] for case in summary["cases"])
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    each = {name: round(1000 * total / trials, 1) for name, total in summary["seconds"].items()}
    print(f"{trials} trials: {megabytes:.0f} MiB, and for each in milliseconds: {each}")
