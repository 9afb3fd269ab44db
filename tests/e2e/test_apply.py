"""`tuner apply`: the winner goes into the source, and the study goes on as before."""

import shutil
import subprocess

import pytest
from shapes import SPACE, TIME, cases

KERNEL = "#!/bin/bash\ntile=16\nprofile=off\n" + TIME
EDITS = """
edits { file: "my kernel.sh" pattern: "^tile=16$" replacement: "tile=${tile}" }
edits { file: "my kernel.sh" pattern: "profile=off" replacement: "profile=on" tuning_only: true }
"""


def tune(bench, more, *flags, kernel=KERNEL, check="", space=SPACE, baseline="tile=16"):
    bench.write("my kernel.sh", kernel).chmod(0o755)
    run = "unset tile; tr -d '\\r' < 'my kernel.sh' | bash -e"
    bench.study(
        EDITS + more, space=space, baseline=baseline, check=f"set -e; {check}\n{run}", measure=run
    )
    bench.search(*flags)


def kernel_in(folder):
    return (folder / "my kernel.sh").read_bytes().decode()


def shell(bench, script):
    subprocess.run(
        ["bash", "-ec", script],
        cwd=bench.source,
        env={**bench.environment, "TUNER": str(bench.program)},
        check=True,
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_git_takes_the_diff_below_a_repository_s_top_and_nothing_turns_stale(bench, newline):
    shell(bench, "git init -q ..")
    kernel = KERNEL.replace("\n", newline)
    tune(bench, cases("m=1024"), kernel=kernel)
    shell(bench, "$TUNER apply config.pb > winner.diff; git apply winner.diff")
    assert kernel_in(bench.source) == kernel.replace("tile=16", "tile=128")
    assert not bench.best("--study", "config.pb")["stale"]
    again = bench.run("apply", "config.pb")
    assert again.stdout == "" and "needs no change" in again.stderr


@pytest.mark.parametrize(("replacement", "status"), [("40", 2), (r"min(\\0, 40)", 0)])
def test_a_question_for_the_cores_is_limited_but_never_replaced(bench, replacement, status):
    kernel = KERNEL + "\n# cores = GetCoreNumAiv\n"
    edit = f'edits {{ file: "my kernel.sh" pattern: "GetCoreNumAiv" replacement: "{replacement}" }}'
    tune(bench, edit + cases("m=1024"), kernel=kernel)
    result = bench.run("apply", "config.pb", "--in-place", status=status)
    assert ("asks the platform for its cores" in result.stderr) == (status == 2)
    assert (kernel_in(bench.source) == kernel) == (status == 2)
    assert "GetCoreNumAiv" in kernel_in(bench.source)


def test_apply_search_again_and_apply_again(bench):
    narrow = 'parameters { name: "tile" ints: [16, 64] }'
    tune(bench, cases("m=1024"), space=narrow)
    revision = bench.best()["revision"]
    bench.run("apply", "config.pb", "--in-place")
    assert "tile=64\nprofile=off" in kernel_in(bench.source)
    shell(bench, "[ $(m=1024 './my kernel.sh') = time_us=1152 ]")

    study = bench.source / "config.pb"
    study.write_text(study.read_text().replace(narrow, SPACE))
    bench.search()
    assert bench.best()["revision"] == revision
    assert len(bench.trials("--purpose", "search")) == 4
    assert "-tile=64\n+tile=128" in bench.json("apply", "config.pb", "--in-place")["diff"]
    assert kernel_in(bench.source) == KERNEL.replace("tile=16", "tile=128")

    bench.run("backup", "../saved")
    assert not bench.best("--study", "config.pb", "--db", "../saved")["stale"]


def test_a_patch_s_new_file_comes_and_goes(bench):
    bench.write("fast.diff", "--- /dev/null\n+++ b/extra/fast\n@@ -0,0 +1 @@\n+yes\n")
    space = SPACE + 'parameters { name: "fast" patch { file: "fast.diff" } }'
    kernel = "[ ! -e extra/fast ] || m=$((m < 100 ? 2 * m : m / 2))\n" + KERNEL
    tune(bench, cases("m=32", "m=1024"), kernel=kernel, space=space, baseline="tile=16 fast=false")
    bench.run("apply", "config.pb", "--case", "m=1024", "--in-place")
    assert (bench.source / "extra/fast").exists()
    assert not bench.best("m=32", "--study", "config.pb")["stale"]
    shell(bench, "$TUNER apply config.pb --case m=32 | git apply")
    assert not (bench.source / "extra/fast").exists()
    assert not bench.best("m=32", "--study", "config.pb")["stale"]


@pytest.mark.parametrize("place", ["tuned", "../tuned/"])
def test_a_copy_is_a_whole_source_and_leaves_the_original_alone(bench, place):
    bench.write("include/common.h", "shared")
    tune(bench, cases("m=1024"))
    bench.run("apply", "config.pb", "--output", place)
    copy = bench.source / place
    assert kernel_in(bench.source) == KERNEL and "tile=128" in kernel_in(copy)
    assert (copy / "include/common.h").exists() and not (copy / "tuner.db").exists()
    for study in ("config.pb", copy):
        assert not bench.best("--study", study)["stale"]
    assert "exists already" in bench.run("apply", "config.pb", "--output", place, status=2).stderr


def test_it_refuses_changed_files_and_says_when_the_baseline_won(bench):
    tune(bench, cases("m=16"))
    result = bench.run("apply", "config.pb", "--output", "../copy")
    assert "nothing beat the baseline" in result.stderr
    assert kernel_in(bench.folder / "copy") == KERNEL
    shutil.rmtree(bench.folder / "copy")
    bench.write("my kernel.sh", KERNEL + "\n# a new idea")
    refusal = bench.run("apply", "config.pb", "--output", "../copy", status=2)
    assert "changed my kernel.sh" in refusal.stderr and not (bench.folder / "copy").exists()


def test_the_winner_must_pass_its_check_on_every_case(bench):
    tune(
        bench,
        cases("m=1024", "m=2048", "m=4096"),
        "--case",
        "m=1024",
        check='[ "$m $tile" != "4096 128" ]',
    )
    refusal = bench.run("apply", "config.pb", "--case", "m=1024", "--in-place", status=1)
    assert "on the case 'm=4096' it fails its check" in refusal.stderr
    assert kernel_in(bench.source) == KERNEL

    assert bench.json("apply", "config.pb")["config"] == {"tile": 64}
    assert {trial["case"]["m"] for trial in bench.trials("tile=64") if trial["verified"]} == {
        1024,
        2048,
        4096,
    }


def test_an_as_is_baseline_never_stands_for_an_applied_source(bench):
    tune(bench, cases("m=1024") + "baseline_as_is: true")
    study = bench.source / "config.pb"
    study.write_text(study.read_text().replace("^tile=16$", "^tile=.*"))
    bench.search()
    bench.run("apply", "config.pb", "--in-place")
    applied = kernel_in(bench.source)
    bench.write("my kernel.sh", applied + "\n# a later change")
    assert "set the baseline to 'tile=128'" in bench.run("recheck", "config.pb", status=2).stderr

    bench.write("my kernel.sh", applied)
    study.write_text(study.read_text().replace('baseline: "tile=16"', 'baseline: "tile=128"'))
    assert bench.search()["baseline_time_us"] == 1088


def test_recheck_watches_what_was_applied(bench):
    tune(bench, cases("m=16", "m=160", "m=1024"), check="[ ! -e $NOTES/wrong-$tile ]")
    tile = bench.json("apply", "config.pb", "--case", "m=160", "--in-place")["config"]["tile"]
    (bench.notes / f"wrong-{tile}").touch()
    result = bench.json("recheck", "config.pb", "--case", "m=1024", status=1)
    assert [(one["config"]["tile"], one["regressed"]) for one in result["cases"]] == [
        (128, False),
        (tile, True),
    ]
