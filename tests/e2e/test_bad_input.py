"""Bad input is named, with its place and cause, and harms nothing."""

import json
import os
import subprocess

import pytest
from workbench import BOWL, ROOT, wait_until

EDIT = 'edits {{ file: "{}" pattern: "{}" replacement: "{}" }}'

# Each is line 7 of a study that is otherwise right.
MISTAKES = {
    'constraint: "x > 1"': "did you mean 'constraints'",
    'constraints: "y > 1"': "'y'",
    "constraints: \"x + 'a' > 1\"": "text",
    'constraints: "8 / (x - 3) > 0"': "zero",
    'constraints: "x >"': "column",
    'constraints: "x > 99"': "empty",
    'constraints: "' + "(" * 500 + "x" + ")" * 500 + '"': "limit",
    'parameters { name: "x" ints: [1] }': "'x'",
    'parameters { name: "PATH" ints: [1] }': "reserved",
    'derived { name: "d" expression: "hw.l9_bytes" }': "hw.l9_bytes",
    'cases { values: "m=1 n" }': "name=value",
    'cases { values: "m=1" } cases { values: "m=1" }': "duplicate",
    'cases { values: "m=1" baseline: "z=2" }': "'z' is not a parameter",
    EDIT.format("kernel.c", "absent", ""): "matches nothing",
    EDIT.format("kernel.c", "int", ""): "2 times (lines 1, 2)",
    EDIT.format("kernel.c", "(", ""): "bad pattern",
    EDIT.format("kernel.c", "(a)", "\\1"): "capture group",
    EDIT.format("kernel.c", "\\d", ""): "backslash",
    EDIT.format("kernel.c", "a;", "${xx}"): "'xx'",
    EDIT.format("kernal.c", "a;", ""): "did you mean 'kernel.c'",
    EDIT.format("../outside.c", "a", ""): "source_dir",
    EDIT.format("/etc/hostname", "a", ""): "source_dir",
    'source_dir: "nowhere"': "nowhere",
    "budget { trials: 0 }": "at least 1",
    'search { strategy: "genetic" }': "bayesian",
    'outcome_patterns { pattern: "a" outcome: "broken" }': "build_failed",
    'estimate { expression: "x * c" }': "'c'",
    "setup: “true”": "a curly quote “ (U+201C); type the straight quote",
    'setup: "echo 好”': "a curly quote ”",
    'setup： "true"  # 注释': "the sign ： (U+FF1A); type the plain :",
    'setup:\u00a0"true"': "no-break or wide space (U+00A0)",
    'constraints: "x ＞ 1"': "type the plain >",
    'cases { values: "m=1\u3000n=2" }': "wide space (U+3000)",
}


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda text: text[:60])
def test_a_mistake_is_refused_with_its_line_before_anything_is_built(bench, mistake):
    bench.write("kernel.c", "int a;\nint b;\n")
    bench.study(mistake, build="touch $NOTES/built")
    for command in ("space", "search"):
        message = bench.run(command, "config.pb", status=2).stderr
        assert "config.pb:7: " in message and MISTAKES[mistake] in message
    assert not (bench.notes / "built").exists() and not (bench.source / "tuner.db").exists()


def test_a_study_needs_a_check(bench):
    bench.study(check=None)
    assert "skip: true" in bench.run("search", "config.pb", status=2).stderr


def test_binary_text_and_json_read_alike_however_they_were_saved(bench):
    text = bench.study().read_bytes()
    expected = bench.json("space", "config.pb")
    binary = subprocess.run(
        ["protoc", "-I", ROOT / "proto", "--encode=tuner.v1.Study", "tuner/v1/study.proto"],
        input=text,
        capture_output=True,
        check=True,
    ).stdout
    as_json = {
        "name": "toy",
        "parameters": [{"name": "x", "range": {"min": 1, "max": 8}}],
        "baseline": "x=1",
        "check": {"command": "true"},
        "measure": {"command": BOWL, "timeout_seconds": 5},
    }
    forms = [text, json.dumps(as_json, indent=1).encode()]
    for form in [binary, *forms, *(b"\xef\xbb\xbf\r\n" + f.replace(b"\n", b"\r\n") for f in forms)]:
        bench.write("config.pb", form)
        assert bench.json("space", "config.pb") == expected
    for broken in (
        binary[:-3],
        binary + b"\xf8\x07\x01",
        b'{"nmae": 1}',
        text.decode().encode("utf-16"),
    ):
        bench.write("config.pb", broken)
        assert "config.pb" in bench.run("space", "config.pb", status=2).stderr


def test_a_curly_quote_is_text_inside_quotes_and_named_in_json(bench):
    bench.study('# “注释”\ncases { values: "word=甲，乙" } setup: "echo “好”"')
    assert bench.json("space", "config.pb")["legal"] == 8
    bench.write("config.pb", '{\n"name": “toy”}')
    assert "config.pb:2: a curly quote" in bench.run("space", "config.pb", status=2).stderr


