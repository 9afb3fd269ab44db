"""Many devices, many faults and many trials."""

import re
from pathlib import Path

from soak import soak as run_soak


def busy_devices(bench):
    """32 CPU slots on 4 runners, with trials that sleep for a second."""
    parameters = "".join(
        f'parameters {{ name: "{name}" range {{ min: 1 max: 12 }} }}' for name in "xyzw"
    )
    bench.study(
        'check { pass_pattern: "time_us" } search { drift_every_trials: 0 }',
        space=parameters,
        baseline="x=1 y=1 z=1 w=1",
        check=None,
        measure="start=$EPOCHREALTIME; sleep 1; echo $start $EPOCHREALTIME >> $NOTES/spans; "
        "echo time_us=$((100 + (x - 5) ** 2 + (y - z) ** 2 + (z * w - 40) ** 2))",
    )
    flags = []
    for runner in range(4):
        slots = ",".join(str(8 * runner + slot) for slot in range(8))
        flags += bench.start_runner("--devices", slots).flags
    trials = 1000
    bench.search("--trials", trials, *flags, strategy="bayesian")
    stored = bench.trials()
    first = [str(trial["config"]) for trial in stored if trial["purpose"] == "search"]
    assert len(first) == len(set(first)) == trials
    spans = sorted(tuple(map(float, line.split())) for line in bench.noted("spans"))
    # From the end of the baseline, which runs alone, until the last trial has been handed out.
    begin, end = spans[0][1], spans[-1 - sum(trial["round"] > 0 for trial in stored)][0]
    used = sum(max(0, min(stop, end) - max(start, begin)) for start, stop in spans)
    print(f"{used / 32 / (end - begin):.1%} busy over {end - begin:.0f} s, with no repeat")


def soak(bench):
    shown = run_soak(bench, faults=200, seed=2)
    print(f"200 faults: {shown} trials shown as done, none lost or doubled, and no orphan")


def endurance(bench):
    daemons = {"runner": bench.start_runner("--devices", "0,1"), "server": bench.start_server()}
    flags = [flag for daemon in daemons.values() for flag in daemon.flags]
    bench.study(
        'check { pass_pattern: "time_us" }',
        space='parameters { name: "x" range { min: 1 max: 100000 } }',
        check=None,
    )
    for trials in (2000, 5000, 10_000, 20_000, 30_000):
        bench.search("--trials", trials, *flags, strategy="random")
        for name, daemon in daemons.items():
            process = Path(f"/proc/{daemon.pid}")
            kib = int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1])
            descriptors = len(list((process / "fd").iterdir()))
            print(f"{trials} trials: {name} {kib / 1024:.0f} MiB, {descriptors} descriptors")
