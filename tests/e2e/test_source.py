"""The code that is edited is the code that runs, and only source counts as source."""

import subprocess

from workbench import step

EDIT = 'edits { file: "kernel.sh" pattern: "size=1" replacement: "size=${x}" }\n'
KERNEL = "size=1\necho time_us=$((10 + (size - 5) * (size - 5)))\n"


def left_out(bench):
    return {item["path"] for item in bench.json("space", "config.pb")["left_out"]}


def test_a_check_that_runs_an_installed_copy_is_stopped(bench):
    bench.write("kernel.sh", KERNEL)
    (bench.notes / "installed.sh").write_text(KERNEL)
    commands = {"check": "bash $NOTES/installed.sh", "measure": "bash $NOTES/installed.sh"}
    bench.study(EDIT, **commands)
    for _ in range(2):
        assert "does not run the edited code" in bench.run("search", "config.pb", status=2).stderr
    assert len(bench.trials()) == 1
    bench.study(EDIT + "skip_edit_probe: true", **commands)
    assert bench.search()["trials"] == 8


def test_a_cmake_build_folder_in_the_source_does_not_build_the_original(bench):
    bench.write("CMakeLists.txt", "project(k C)\nadd_executable(k k.c)\n")
    bench.write("k.c", '#include <stdio.h>\nint main() { printf("time_us=%d\\n", 9 - 1); }\n')
    build = "cmake -S . -B out -Wno-dev && cmake --build out"
    subprocess.run(build, shell=True, cwd=bench.source, check=True, capture_output=True)
    bench.study(
        'edits { file: "k.c" pattern: "9 - 1" replacement: "9 - ${x}" }',
        space='parameters { name: "x" ints: [1, 2] }',
        build=build,
        check="out/k",
        measure="out/k",
    )
    assert bench.search()["time_us"] == 7


def test_run_bits_and_links_reach_a_daemon(bench):
    bench.write("tools/kernel.sh", "#!/bin/bash\n" + KERNEL).chmod(0o755)
    (bench.source / "relative").symlink_to("tools/kernel.sh")
    (bench.source / "absolute").symlink_to(bench.source / "tools")
    (bench.source / "empty").mkdir()
    bench.study(
        EDIT.replace("kernel.sh", "tools/kernel.sh"),
        check="[ -L relative ] && [ -d empty ] && ./relative",
        measure="absolute/kernel.sh",
    )
    assert bench.search(*bench.start_runner().flags)["config"] == {"x": 5}


def test_what_lies_about_in_the_source_is_left_out(bench):
    bench.study('source { include: "ignored/*.h" exclude: "docs/**/*.md" }')
    for clone in (".", "third_party"):
        subprocess.run(["git", "init", "-q", clone], cwd=bench.source, check=True)
    bench.write(".gitignore", "ignored/\n*.o\nthird_party/\n")
    bench.write("third_party/.gitignore", "*.tmp\n")
    for name in ("ignored/wanted.h", "third_party/lib.h", "docs/a.txt"):
        bench.write(name, "kept")
    revision = bench.json("space", "config.pb")["revision"]
    clutter = ["a.o", "run.log", "third_party/x.tmp", "docs/deep/a.md"]
    for name in [*clutter, "ignored/other.c", "OPPROF_2026_ABC/a.csv", "b/CMakeCache.txt"]:
        bench.write(name, "clutter")
    bench.write("cut-off.db/TUNER_DATABASE.tmp-1", "")
    bench.search()
    assert left_out(bench) >= {*clutter, "OPPROF_2026_ABC/", "b/", "tuner.db/", "config.pb"}
    assert bench.json("space", "config.pb")["revision"] == revision
    for name in ("ignored/wanted.h", "third_party/lib.h"):
        bench.write(name, "changed")
        before, revision = revision, bench.json("space", "config.pb")["revision"]
        assert revision != before


def test_another_shape_dtype_or_header_never_gets_an_exact_hit(bench):
    bench.write("include/tile.h", "one")
    bench.study('cases { values: "m=16 dtype=fp16" }')
    bench.search()
    assert not bench.best("dtype=fp16", "m=16", "--study", "config.pb")["stale"]
    assert bench.best("m=32", "dtype=fp16")["match"] == "inferred"
    assert "must match" in bench.run("best", "toy", "m=16", "dtype=bf16", status=1).stderr
    bench.write("include/tile.h", "two")
    assert bench.best("--study", "config.pb")["stale"]
    again = bench.run("search", "config.pb", "--trials", 1)
    assert "changed include/tile.h" in again.stderr
    assert (bench.best()["config"], bench.best()["stale"]) == ({"x": 1}, False)


def test_results_of_another_toolchain_are_stale(bench):
    bench.study(step("toolchain", "cat $NOTES/version"), check="[ -e $NOTES/works ]")
    (bench.notes / "version").write_text("cc 1")
    (bench.notes / "works").touch()
    bench.search()
    (bench.notes / "version").write_text("cc 2")
    (bench.notes / "works").unlink()
    assert "toolchain has changed" in bench.run("search", "config.pb", status=2).stderr
    best = bench.best()
    assert (best["config"], best["toolchain"], best["stale"]) == ({"x": 5}, "cc 1", True)


def test_a_cases_own_baseline_is_in_the_revision_where_it_names_the_unedited_source(bench):
    def revision(own, as_is="true"):
        bench.study(f'baseline_as_is: {as_is} cases {{ values: "m=1" baseline: "{own}" }}')
        return bench.json("space", "config.pb")["revision"]

    assert revision("") == revision("x=1")
    assert len({revision(own) for own in ("x=1", "x=2", "x=3")}) == 3
    assert revision("x=2", as_is="false") == revision("x=3", as_is="false")
