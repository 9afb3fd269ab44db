"""Tunes the Triton studies on a GPU, with `triton.autotune` beside them.

    python3 triton_gpu.py INSTALL matmul|swiglu|wrong [options of `tuner search`]

INSTALL is an unpacked archive or a build folder. The last line is the result, as JSON.
"""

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
}
# Each makes the matmul faster and wrong.
FAULTS = {
    "skips_the_last_step": ("range(0, k, BLOCK_K)", "range(0, k - BLOCK_K, BLOCK_K)"),
    "writes_half": ('tiles["BLOCK_N"]),)', 'tiles["BLOCK_N"]) // 2,)'),
}


def tuner(install, *arguments):
    command = [install / "bin/tuner", *arguments, "--json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def as_config(triton, values):
    options = {name: values[name] for name in ("num_warps", "num_stages") if name in values}
    return triton.Config({name: values[name] for name in values if name not in options}, **options)


def compare(install, name, case):
    """Runs triton.autotune, then times both winners and the library by Triton's own timer."""
    import torch
    import triton

    sys.path.insert(0, str(install / f"share/tuner/configs/triton-{name}"))
    module, file = (importlib.import_module(each) for each in (name, f"tune_{name}"))
    sizes = {key: size for key, size in case["case"].items() if key != "dtype"}
    operands = file.inputs(**sizes, dtype=torch.float16, device="cuda")
    kernel = getattr(module, f"{name}_kernel")
    module.TILES = {}

    def with_configs(configs):
        autotuned = triton.autotune([as_config(triton, each) for each in configs], key=[])(kernel)

        def call():
            setattr(module, f"{name}_kernel", autotuned)
            file.run(*operands)

        return autotuned, call

    autotuned, call_autotuned = with_configs(USUAL[name])
    start = time.monotonic()
    call_autotuned()
    seconds = time.monotonic() - start
    calls = {
        "autotune": call_autotuned,
        "tuner": with_configs([case["config"]])[1],
        "library": lambda: file.library(*operands),
    }
    times = {key: [] for key in calls}
    for _ in range(ROUNDS):
        for key, call in calls.items():
            times[key].append(1e3 * triton.testing.do_bench(call, return_mode="median"))
    setattr(module, f"{name}_kernel", kernel)
    return {
        "card": torch.cuda.get_device_name(),
        "autotune_seconds": seconds,
        "autotune_config": str(autotuned.best_config),
        "do_bench_us": {key: statistics.median(each) for key, each in times.items()},
        "do_bench_range_us": {key: [min(each), max(each)] for key, each in times.items()},
    }


def tune(install, name, options):
    start = time.monotonic()
    (summary,) = tuner(install, "search", f"triton-{name}-cuda", *options)
    result = {"search_seconds": time.monotonic() - start, "cases": summary["cases"]}
    for case in summary["cases"]:
        with tempfile.TemporaryDirectory() as cache:
            os.environ["TRITON_CACHE_DIR"] = cache  # Both tuners compile from nothing.
            case.update(compare(install, name, case))
    return result


def try_wrong_variants(install):
    result = {}
    for fault, (right, wrong) in FAULTS.items():
        with tempfile.TemporaryDirectory() as folder:
            for study in ("triton-matmul", "triton-matmul-cuda"):
                shutil.copytree(install / "share/tuner/configs" / study, Path(folder, study))
            source = Path(folder, "triton-matmul/matmul.py")
            assert source.read_text().count(right) == 1
            source.write_text(source.read_text().replace(right, wrong))
            trials = tuner(install, "try", f"{folder}/triton-matmul-cuda", "--db", f"{folder}/db")
            result[fault] = [(trial["outcome"], trial["reason"]) for trial in trials]
    return result


if __name__ == "__main__":
    install, job, options = Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:]
    result = try_wrong_variants(install) if job == "wrong" else tune(install, job, options)
    print(json.dumps(result))
