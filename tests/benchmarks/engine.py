"""What the engine costs beyond the commands that it runs, each beside its yardstick in one run."""

import functools
import itertools
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from answers import inference, lookup, query, shipped_matmul
from fleet import busy_devices, endurance, soak
from server import http_answers, page
from workbench import BUILD, Workbench
from workloads import expert_layers, many_cases

LARGE_SPACE = 'parameters { name: "x" range { min: 1 max: 100000 } }'
CHECK, MEASURE = "true", "echo time_us=10"
EDIT = 'edits { file: "kernel.c" pattern: "1" replacement: "${x}" } skip_edit_probe: true'
CHUNKED_SOFTMAX = """import torch
ROWS = 8
inputs = lambda: torch.randn(512, 256)
reference = lambda x: x.double().softmax(1)
run = lambda x: torch.cat([rows.softmax(1) for rows in x.split(ROWS)])
"""


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def milliseconds_a_trial(bench, trials, commands):
    """The whole search, start-up and confirmation included, less the starting of its commands."""
    search = seconds(lambda: bench.search("--trials", trials, strategy="random"))
    count = len(bench.trials())
    bare = seconds(
        lambda: [
            subprocess.run(["bash", "-c", command], capture_output=True)
            for command in commands * 100
        ]
    )
    return 1e3 * (search / count - bare / 100)


def trial(bench):
    bench.write("kernel.c", "1")
    bench.study(space=LARGE_SPACE, check=CHECK, measure=MEASURE)
    print(f"no build: {milliseconds_a_trial(bench, 500, [CHECK, MEASURE]):.1f} ms a trial")
    bench.environment["TUNER_DB"] = str(bench.folder / "built")
    bench.study(EDIT, space=LARGE_SPACE, build="true", check=CHECK, measure=MEASURE)
    cost = milliseconds_a_trial(bench, 500, ["true", CHECK, MEASURE])
    print(f"an edit and a build each: {cost:.1f} ms a trial")


def build_jobs(bench):
    space = 'parameters { name: "x" range { min: 1 max: 400 } }'
    bench.study(space=space, build="sleep 3")
    for jobs in (16, 1):
        bench.environment["TUNER_DB"] = str(bench.folder / f"db-{jobs}")
        bench.environment["TUNER_WORK_DIR"] = str(bench.folder / f"work-{jobs}")
        took = seconds(bench.start("search", ".", "--trials", 160, "--build-jobs", jobs).wait)
        print(f"--build-jobs {jobs}: {took:.1f} s, and the best is {bench.best()['config']}")


def worker(bench):
    bench.environment["PATH"] = f"{Path(sys.executable).parent}:{bench.environment['PATH']}"
    bench.write("tune.py", CHUNKED_SOFTMAX)
    steps = """
        worker { command: 'python3 "$TUNER_HARNESS/tuner_harness" worker --device cpu tune.py' }
        edits { file: "tune.py" pattern: "ROWS = 8" replacement: "ROWS = ${8 * x}" }
        check { pass_pattern: "^harness: check passed" } measure {}"""
    bench.study(steps, space=LARGE_SPACE.replace("100000", "60"), check=None, measure=None)
    importing = functools.partial(subprocess.run, [sys.executable, "-c", "import torch"])
    before = [seconds(importing) for _ in range(3)]
    took = seconds(bench.search)
    start = statistics.median(before + [seconds(importing) for _ in range(3)])
    print(f"60 trials with edits: {took:.1f} s, or {took / start:.1f} starts of PyTorch")


def large_source(bench):
    chance = random.Random(1)
    for number in range(2000):
        bench.write(f"include/part{number % 100}/{number}.h", chance.randbytes(17_500))
    bench.write("kernel.c", "1")
    copies = itertools.count()

    def copy():
        target = bench.folder / f"copy-{next(copies)}"
        return seconds(lambda: subprocess.run(["cp", "-a", bench.source, target], check=True))

    for label, build in (("no build", None), ("an edit and a build each", "true")):
        bench.environment["TUNER_DB"] = str(bench.folder / label)
        bench.study(EDIT, space=LARGE_SPACE, build=build, check=CHECK, measure=MEASURE)
        commands = [command for command in (build, CHECK, MEASURE) if command]
        # As many copies as builds, half before and half after, so that both meet the same disk.
        before = [copy() for _ in range(30)]
        cost = milliseconds_a_trial(bench, 60, commands)
        yardstick = 1e3 * statistics.mean(before + [copy() for _ in range(30)])
        print(
            f"{label}: {cost:.0f} ms a trial, {cost / yardstick:.2f} of cp -a's {yardstick:.0f} ms"
        )


def search(bench):
    subprocess.run([BUILD / "tests/bin/search_benchmark"], check=True)


def importing(bench):
    rows = (f"1024,{i % 30},{i // 30 % 30},{i // 900},2,{10 + i / 8}\n" for i in range(18_000))
    bench.write("sweep.csv", "m,tile_m,tile_n,tile_k,stages,time_us\n" + "".join(rows))
    first, again = (
        seconds(lambda: bench.run("import", "sweep.csv", "--name", "toy")) for _ in range(2)
    )
    print(f"18,000 rows: {first:.2f} s, and {again:.2f} s to find them all stored")


def report(bench):
    for cases in (1, 32, 1000):
        database = bench.folder / str(cases)
        trials = -(-10_000 // cases)
        fill = [BUILD / "tests/bin/fill_database", database, str(cases), str(trials)]
        subprocess.run(fill, check=True)
        for option, name in (("--output", "report.html"), ("--team-files", "team")):
            path = bench.folder / f"{cases}-{name}"
            arguments = ("report", "toy", "--db", database, option, path)
            took = seconds(lambda arguments=arguments: bench.run(*arguments))
            size = sum(file.stat().st_size for file in list(path.glob("*")) or [path])
            print(f"{cases} cases of {trials} trials, {name}: {took:.1f} s, {size / 1e6:.1f} MB")


def memory(bench):
    def peak_mib(*flags):
        command = ["/usr/bin/time", "-f", "%M", bench.program, "try", "config.pb", *flags]
        with tempfile.NamedTemporaryFile("r") as report:
            command[1:1] = ["-o", report.name]
            subprocess.run(
                command,
                cwd=bench.source,
                env=bench.environment,
                check=True,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            return int(report.read()) / 1024

    outputs = {
        "nothing": "true",
        "1 GiB of lines": "yes 'a line of a very talkative kernel' | head -c 1G",
        "1 GiB on one line": "head -c 1G /dev/zero",
        "1 GiB of samples": "yes time_us=10 | head -c 1G",
    }
    for label, command in outputs.items():
        bench.study(measure=f"{command}; echo; {MEASURE}")
        daemon = bench.start_runner()
        local, client = peak_mib(), peak_mib(*daemon.flags)
        status = Path(f"/proc/{daemon.pid}/status").read_text()
        runner = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        print(f"{label}: tuner {local:.0f} MiB, or {client:.0f} beside a runner of {runner:.0f}")


BENCHMARKS = {
    each.__name__: each
    for each in (
        trial,
        build_jobs,
        worker,
        large_source,
        search,
        expert_layers,
        many_cases,
        query,
        http_answers,
        page,
        inference,
        lookup,
        shipped_matmul,
        importing,
        report,
        memory,
        busy_devices,
        soak,
        endurance,
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"== {name}")
        with tempfile.TemporaryDirectory() as folder:
            workbench = Workbench(Path(folder))
            try:
                BENCHMARKS[name](workbench)
            finally:
                workbench.close()
