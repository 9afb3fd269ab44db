"""Tunes one expert layer for all of its token counts on a GPU, and scores the winners.

    python3 workload_gpu.py INSTALL FOLDER SEED [options of `tuner search`]

The search starts with empty caches. The yardstick is a sweep of the whole space with a timer of its
own, which is made once and kept in FOLDER. The result is a line of JSON.
"""

import functools
import itertools
import json
import multiprocessing
import os
import statistics
import sys
from pathlib import Path

from triton_gpu import timed

STUDY = "triton-moe-cuda"
SPACE = {
    "BLOCK_M": (16, 32, 64, 128, 256),
    "BLOCK_N": (32, 64, 128, 256),
    "BLOCK_K": (64, 128, 256),
    "num_warps": (4, 8),
    "num_stages": (2, 3, 4, 5),
}
GROUPS = (1, 16, 32, 64)
SHARED_BYTES = 227 << 10
# How often each is timed, and how many go on to the next stage.
STAGES = ((1, 150), (5, 24), (15, 4))
FINAL_TIMINGS = 61


def is_legal(build):
    m, n, k, warps, stages = build.values()
    return m * n <= 8192 * warps and (m + n) * k * 2 * (stages - 1) <= SHARED_BYTES


def operands_of(case):
    import torch
    from tune_moe import inputs

    torch.manual_seed(0)
    return inputs(**{**case, "dtype": torch.float16}, device="cuda")


def launch(operands, config):
    import moe

    moe.TILES = config
    moe.moe(*operands)


@functools.cache
def small_operands(case):
    return operands_of(json.loads(case))


def loads(case, build):
    from triton.runtime.errors import OutOfResources

    try:
        launch(small_operands(json.dumps(case)), {**build, "GROUP_M": 1})
    except OutOfResources:
        return False
    return True


def times_of(operands, configs, repeats):
    """Medians in microseconds, of interleaved launches with a cold cache."""
    import torch

    # Reading it takes longer than the host needs for a launch.
    flush = torch.ones(128 << 20, device="cuda")
    pairs = []
    for config in configs * repeats:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        flush.sum()
        start.record()
        launch(operands, config)
        end.record()
        pairs.append((start, end))
    torch.cuda.synchronize()
    times = [1e3 * start.elapsed_time(end) for start, end in pairs]
    return [statistics.median(times[at :: len(configs)]) for at in range(len(configs))]


def sweep(cases):
    """The leaders of each case."""
    import moe  # noqa: F401 - Once, before the forks.

    builds = [dict(zip(SPACE, values)) for values in itertools.product(*SPACE.values())]
    builds = [build for build in builds if is_legal(build)]
    with multiprocessing.get_context("fork").Pool() as pool:
        fit = pool.map(functools.partial(loads, cases[0]), builds, chunksize=1)
    builds = [build for build, fits in zip(builds, fit) if fits and loads(cases[0], build)]
    leaders = []
    for case in cases:
        operands = operands_of(case)
        configs = [{**build, "GROUP_M": group} for build in builds for group in GROUPS]
        for repeats, kept in STAGES:
            times = times_of(operands, configs, repeats)
            configs = [
                configs[at] for at in sorted(range(len(times)), key=times.__getitem__)[:kept]
            ]
        leaders.append(configs)
    return leaders


def main(install, folder, seed, *options):
    command = [Path(install, "bin/tuner"), "search", STUDY, "--json", "--seed", seed, *options]
    seconds, summary = timed(*command, TUNER_WORK_DIR="work", TUNER_DB="db")
    results = summary["cases"]
    print(f"searched for {seconds:.1f} s", summary["seconds"], file=sys.stderr, flush=True)
    sys.path.insert(0, str(Path(install, "share/tuner/configs", STUDY)))
    os.environ["TRITON_CACHE_DIR"] = f"{folder}/triton"
    kept = Path(folder, "leaders.json")
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(sweep([result["case"] for result in results])))
    fractions = []
    for result, leaders in zip(results, json.loads(kept.read_text()), strict=True):
        operands, configs = operands_of(result["case"]), [result["config"], *leaders]
        times_of(operands, configs, 3)
        times = times_of(operands, configs, FINAL_TIMINGS)
        fractions.append(round(min(times) / times[0], 3))
    scores = {"mean": round(statistics.mean(fractions), 3), "each": fractions}
    trials = sum(result["trials"] for result in results)
    print(json.dumps({"seconds": round(seconds, 1), "trials": trials, **scores}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
