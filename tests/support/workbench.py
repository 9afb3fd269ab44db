"""A folder with a toy study in it, and the built programs to run there."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TUNER_BUILD_DIR", ROOT / "build"))
STAND_INS = ROOT / "tests/stand_ins"
PATIENCE_SECONDS = 240

# Takes 10 us at x=5, and more the further x is from there.
BOWL = "echo time_us=$((10 + (x - 5) * (x - 5)))"


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


def step(name, command, more=""):
    return f"{name} {{ command: {quoted(command)} {more} }}\n"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def is_running(pid):
    try:
        state = Path(f"/proc/{int(pid)}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return False
    return state != "Z"


class Workbench:
    """Commands run in `source`. `$NOTES` is a folder outside it, for them to leave traces in."""

    def __init__(self, folder):
        self.folder = folder
        self.source = folder / "source"
        self.notes = folder / "notes"
        self.source.mkdir()
        self.notes.mkdir()
        self.program = BUILD / "bin" / "tuner"
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("TUNER_")},
            "PATH": f"{STAND_INS / 'no_devices'}:{os.environ['PATH']}",
            "NOTES": str(self.notes),
            "TUNER_WORK_DIR": str(folder / "work"),
            "TUNER_LOCK_DIR": str(folder / "locks"),
        }
        for name in ("ASCEND_HOME_PATH", "ASCEND_RT_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"):
            self.environment.pop(name, None)
        self.started = []
        self.made_keys = None

    def use_stand_ins(self, **settings):
        """Puts the stand-in tools first on the PATH. `npus=1` sets $STAND_IN_NPUS, and so on."""
        self.environment["PATH"] = f"{STAND_INS / 'bin'}:{self.environment['PATH']}"
        for name, value in settings.items():
            self.environment[f"STAND_IN_{name.upper()}"] = str(value)

    def write(self, name, content):
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def study(
        self,
        more="",
        *,
        space='parameters { name: "x" range { min: 1 max: 8 } }',
        baseline="x=1",
        build=None,
        check="true",
        measure=BOWL,
        timeout=120,
    ):
        text = f'name: "toy"\n{space}\nbaseline: {quoted(baseline)}\n'
        for name, command in (("build", build), ("check", check), ("measure", measure)):
            if command:
                text += step(name, command, f"timeout_seconds: {timeout}")
        return self.write("config.pb", text + more)

    def worker_study(self, hook="", more="", *, before="", timeout=120, **settings):
        """A study whose steps go to toy_worker.py. `before` runs in the worker's shell."""
        self.write("hook.py", textwrap.dedent(hook))
        command = f"{before}\nexec {sys.executable} -S {ROOT}/tests/support/toy_worker.py"
        steps = "".join(f"{name} {{ timeout_seconds: {timeout} }}" for name in ("check", "measure"))
        return self.study(
            f"{step('worker', command)}{steps}\n{more}", check=None, measure=None, **settings
        )

    def noted(self, name):
        path = self.notes / name
        return path.read_text().splitlines() if path.exists() else []

    def run(self, *arguments, status=0):
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.source,
            env=self.environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def start(self, *arguments, program=None):
        """Leaves a program running, with its stderr in the file `process.log`."""
        log = self.folder / f"process-{len(self.started)}.log"
        with log.open("w") as stderr, log.with_suffix(".out").open("w") as stdout:
            process = subprocess.Popen(
                [program or self.program, *map(str, arguments)],
                cwd=self.source,
                env=self.environment,
                stdout=stdout,
                stderr=stderr,
            )
        process.log = log
        process.output = log.with_suffix(".out")
        self.started.append(process)
        return process

    def keys(self):
        if not self.made_keys:
            self.made_keys = self.json("keys", self.folder / "keys")
        return self.made_keys

    def start_daemon(self, *arguments, program=None):
        daemon = self.start(*arguments, program=program)

        def announced():
            address = daemon.output.read_text().partition("listening on ")[2].split()
            assert address or daemon.poll() is None, daemon.log.read_text()
            return address

        daemon.address = wait_until(announced)[0]
        return daemon

    def start_runner(self, *arguments, address="127.0.0.1:0"):
        """Gives the daemon, whose `flags` make a search use it."""
        token = ["--token-file", self.keys()["runner_token"]]
        program = self.program.with_name("tuner-runner")
        daemon = self.start_daemon("--listen", address, *token, *arguments, program=program)
        daemon.flags = ["--runner", daemon.address, *token]
        return daemon

    def start_server(self, *arguments, address="127.0.0.1:0"):
        """Gives the daemon, whose `flags` make a command use it."""
        token = self.keys()["database_token"]
        daemon = self.start_daemon(
            *("serve", "--db", self.folder / "served", "--listen", address, "--token-file", token),
            *("--read-only-token-file", self.keys()["read_only_token"], *arguments),
        )
        daemon.flags = ["--db", daemon.address, "--db-token-file", token]
        return daemon

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def search(self, *arguments, strategy="exhaustive", status=0):
        """The summary of the first case."""
        summary = self.json(
            "search", "config.pb", "--strategy", strategy, *arguments, status=status
        )
        return summary["cases"][0]

    def best(self, *arguments):
        return self.json("best", "toy", *arguments)

    def trials(self, *arguments):
        lines = self.run("trials", "toy", "--json", *arguments).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def outcomes(self):
        """The outcomes of the first measurements, as a list for each x."""
        outcomes = {}
        for trial in self.trials("--purpose", "search"):
            outcomes.setdefault(trial["config"]["x"], []).append(trial["outcome"])
        return outcomes
