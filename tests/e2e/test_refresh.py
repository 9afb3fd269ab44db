"""`tuner init --refresh` follows a rewrite, and `--skill` writes the skill."""

import json
import re
import shlex

import pytest
from ascend_host import copy_ready, rewrite

DEVICE = ("--device", "Ascend910B3")
TRITON = """
import torch, triton
import triton.language as tl

@triton.jit
def add_kernel(x, y, out, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + places, tl.load(x + places, places < n) + tl.load(y + places, places < n))

def add(x, y):
    out = torch.empty_like(x)
    add_kernel[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, y, out, len(x), BLOCK=1024)
    return out
"""


def start(bench, name, kind=None, *options):
    copy_ready(bench, name).unlink()
    (bench.source / "runtime.pb").unlink(missing_ok=True)
    bench.run("init", kind or name, *options)
    return bench.source / "config.pb"


def refresh(bench, *arguments):
    done = bench.run("init", "--refresh", "--json", *arguments)
    result = json.loads(done.stdout)
    assert done.stderr == ""
    assert result["valid"], result
    assert bench.json("init", "--refresh", *arguments)["written"] == []
    return result


def baseline_of(study):
    pairs = "".join(re.findall(r'"(.*)"', re.search(r'baseline:(\s*".*")+', study.read_text())[0]))
    return dict(pair.split("=") for pair in shlex.split(pairs))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ascend-c", []),
        ("catlass", ["--only", "basic.cpp", "--only", "driver.h"]),
        ("pypto", []),
        ("torch-extension", []),
        ("triton-swiglu", []),
    ],
)
def test_unchanged_source_changes_nothing(bench, name, options):
    start(bench, name, name.removesuffix("-swiglu"), *options)
    result = refresh(bench)
    assert (result["written"], result["diff"], result["to_do"][len(result["left"]) :]) == (
        [],
        "",
        [],
    )


@pytest.mark.parametrize("saved_as", ["plain", "with a BOM and CRLF", "by an older init"])
def test_the_users_own_lines_stay(bench, saved_as):
    study = start(bench, "ascend-c")
    own = [
        'parameters {\n  name: "tile_length"  # 我的范围\n  ints: [512, 4096]\n}',
        "constraints: 'block_dim != 2'  # a } in a comment",
        'build { command: "make # all" }',
    ]
    rewrite(study, r'^parameters { name: "tile_length".*', f"# Mine.\n{own[0]}\n{own[1]}")
    rewrite(study, r"^build .*", own[2])
    rewrite(study, r'^constraints: "block_dim <=.*\n', "")
    if saved_as == "by an older init":
        rewrite(study, r"^# (init |`tuner init --refresh).*\n", "")
    if "BOM" in saved_as:
        study.write_bytes(b"\xef\xbb\xbf" + study.read_bytes().replace(b"\n", b"\r\n"))
    rewrite(bench.source / "add_relu.asc", "TILE_LENGTH = 1024", "TILE_LENGTH = 4096")
    assert "tuner init --refresh" in bench.run("space", ".", *DEVICE, status=2).stderr

    assert "4096" in refresh(bench)["diff"]
    text = study.read_text(encoding="utf-8-sig")
    assert all(line in text for line in [*own, "# Mine."]) and "block_dim <=" not in text
    assert baseline_of(study)["tile_length"] == "4096" and "1024\\\\b" not in text
    assert study.read_bytes().count(b"\r\n") == text.count("\n") * ("BOM" in saved_as)


def test_sites_come_and_go_with_their_rules(bench):
    study = start(bench, "ascend-c")
    study.write_text(study.read_text() + 'constraints: "buffer_num < 4"')
    source = bench.source / "add_relu.asc"
    before = source.read_text()
    rewrite(source, r"^constexpr int32_t BUFFER_NUM.*\n", "")
    rewrite(source, "BUFFER_NUM", "(1 + (length > 0))")
    told = refresh(bench, ".")["to_do"][-1]
    assert "reads buffer_num" in told and "buffer_num" not in study.read_text()

    source.write_text(before)
    refresh(bench, "ASCEND-C")
    assert baseline_of(study) == {"block_dim": "8", "tile_length": "1024", "buffer_num": "2"}
    assert "(buffer_num) * (tile_length * 4) <= hw.ub_bytes" in study.read_text()


def test_a_parameter_that_the_user_removed_stays_away(bench):
    study = start(bench, "pypto")
    rewrite(study, r"^edits {[^}]*\$\{x_none_cacheable}.*\n(.*\n)*?}\n", "")
    rewrite(study, r'^parameters { name: "x_none_cacheable".*\n', "")
    rewrite(study, r"x_none_cacheable=false ?", "")
    rewrite(
        bench.source / "mlp.py", r"set_vec_tile_shapes\(32, 256\)", "set_vec_tile_shapes(16, 256)"
    )
    refresh(bench)
    assert "x_none_cacheable" not in study.read_text() and baseline_of(study)["vec1_0"] == "16"


def test_a_new_launch_keyword_reaches_the_harness_file(bench):
    bench.write("add.py", TRITON)
    bench.run("init", "triton", "--device", "gpu")
    rewrite(
        bench.source / "tune.py", r"    raise NotImplementedError.*`inputs`.*", "    return 'mine'"
    )
    bench.write("add.py", TRITON.replace("BLOCK", "WIDTH"))
    assert refresh(bench)["written"] == ["config.pb", "tune.py"]
    harness = (bench.source / "tune.py").read_text()
    assert '"WIDTH"' in harness and "BLOCK" not in harness and "'mine'" in harness
    assert "BLOCK" not in (bench.source / "config.pb").read_text()


def test_what_cannot_be_refreshed_is_left_alone(bench):
    assert "no study to refresh" in bench.run("init", "--refresh", status=2).stderr
    study = bench.study()
    assert "which kind" in bench.run("init", "--refresh", status=2).stderr
    study.write_text(broken := study.read_text() + "cases {")
    assert "config.pb:" in bench.run("init", "command", "--refresh", status=2).stderr
    assert study.read_text() == broken


def test_the_skill_is_no_source_and_names_only_real_options(bench):
    bench.study()
    revision = bench.json("space", ".")["revision"]
    [path] = bench.json("init", "--skill")["written"]
    assert bench.json("space", ".")["revision"] == revision
    skill = (bench.source / path).read_text()
    assert re.match(r"---\nname: tuner\ndescription: .{50,1024}\n---\n", skill)
    for command, rest in re.findall(r"`tuner (\w+)([^`]*)`", skill):
        usage = bench.run(command, "--help").stdout
        assert all(option in usage for option in re.findall(r"--[\w-]+", rest))
    assert bench.json("init", "--skill", ".")["written"] == []
    bench.write(path, "mine")
    assert "overwrites nothing" in bench.run("init", "--skill", status=2).stderr
