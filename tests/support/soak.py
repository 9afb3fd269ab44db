"""Kills and freezes two searches, their runners and their server at random."""

import collections
import random
import re
import signal
import time

from workbench import is_running, wait_until

BEST = 7
# Some outlast the pings, so that the frozen one is given up.
FREEZE_SECONDS = [0.1] * 8 + [1] * 3 + [9]


def soak(bench, faults, seed):
    """Gives the number of trials that were shown as done."""
    size = 6 * faults
    bench.study(
        f'cases {{ values: "n=1" }} cases {{ values: "n=2" }} budget {{ trials: {size} }}',
        space=f'parameters {{ name: "x" range {{ min: 1 max: {size} }} }}',
        measure="setsid sleep 600 & echo $! >> $NOTES/pids; sleep 0.1; "
        f"echo time_us=$((100 + (x - {BEST}) ** 2))",
    )
    running = {"server": bench.start_server()}
    for name in "ab":
        running[name] = bench.start_runner("--devices", f"{name}0,{name}1")
    database = running["server"].flags
    flags = [*running["a"].flags, *running["b"].flags, *database, "--strategy", "random"]
    logs = collections.defaultdict(list)

    def start(name):
        if name == "server":
            running[name] = bench.start_server(address=running[name].address)
        elif name in "ab":
            devices = f"{name}0,{name}1"
            running[name] = bench.start_runner("--devices", devices, address=running[name].address)
        else:
            running[name] = bench.start("search", "config.pb", "--case", name, *flags)
            logs[name].append(running[name].log)

    cases = ("n=1", "n=2")
    for case in cases:
        start(case)
    chance = random.Random(seed)
    for _ in range(faults):
        time.sleep(chance.uniform(0, 0.5))
        name = chance.choice(sorted(running))
        if chance.random() < 0.7:
            running[name].kill()
            running[name].wait()
            start(name)
        else:
            running[name].send_signal(signal.SIGSTOP)
            time.sleep(chance.choice(FREEZE_SECONDS))
            running[name].send_signal(signal.SIGCONT)

    shown_in_all = 0
    for case in cases:
        # One that began while the server was away has said so and ended.
        running[case].wait()
        summary = bench.json("search", "config.pb", "--case", case, "--retry", "set_aside", *flags)
        assert summary["cases"][0]["config"] == {"x": BEST}
        said = "".join(log.read_text() for log in logs[case])
        shown = [int(x) for x in re.findall(r"^\[\d+/\d+\] ok .*? x=(\d+) ", said, re.MULTILINE)]
        trials = bench.trials(case, "--purpose", "search", "--outcome", "ok", *database)
        assert sorted(trial["config"]["x"] for trial in trials) == list(range(1, size + 1))
        assert len(shown) == len(set(shown))
        shown_in_all += len(shown)
    wait_until(lambda: not any(map(is_running, bench.noted("pids"))))
    return shown_in_all
