"""Rewrites as parameters."""

import difflib

import pytest

KERNEL = "load=50\n#\n#\n#\n#\nsum=30\n#\n#\n#\n#\ntile=1\necho time_us=$((load + sum + tile))\n"
COMMANDS = {"check": "bash kernel.sh && ! grep wrong kernel.sh", "measure": "bash kernel.sh"}
SWITCH = 'parameters {{ name: "{0}" patch {{ file: "{0}.patch" description: "a rewrite" }} }}\n'


def diff(before, after, name="kernel.sh"):
    lines = (text.splitlines(keepends=True) for text in (before, after))
    return "".join(
        difflib.unified_diff(*lines, f"a/{name}" if before else "/dev/null", f"b/{name}")
    )


def change(old, new, before=KERNEL):
    return diff(before, before.replace(old, new))


def test_patches_are_checked_timed_and_kept_or_rolled_back(bench):
    bench.write("kernel.sh", KERNEL)
    bench.write(
        "prefetch.patch", change("load=50", "source fast.sh") + diff("", "load=20\n", "fast.sh")
    )
    bench.write("tree.patch", "\ufeff" + change("sum=30", "sum=10").replace("\n", "\r\n"))
    bench.write("sloppy.patch", change("sum=30", "sum=1 # wrong"))
    bench.study(
        'edits { file: "kernel.sh" pattern: "tile=1" replacement: "tile=${x}" }',
        space=SWITCH.format("prefetch") + 'parameters { name: "x" ints: [1, 2] }\n'
        'parameters { name: "sum" patches { file: "sloppy.patch" }\n'
        'patches { file: "tree.patch" } }',
        baseline="prefetch=false sum=none x=2",
        **COMMANDS,
    )
    summary = bench.search(strategy="coordinate")
    assert (summary["config"], summary["time_us"]) == (
        {"prefetch": True, "x": 1, "sum": "tree"},
        31,
    )
    assert {trial["outcome"] for trial in bench.trials("sum=sloppy")} == {"wrong_result"}
    assert (bench.source / "kernel.sh").read_text() == KERNEL


def test_a_patch_may_rest_on_another_but_not_clash_with_it(bench):
    bench.write("kernel.sh", KERNEL.replace("\n", "\r\n"))
    bench.write("a.patch", change("sum=30", "sum=20"))
    bench.write("b.patch", change("sum=20", "sum=10", KERNEL.replace("sum=30", "sum=20")))
    study = {"space": SWITCH.format("a") + SWITCH.format("b"), "baseline": ""}
    bench.study('constraints: "a or not b"', **study)
    assert bench.json("space", "config.pb")["legal"] == 3
    bench.write("b.patch", change("sum=30", "sum=10"))
    bench.study(**study)
    assert "b.patch does not apply after a.patch" in bench.run("space", ".", status=2).stderr


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (change("sum=3", "sum=1", KERNEL.replace("30", "31")), "does not apply"),
        ("some notes\n", "not a unified diff"),
        (diff("", "x\n", "../outside"), "leaves source_dir"),
    ],
    ids=range(3),
)
def test_a_bad_patch_is_named_before_anything_runs(bench, patch, cause):
    bench.write("kernel.sh", KERNEL)
    bench.write("a.patch", patch)
    bench.study(space=SWITCH.format("a"), baseline="a=false", check="touch $NOTES/ran")
    message = bench.run("search", "config.pb", status=2).stderr
    assert "config.pb:2: " in message and "a.patch" in message and cause in message
    assert not (bench.notes / "ran").exists()
