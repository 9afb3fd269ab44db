"""Races `tuner search` against `triton.autotune` on a GPU, from the command to its exit.

    python3 triton_gpu.py INSTALL race RACE SEEDS [options of `tuner search`]
    python3 triton_gpu.py INSTALL whole RACE SEEDS    the same, after measuring the whole space
    python3 triton_gpu.py INSTALL faults

INSTALL is an unpacked archive or a build folder, and RACE a name in RACES. Both sides start with
empty compile caches and the same Python bytecode. Each result is a line of JSON.
"""

import functools
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 7
RACES = {
    "matmul": ("matmul", dict(m=1024, n=4096, k=4096)),
    "skinny-matmul": ("matmul", dict(m=256, n=4096, k=14336)),
    "swiglu": ("swiglu", dict(n=29360128)),
    "attention": ("attention", dict(batch=4, heads=16, length=2048, dim=128)),
}
# BLOCK_M, BLOCK_N, BLOCK_K, num_warps, num_stages: the sizes that Triton's users commonly list.
USUAL_MATMUL = [
    *[(128, 256, 64, 8, 3), (64, 256, 32, 4, 4), (128, 128, 32, 4, 4), (128, 64, 32, 4, 4)],
    *[(64, 128, 32, 4, 4), (128, 32, 32, 4, 4), (64, 32, 32, 2, 5), (32, 64, 32, 2, 5)],
    *[(128, 256, 128, 8, 3), (256, 128, 128, 8, 3), (256, 64, 128, 4, 4), (64, 256, 128, 4, 4)],
    *[(128, 128, 128, 4, 4), (128, 64, 64, 4, 4), (64, 128, 64, 4, 4), (128, 32, 64, 4, 4)],
]
USUAL = {
    "matmul": [
        dict(BLOCK_M=m, BLOCK_N=n, BLOCK_K=k, GROUP_M=8, num_warps=warps, num_stages=stages)
        for m, n, k, warps, stages in USUAL_MATMUL
    ],
    "swiglu": [
        dict(BLOCK=block, SUB_BLOCK=block, num_warps=warps)
        for block in (512, 1024, 2048, 4096)
        for warps in (4, 8)
    ],
    "attention": [
        dict(BLOCK_M=m, BLOCK_N=n, SPLIT=True, LONG_FIRST=True, num_warps=warps, num_stages=stages)
        for m in (64, 128)
        for n in (32, 64, 128)
        for stages in (2, 3, 4)
        for warps in (4, 8)
        if n <= m and (m * n >= 128 * 128 or warps == 4)
    ],
}
# In SwiGLU's kernel: one block size stores far outside its memory, and one never ends.
FAULTS = """
        if BLOCK == 2048:
            tl.store(out + places.to(tl.int64) * 1000003, result.to(out.dtype.element_ty))
        if BLOCK == 8192:
            while tl.load(gate, volatile=True) == tl.load(gate, volatile=True):
                tl.store(out, 0.0)
"""


def timed(*command, **variables):
    """The seconds and the last line's JSON, with caches that start empty."""
    with tempfile.TemporaryDirectory() as folder:
        caches = {name: f"{folder}/{value}" for name, value in variables.items()}
        start = time.monotonic()
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **caches})
        seconds = time.monotonic() - start
    if not done.stdout:
        sys.exit(done.stderr[-4000:])
    return seconds, json.loads(done.stdout.splitlines()[-1])


def search(install, race, *options):
    name, sizes = RACES[race]
    case = " ".join(f"{key}={size}" for key, size in sizes.items())
    command = [install / "bin/tuner", "search", f"triton-{name}-cuda", "--json", "--case", case]
    return timed(*command, *options, TUNER_WORK_DIR="work", TUNER_DB="db")


def in_subprocess(install, job, race, *more):
    return timed(sys.executable, __file__, install, job, race, *more, TRITON_CACHE_DIR="cache")


class Kernel:
    def __init__(self, install, race):
        import torch

        self.name, sizes = RACES[race]
        for folder in (f"triton-{self.name}", f"triton-{self.name}-cuda"):
            sys.path.insert(0, str(install / "share/tuner/configs" / folder))
        self.module = importlib.import_module(self.name)
        self.file = importlib.import_module(f"tune_{self.name}")
        self.operands = self.file.inputs(**sizes, dtype=torch.float16, device="cuda")
        self.kernel = getattr(self.module, f"{self.name}_kernel")
        self.module.TILES = {}

    def autotuned(self, configs):
        import triton

        def as_config(values):
            names = ("num_warps", "num_stages", "maxnreg")
            options = {name: values[name] for name in names if name in values}
            return triton.Config({k: v for k, v in values.items() if k not in names}, **options)

        return triton.autotune(list(map(as_config, configs)), key=[])(self.kernel)

    def call(self, autotuned):
        setattr(self.module, f"{self.name}_kernel", autotuned)
        self.file.run(*self.operands)


