"""The offline archive runs wherever it is unpacked, and keeps its libraries to itself."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from workbench import BUILD, ROOT, Workbench

NOBODY = 65534


def pack(*arguments):
    command = [ROOT / "scripts/pack", "--build-dir", BUILD, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def unpacked(archive, folder, *options):
    result = pack(*options, archive)
    assert result.returncode == 0, result.stderr
    folder.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    archive.unlink()
    (root,) = folder.iterdir()
    return root


@pytest.fixture(scope="module")
def install():
    # Other users cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield unpacked(Path(name, "all.tar"), Path(name, "odd: place; $HOME"))


def mapped_files(text):
    return {line[line.index("/") :] for line in text.splitlines() if " /" in line}


def test_a_search_runs_on_the_archives_libraries_and_its_commands_on_the_hosts(bench, install):
    bench.program = bench.folder / "link"
    bench.program.symlink_to(install / "bin/tuner")
    # As CANN's set_env.sh does, the user's path offers a library that is not the one we need.
    bench.write("user/libstdc++.so.6", "another version")
    bench.environment["LD_LIBRARY_PATH"] = str(bench.source / "user")
    bench.study(
        check='cat /proc/self/maps /proc/$PPID/maps > "$NOTES/theirs"; env > "$NOTES/env";'
        'cat /proc/$(cut -d" " -f4 /proc/$PPID/stat)/maps > "$NOTES/ours";'
        'test -f "$TUNER_HARNESS/tuner_harness/__main__.py"'
    )
    assert bench.search()["config"] == {"x": 5}

    ours, theirs = (mapped_files((bench.notes / name).read_text()) for name in ("ours", "theirs"))
    assert f"{install}/lib/tuner/libc.so.6" in ours
    assert [path for path in ours if ".so" in path and not path.startswith(str(install))] == []
    assert {path for path in theirs if path.startswith(str(install))} == {
        f"{install}/libexec/tuner/tuner-keeper"
    }
    variables = bench.noted("env")
    assert f"LD_LIBRARY_PATH={bench.source}/user" in variables
    assert [line for line in variables if str(install) in line] == [
        f"TUNER_HARNESS={install}/share/tuner/harness"
    ]


def test_the_keeper_needs_no_library_of_the_host(install):
    keeper = install / "libexec/tuner/tuner-keeper"
    assert "INTERP" not in subprocess.check_output(["readelf", "-l", keeper], text=True)


def test_another_user_runs_it_and_finds_the_ready_studies(install):
    assert [path for path in install.rglob("*") if not path.stat().st_mode & 0o004] == []
    home = install.parents[1] / "home"
    home.mkdir()
    home.chmod(0o777)
    bench = Workbench(home)
    bench.study()
    bench.environment["TUNER_DB"] = str(home / "db")
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}

    def tuner(*arguments):
        command = [install / "bin/tuner", *arguments]
        return subprocess.check_output(command, env=bench.environment, cwd=home, text=True, **user)

    assert '"outcome":"ok"' in tuner("try", "source", "--json").replace(" ", "")
    assert "cpu-matmul" in tuner("studies", "--ready")
    assert (install / "share/tuner/licenses/libc6").is_file()


def test_the_runner_packs_alone(bench):
    root = unpacked(bench.folder / "runner.tar.gz", bench.folder / "host", "--runner-only")
    assert not (root / "bin/tuner").exists()
    assert list(root.glob("lib/tuner/*rocksdb*")) == []
    bench.study(check='test -d "$TUNER_HARNESS"')
    bench.keys()
    bench.program = root / "bin/tuner"
    daemon = bench.start_runner()
    bench.program = BUILD / "bin/tuner"
    assert bench.search(*daemon.flags)["config"] == {"x": 5}
    shutil.rmtree(root)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.zip"], "cannot use 'out.zip'"),
        (["/nowhere/out.tar"], "there is no folder /nowhere"),
        (["--build-dir", "/nowhere"], "'/nowhere' is not a build folder"),
        (["--wheel", "/nowhere"], "there is no folder /nowhere"),
        (["--wheel", "--runner-only"], "--wheel goes with neither"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    result = pack(*arguments)
    assert result.returncode == 2
    assert message in result.stderr
