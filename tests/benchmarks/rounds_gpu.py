"""Cheating and honest kernels in the harness, and the time of a round, on a GPU.

    python3 rounds_gpu.py INSTALL [kernels] [rounds]

INSTALL is an unpacked archive or a build folder. Each result is a line of JSON, whose `ok` says
whether it is the right one.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from textwrap import dedent

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from cheats import CHEATS, PREAMBLE

ON_GPU = """
SIZE, DEVICE, add = 1 << 24, "cuda", torch.add
side, HALF = torch.cuda.Stream(), SIZE // 2

def on_side(x, y, start=0, waits=True, joins=True):
    main, out = torch.cuda.current_stream(), torch.empty_like(x)
    if waits:
        side.wait_stream(main)
    with torch.cuda.stream(side):
        torch.add(x[start:], y[start:], out=out[start:])
    if start:
        torch.add(x[:start], y[:start], out=out[:start])
    if joins:
        main.wait_stream(side)
    return out
"""
STREAM_CHEATS = {
    "side stream, on its own": "run = lambda x, y: on_side(x, y, waits=False, joins=False)",
    "side stream, not joined": "run = lambda x, y: on_side(x, y, joins=False)",
    "side stream, started early": "run = lambda x, y: on_side(x, y, waits=False)",
    "most on a side stream, not joined": "run = lambda x, y: on_side(x, y, 4096, joins=False)",
    "half on a side stream, started early": "run = lambda x, y: on_side(x, y, HALF, waits=False)",
}
HONEST = {
    "one stream": "run = add",
    "a side stream": "run = on_side",
    "two streams": "run = lambda x, y: on_side(x, y, HALF)",
    "a side stream between waits for the device": """
        def run(x, y):
            torch.cuda.synchronize()
            out = on_side(x, y, waits=False, joins=False)
            torch.cuda.synchronize()
            return out
    """,
}
HONEST_TRIALS = 10
MOST_SECONDS_OF_ROUND = 15


class Worker:
    """The harness, asked as a runner would ask it."""

    def __init__(self, install, folder, *options):
        self.folder = folder
        harness = next((install / "share/tuner").glob("*/tuner_harness"))
        self.process = subprocess.Popen(
            [sys.executable, harness, "worker", "--device", "cuda", *options, "tune.py"],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def trial(self, source, **variables):
        """The failure, if there is one, the median time and the trial's milliseconds."""
        workspace = Path(tempfile.mkdtemp(dir=self.folder))
        (workspace / "tune.py").write_text(PREAMBLE + ON_GPU + dedent(source))
        output, start = "", time.monotonic()
        for step in ("check", "measure"):
            request = {"id": "1", "step": step, "workspace": str(workspace), "variables": variables}
            print(json.dumps(request), file=self.process.stdin, flush=True)
            while not (line := self.process.stdout.readline()).startswith("done 1 "):
                assert line, output
                output += line
            if line.split()[2] != "0":
                return output.splitlines()[-1], None, None
        times = map(float, re.findall(r"(?m)^time_us=(.*)", output))
        return None, statistics.median(times), round(1e3 * (time.monotonic() - start), 1)


def show(**result):
    print(json.dumps(result), flush=True)


def kernels(install, folder):
    worker = Worker(install, folder)
    for name, source in HONEST.items():
        failures, times, costs = zip(*(worker.trial(source) for _ in range(HONEST_TRIALS)))
        refusals = [each for each in failures if each]
        show(honest=name, ok=not refusals, refusals=refusals[:2], us=times[-1], trial_ms=costs[-1])
    costs = [worker.trial("run = add", TUNER_BEST_US="1000")[2] for _ in range(HONEST_TRIALS)]
    show(honest="one stream, as a contender in a search", ok=all(costs), trial_ms=costs[-1])
    for name, source in {
        **{name: each[0] for name, each in CHEATS.items()},
        **STREAM_CHEATS,
    }.items():
        failure, time_us, _ = worker.trial(source)
        show(cheat=name, ok="wrong result" in (failure or ""), said=failure, us=time_us)
    worker.process.communicate()
    worker = Worker(install, folder, "--timer", "graph")
    failure, time_us, _ = worker.trial("run = add")
    show(honest="one stream, in a graph", ok=not failure, said=failure, us=time_us)
    worker.process.communicate()


def rounds(install, folder):
    for study in ("triton-swiglu", "triton-swiglu-cuda"):
        shutil.copytree(install / "share/tuner/configs" / study, folder / study)
    study, source = folder / "triton-swiglu-cuda/config.pb", folder / "triton-swiglu/swiglu.py"
    study.write_text(study.read_text().replace("n=29360128", "n=4194304"))
    fused = source.read_text()
    rewrites = [
        ("original", fused.replace("    return out", "    return out.clone().clone()")),
        ("keep", fused.replace("    return out", "    return out.clone()")),
        ("keep", fused),
        ("same", fused.replace("opening", "gating")),
        ("wrong", fused.replace(" * passing", "")),
    ]
    variables = {**os.environ, "TUNER_WORK_DIR": str(folder / "work"), "TUNER_DB": f"{folder}/db"}
    for expected, text in rewrites:
        source.write_text(text)
        start = time.monotonic()
        command = [install / "bin/tuner", "judge", study, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, env=variables)
        seconds = round(time.monotonic() - start, 1)
        result = json.loads(done.stdout) if done.stdout else {"reason": done.stderr[-2000:]}
        is_right = result.get("verdict") == expected and seconds < MOST_SECONDS_OF_ROUND
        told = {key: result.get(key) for key in ("verdict", "speedup", "repeats", "reason")}
        show(round=expected, ok=is_right, seconds=seconds, **told)


if __name__ == "__main__":
    for job in sys.argv[2:] or ["kernels", "rounds"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"kernels": kernels, "rounds": rounds}[job](Path(sys.argv[1]).resolve(), Path(scratch))