def autotune(install, race):
    kernel = Kernel(install, race)
    autotuned = kernel.autotuned(USUAL[kernel.name])
    kernel.call(autotuned)
    return USUAL[kernel.name][autotuned.configs.index(autotuned.best_config)]


def retime(install, race, configs):
    """Each one's time by Triton's own timer, in interleaved rounds; last, the library's."""
    from triton.testing import do_bench

    kernel = Kernel(install, race)
    calls = [functools.partial(kernel.call, kernel.autotuned([one])) for one in json.loads(configs)]
    calls.append(lambda: kernel.file.library(*kernel.operands))
    rounds = [
        [do_bench(call, warmup=5, rep=20, return_mode="median") for call in calls]
        for _ in range(ROUNDS)
    ]
    return [round(1e3 * statistics.median(times), 2) for times in zip(*rounds)]


def trials_of(install, study, *options):
    command = [install / "bin/tuner", "trials", study, "--json", *options]
    return list(map(json.loads, subprocess.check_output(command).splitlines()))


def race_both(install, race, seeds, *options, rivals=()):
    in_subprocess(install, "retime", race, "[]")  # Writes the bytecode.
    theirs_seconds, theirs = in_subprocess(install, "autotune", race)
    runs = [search(install, race, "--seed", str(seed), *options) for seed in range(int(seeds))]
    winners = [summary["cases"][0]["config"] for _, summary in runs]
    configs = [theirs, *winners, *rivals]
    distinct = [one for at, one in enumerate(configs) if one not in configs[:at]]
    *times, library_us = in_subprocess(install, "retime", race, json.dumps(distinct))[1]
    us = [times[distinct.index(one)] for one in configs]
    return {
        "race": race,
        "autotune": {"seconds": round(theirs_seconds, 1), "us": us[0], "config": theirs},
        "library_us": library_us,
        "best_us": min(us),
        "tuner": [
            {
                "seconds": round(seconds, 1),
                "us": time_us,
                "trials": summary["cases"][0]["trials"],
                "config": list(summary["cases"][0]["config"].values()),
                "split": [round(each, 1) for each in summary["seconds"].values()],
            }
            for (seconds, summary), time_us in zip(runs, us[1:])
        ],
    }


def whole(install, race, seeds):
    study = f"triton-{RACES[race][0]}-cuda"
    everything = ["--strategy", "exhaustive", "--trials", "100000", "--without-gain", "100000"]
    database = ["--db", f"{race}-whole.db"]
    seconds, summary = search(install, race, *everything, *database)
    fastest = trials_of(install, study, *database, "--purpose", "search", "--fastest", "12")
    rivals = [summary["cases"][0]["config"], *(trial["config"] for trial in fastest)]
    result = race_both(install, race, seeds, rivals=rivals)
    return {**result, "whole": {"seconds": round(seconds), **summary["cases"][0]["outcomes"]}}


def faults(install):
    with tempfile.TemporaryDirectory() as folder:
        for study in ("triton-swiglu", "triton-swiglu-cuda"):
            shutil.copytree(install / "share/tuner/configs" / study, Path(folder, study))
        source = Path(folder, "triton-swiglu/swiglu.py")
        last = "mask=inside)\n\n\n"
        assert source.read_text().count(last) == 1
        source.write_text(source.read_text().replace(last, f"mask=inside){FAULTS}\n\n"))
        study = Path(folder, "triton-swiglu-cuda/config.pb")
        text = study.read_text().replace("timeout_seconds: 30", "timeout_seconds: 5")
        study.write_text(text + 'constraints: "SUB_BLOCK <= 1024 and num_warps == 4"\n')
        options = ["--json", "--db", f"{folder}/db"]
        everything = ["--strategy", "exhaustive", "--trials", "99", "--without-gain", "99"]
        command = [install / "bin/tuner", "search", study, *everything, *options]
        seconds, _ = timed(*command, TUNER_WORK_DIR="work")
        outcomes = {}
        for trial in trials_of(install, "triton-swiglu-cuda", *options[1:]):
            outcomes.setdefault(trial["outcome"], set()).add(trial["config"].get("BLOCK", 0))
        return {"seconds": round(seconds), **{key: sorted(each) for key, each in outcomes.items()}}


if __name__ == "__main__":
    jobs = dict(race=race_both, whole=whole, faults=faults, autotune=autotune, retime=retime)
    print(json.dumps(jobs[sys.argv[2]](Path(sys.argv[1]).resolve(), *sys.argv[3:])), flush=True)