def test_limits(bench):
    bench.study()
    with (bench.source / "weights.bin").open("wb") as sparse:
        sparse.truncate(5 << 30)
    assert "weights.bin" in bench.run("space", "config.pb", status=2).stderr
    bench.study("#" * (3 << 20))
    assert "limit" in bench.run("space", "config.pb", status=2).stderr


def test_a_link_out_of_the_source_is_refused(bench):
    bench.study()
    (bench.source / "outside").symlink_to("../notes")
    assert "leaves source_dir" in bench.run("search", "config.pb", status=2).stderr


def test_a_failing_baseline_shows_its_command_and_output(bench):
    bench.study(build="[ -e $NOTES/mended ] || { echo no such header; exit 1; }")
    message = bench.run("search", "config.pb", status=2).stderr
    assert "baseline failed" in message and "$NOTES/mended" in message
    assert "no such header" in message and len(bench.trials()) == 1
    (bench.notes / "mended").touch()
    assert bench.search()["config"] == {"x": 5}


def test_mistyped_names_and_options(bench):
    bench.study('cases { values: "m=1" } cases { values: "m=2" }')
    bench.search("--trials", 1)
    assert "did you mean 'toy'" in bench.run("best", "tyo", status=2).stderr
    assert "did you mean 'toy'" in bench.run("trials", "Toy", status=2).stderr
    assert "did you mean 'search'" in bench.run("serach", status=2).stderr
    assert "'m=1', 'm=2'" in bench.run("best", "toy", status=2).stderr
    assert "'m=1', 'm=2'" in bench.run("search", "config.pb", "--case", "m=3", status=2).stderr
    assert "--trials" in bench.run("search", "config.pb", "--trials", "-4", status=2).stderr
    assert "not a parameter" in bench.run("try", "config.pb", "y=1", status=2).stderr


def test_a_query_never_creates_a_database(bench):
    for query in (["best", "toy"], ["trials", "toy"], ["studies"]):
        assert "no database" in bench.run(*query, status=1).stderr
    assert os.listdir(bench.source) == []


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_newer_format_and_a_foreign_folder_are_left_unharmed(bench):
    bench.study()
    bench.search("--trials", 1)
    bench.write("tuner.db/TUNER_DATABASE", "format 99 id 0\n")
    bench.write("photos/cat.jpg", "cat")
    before = contents(bench.source)
    for command in (["search", "config.pb"], ["best", "toy"]):
        assert "newer" in bench.run(*command, status=2).stderr
        for place in ("photos", "photos/cat.jpg"):
            assert "not a tuner database" in bench.run(*command, "--db", place, status=2).stderr
    assert contents(bench.source) == before


def test_a_held_database_refuses_a_search_and_answers_queries(bench):
    bench.study(measure=f"while [ $x = 4 ] && [ ! -e $NOTES/go ]; do sleep 0.02; done; {BOWL}")
    search = bench.start("search", "config.pb", "--strategy", "exhaustive")
    wait_until(lambda: "[3/100]" in search.log.read_text())
    assert "in use by another search" in bench.run("search", "config.pb", status=2).stderr
    assert list(bench.outcomes()) == [1, 2, 3]
    assert (bench.best()["config"], bench.best()["confirmed"]) == ({"x": 3}, False)
    (bench.notes / "go").touch()
    assert search.wait() == 0


def test_a_full_disk_gets_a_plain_message_and_loses_nothing(bench):
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private_mounts, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace, for a small disk")
    bench.study(
        measure="[ $x = 4 ] && [ ! -e $NOTES/full ] && "
        '{ touch $NOTES/full; cat /dev/zero > "$DISK/f"; }'
        f" 2>/dev/null; head -c 9000 /dev/urandom | base64; {BOWL}"
    )
    script = """
        export DISK=$PWD/../disk TUNER_DB=$PWD/../disk/db
        mkdir $DISK && mount -t tmpfs -o size=4m tmpfs $DISK
        "$0" search config.pb --strategy exhaustive; echo "status $?"
        "$0" search config.pb --strategy exhaustive; echo "status $?"
        "$0" trials toy --purpose search --json | wc -l
        rm $DISK/f
        "$0" search config.pb --strategy exhaustive; echo "status $?"
        "$0" trials toy --purpose search --json | wc -l
    """
    result = subprocess.run(
        [*private_mounts, "bash", "-c", script, bench.program],
        cwd=bench.source,
        env=bench.environment,
        capture_output=True,
        text=True,
    )
    marks = [
        line for line in result.stdout.splitlines() if line.startswith("status") or line.isdigit()
    ]
    assert marks == ["status 1", "status 1", "3", "status 0", "8"], result.stderr
    assert result.stderr.count("no space left on its disk") == 2
