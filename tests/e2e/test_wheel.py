"""The wheel works in a fresh virtual environment that is not active."""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from python_host import python_host
from test_archive import pack
from test_programs import OPS, SCALE, START, kernels


def install(bench):
    """Gives the environment's bin. It sees the tests' PyTorch."""
    packed = pack("--wheel", bench.folder)
    assert packed.returncode == 0, packed.stderr
    wheel = Path(packed.stdout.strip())
    assert wheel.name.endswith(f"-py3-none-manylinux2014_{platform.machine()}.whl")
    home = bench.folder / "an environment"
    venv = [sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", home]
    subprocess.run(venv, check=True)
    pip = [home / "bin/python", "-m", "pip", "install", "--quiet", "--no-index", "--no-compile"]
    subprocess.run([*pip, wheel], check=True)
    wheel.unlink()
    return home / "bin"


def a_study_gets_the_environments_python_and_the_usual_signals(bench, commands):
    bench.study(
        check='python3 -c "import sys; print(sys.prefix)" > "$NOTES/prefix";'
        'python3 "$TUNER_HARNESS/tuner_harness" --help'
    )
    bench.keys()
    assert bench.search(*bench.start_runner().flags)["config"] == {"x": 5}
    assert bench.noted("prefix") == [str(commands.parent)]

    bench.write("empty.json", '{"tuner_table": 1, "kernels": []}')
    script = "command -v python3; grep SigIgn /proc/self/status"
    seen = bench.run("run", "--table", "empty.json", "--", "sh", "-c", script).stdout
    assert seen == subprocess.check_output(["sh", "-c", script], env=bench.environment, text=True)


def the_package_finds_its_own_program(bench, commands):
    code = "import json, tuner; print(json.dumps(tuner.best('toy')))"
    command = [commands / "python", "-c", code]
    answer = subprocess.check_output(command, cwd=bench.source, env=bench.environment)
    assert json.loads(answer) == bench.best()


def a_recorded_kernel_runs_in_the_harness(bench, commands):
    bench.environment.update(python_host("gpu"))
    bench.use_stand_ins(gpus=1)
    bench.write("ops.py", OPS)
    bench.write("main.py", START + SCALE)
    command = "--", commands / "python", "-B", "main.py"
    study = kernels(bench.run("record", "--json", *command))["scale"]["study"]
    assert bench.json("try", study, "BLOCK=64")["outcome"] == "ok"


# One test, since each process that runs tests would pack a wheel for a fixture.
def test_the_installed_wheel(bench):
    commands = install(bench)
    bench.program = commands / "tuner"
    a_study_gets_the_environments_python_and_the_usual_signals(bench, commands)
    the_package_finds_its_own_program(bench, commands)
    a_recorded_kernel_runs_in_the_harness(bench, commands)
    bench.close()
    shutil.rmtree(commands.parent)
