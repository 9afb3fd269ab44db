"""What `tuner init pypto` and `tuner init triton` find, and the rules and edits that they write."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest
from workbench import ROOT

SCRIPT = """
if __name__ == "__main__":
    torch.testing.assert_close(kernel(), 1)
"""


def operator(body, *, dtype="FP16", layout="", decorator="@pypto.frontend.jit", before=""):
    tensor = f"pypto.Tensor([], pypto.DT_{dtype}{layout})"
    head = f"import pypto\n{dedent(before)}\n{decorator}\ndef kernel(a: {tensor}, b: {tensor}):\n"
    return head + indent(dedent(body), "    ") + "\n" + SCRIPT


def init(bench, kind="pypto", *arguments):
    report = bench.json("init", kind, *arguments)
    assert report["valid"], report
    return report


def edited(bench, *pairs, study="config.pb", file="op.py"):
    """The file as a trial gets it. The study's commands give way to ones that need no device."""
    text = (bench.source / study).read_text()
    text = re.split(r"^(# Without CANN|toolchain)", text, flags=re.MULTILINE)[0]
    commands = 'check { skip: true } measure { command: "echo time_us=1" }'
    bench.write(study, text.removesuffix(commands) + commands)
    bench.use_stand_ins(npus=1)
    return Path(bench.json("try", study, "--keep", *pairs)["workspace"], file).read_bytes()


def same_code(actual, expected):
    assert ast.unparse(ast.parse(actual)) == ast.unparse(ast.parse(expected))


def broken_rule(bench, baseline="", device="Ascend910B1"):
    """The constraint that the baseline breaks, with the pairs `baseline` laid over it."""
    if baseline:
        text = (bench.source / "config.pb").read_text()
        bench.write("config.pb", f'{text}cases {{ values: "x=1" baseline: "{baseline}" }}')
    result = bench.run("space", "config.pb", "--device", device)
    assert "not among its values" not in result.stderr
    return result.stderr.partition("it breaks the ")[2]


NZ = ", format=pypto.TileOpFormat.TILEOP_NZ"
FULL_L0C = "[256, 256], [64, 64], [256, 256]"
ONE_ROW = "[1, 1], [512, 1024], [16, 16]"
TALL = "[512, 512], [64, 64], [64, 64]"


@pytest.mark.parametrize(
    ("tile", "facts", "broken"),
    [
        ("[128, 128], [64, 256], [256, 256]", {}, None),
        (FULL_L0C, {}, "hw.l0c_bytes"),
        (FULL_L0C, {"device": "Ascend950PR_9579"}, None),
        ("[128, 128], [128, 128], [256, 256]", {"dtype": "FP32"}, "hw.l0b_bytes"),
        ("[128, 128], [128, 1024], [256, 256]", {}, "hw.l1_bytes"),
        ("[128, 128], [64, 96], [128, 128]", {}, "cube1_k1 % cube1_k0"),
        ("[32, 32], [48, 48], [64, 64]", {"dtype": "INT8"}, "cube1_k0 * cube1_bytes % 32"),
        ("[32, 32], [48, 48], [64, 64]", {}, None),
        (ONE_ROW, {}, None),
        (ONE_ROW, {"more": ", a_trans=True"}, "cube1_m0 * cube1_bytes % 32"),
        (ONE_ROW, {"layout": NZ}, "cube1_m0 % 16"),
        (f"{TALL}, True", {"dtype": "BF16"}, "not cube1_split_k"),
        (f"{TALL}, False", {"dtype": "BF16"}, None),
        (f"{TALL}, True", {"dtype": "FP32"}, "hw.l0a_bytes"),
        ("[16, 16], [32, 32], [512, 512]", {}, None),
        ("[16, 16], [32, 32], [512, 512]", {"more": ", extend_params={'bias_tensor': b}"}, "bias"),
        ("[16, 16], [32, 32], [512, 512]", {"more": ", extend_params={'scale_tensor': b}"}, "2048"),
    ],
)
def test_the_verdict_on_a_cube_tile(bench, tile, facts, broken):
    dtype = facts.get("dtype", "FP16")
    body = f"pypto.set_cube_tile_shapes({tile})\npypto.matmul(a, b, a.dtype{facts.get('more', '')})"
    bench.write("op.py", operator(body, dtype=dtype, layout=facts.get("layout", "")))
    init(bench)
    rule = broken_rule(bench, device=facts.get("device", "Ascend910B1"))
    assert broken in rule if broken else not rule


@pytest.mark.parametrize(
    ("dtype", "tile", "baseline", "broken"),
    [
        ("FP32", "4, 4", "", "vec1_1 * vec1_bytes % 32"),
        ("FP32", "4, 8", "", None),
        ("FP32", "32, 512", "vec1_0=64", "hw.ub_bytes"),
        ("FP16", "32, 512", "vec1_0=64", None),
    ],
)
def test_the_verdict_on_a_vector_tile(bench, dtype, tile, baseline, broken):
    body = f"pypto.set_vec_tile_shapes({tile})\npypto.sum(a, -1)"
    bench.write("op.py", operator(body, dtype=dtype))
    init(bench)
    rule = broken_rule(bench, baseline)
    assert broken in rule if broken else not rule


def test_an_unroll_list_is_read_as_pypto_reads_it_and_only_divisor_chains_are_tried(bench):
    bench.write("op.py", operator("for i in pypto.loop(77, unroll_list=[16, 64, 4]): pass"))
    init(bench)
    assert "unroll1=64,16,4,1" in (bench.source / "config.pb").read_text()
    assert not broken_rule(bench)
    assert b"unroll_list=[32, 8, 1]" in edited(bench, "unroll1=32,8,1")
    assert "outside the space" in bench.run("try", "config.pb", "unroll1=4,3,1").stderr


def test_sites_that_read_alike_are_edited_apart(bench):
    body = "pypto.set_vec_tile_shapes({}, 64)\n" * 3
    bench.write("op.py", operator(body.format(8, 8, 16)))
    init(bench)
    decorator = '@pypto.frontend.jit(pass_options={"vec_nbuffer_setting": {-1: 2}})'
    same_code(
        edited(bench, "vec1_0=16", "vec2_0=4", "vec3_0=8", "vec_nbuffer='{-1: 2}'"),
        operator(body.format(16, 4, 8), decorator=decorator),
    )


def test_names_are_followed_to_their_literals_and_left_as_they_are(bench):
    settings = """
        from dataclasses import dataclass
        WIDTH = 2 * 128
        @dataclass
        class Tiles:
            cube: list
            rows: int = 8
    """
    before = """
        from settings import WIDTH, Tiles
        from pypto import set_vec_tile_shapes as vector
        def part(tiles, pair, rows):
            first, _ = pair
            pypto.set_cube_tile_shapes({m}, k={k}, n=[rows, rows])
            vector({vector})
            vector({starred})
        def unused():
            vector(1, 16)
    """
    body = "part(Tiles([32, 64]), (16, 128), a.shape[0])"
    decorator = "@pypto.jit(pass_options=made_elsewhere())"
    now = {"m": "tiles.cube", "k": "[first, pair[1]]", "vector": "tiles.rows, WIDTH"}
    bench.write("settings.py", dedent(settings))
    bench.write(
        "op.py", operator(body, before=before.format(**now, starred="*pair"), decorator=decorator)
    )
    report = init(bench)
    assert [line.partition(" ")[2] for line in report["found"][:3]] == [
        "cube1, the cube tile [32, 64], [16, 128], ?",
        "vec1, the vector tile 8, 256",
        "vec2, the vector tile 16, 128",
    ]
    assert "op.py:7: not tuned: the cube tile's n: no constant" in report["to_do"]
    assert any("pass_options: no constant" in line for line in report["to_do"])
    then = {"m": "[16, 64]", "k": "[32, 128]", "vector": "8, 128", "starred": "4, 128"}
    same_code(
        edited(bench, "cube1_m0=16", "cube1_k0=32", "vec1_1=128", "vec2_0=4"),
        operator(body, before=before.format(**then), decorator=decorator),
    )


def test_a_name_with_two_values_is_not_guessed(bench):
    body = "rows = 8\nif a.shape[0] > 9:\n    rows = 16\npypto.set_vec_tile_shapes(rows, 64)"
    bench.write("op.py", operator(body))
    assert "op.py:8: vec1, the vector tile ?, 64" in init(bench)["found"]


def test_a_block_is_tuned_where_it_is_defined_and_a_size_is_not(bench):
    body = """
        for i in pypto.loop(ROWS // STEP{unroll}):
            pypto.set_vec_tile_shapes(STEP, 64)
            pypto.view(a, [STEP, COLUMNS], [i * STEP, 0])
    """
    code = {"before": "ROWS, STEP, COLUMNS = 512, {}, 64", "decorator": "@pypto.jit(**more)"}
    bench.write("op.py", operator(body.format(unroll=""), **code).replace("{}", "32"))
    init(bench)
    same_code(
        edited(bench, "block_step=16", "unroll1=4,2,1"),
        operator(body.format(unroll=", unroll_list=[4, 2, 1]"), **code).replace("{}", "16"),
    )


def test_a_page_size_is_no_block(bench):
    body = """
        for i in pypto.loop(a.shape[0] // PAGE):
            pypto.set_vec_tile_shapes(8, a.shape[1])
            pypto.view(a, [PAGE, 64], [b[i].max(0) * PAGE, 0])
        for i in pypto.loop(a.shape[0] // GROUP):
            pypto.view(a, [GROUP, 64], [i * GROUP, 0])
        for i in pypto.loop(a.shape[0] // FOUR):
            pypto.view(a, [FOUR, 64], [i * FOUR + 3, 0])
    """
    before = "import torch\nPAGE, GROUP, FOUR = 128, 32, 4\nscales = torch.ones(4096 // GROUP)"
    bench.write("op.py", operator(body, before=before))
    left = {one["name"]: one["reason"] for one in init(bench)["left"]}
    assert left["PAGE"].startswith("a table holds the numbers")
    assert left["FOUR"].startswith("its last row is written out as 3")
    assert left["GROUP"] == "it also shapes the tensor that is made at op.py:4"
    assert left["the vector tile's a.shape[1]"].endswith("a tensor's shape")
    assert "block_" not in (bench.source / "config.pb").read_text()


def test_sizes_from_callers_that_differ_and_from_a_cap_are_tuned(bench):
    code = """
        import pypto
        @pypto.jit(**more)
        def kernel(a, step, tile):
            for i in pypto.loop(a.shape[0] // step, unroll_list=unknown):
                pypto.set_vec_tile_shapes(min(a.shape[0], {}), {})
                pypto.view(a, [step, 64], [i * step, 0])
        def test_both():
            settings = [{}, 64]
            kernel(x, *settings)
            assert_close(kernel(x, {}, 128))
    """
    bench.write("op.py", dedent(code).format(4, "tile", 16, 32))
    assert any(
        "callers differ on step; `baseline` lists 16" in line for line in init(bench)["to_do"]
    )
    same_code(
        edited(bench, "block_step=8", "vec1_0=2", "vec1_1=32"), dedent(code).format(2, 32, 8, 8)
    )


def test_a_tile_that_no_operation_gets_is_left(bench):
    body = """
        width = 32
        pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16])
        if a.shape[0] > 9:
            pypto.set_cube_tile_shapes([32, 32], [32, 32], [16, 16])
        else:
            pypto.set_cube_tile_shapes([64, 64], [32, 32], [16, 16])
        if width != 32:
            pypto.set_vec_tile_shapes(8, 64)
        pypto.matmul(a, b, pypto.DT_FP32)
    """
    bench.write("op.py", operator(body, dtype="INT8"))
    report = init(bench)
    assert [(one["place"], one["reason"]) for one in report["left"]] == [
        ("op.py:7", "another tile replaces it before any operation"),
        ("op.py:13", "it needs `width != 32` true, which this kernel never has"),
    ]
    assert (bench.source / "config.pb").read_text().count('_bytes" expression: "1"') == 2
    assert any(line.startswith("op.py:8: some sites act only") for line in report["to_do"])


@pytest.mark.parametrize(("device", "tuned"), [("npu", "kernel"), ("Ascend950PR_9589", "for_950")])
def test_the_kernel_for_the_device_is_chosen(bench, device, tuned):
    before = "@pypto.jit\ndef for_950(a): pypto.set_vec_tile_shapes(8, 64)\nfor_950(1)"
    bench.write("op.py", operator("pypto.set_vec_tile_shapes(8, 64)", before=before))
    init(bench, "pypto", "--device", device)
    assert f'"SWIMLANE_KERNEL" value: "{tuned}"' in (bench.source / "config.pb").read_text()


def test_options_that_the_code_sets_are_tuned_in_place_and_runtime_ones_apart(bench):
    decorator = "@pypto.frontend.jit(runtime_options={{{}'device_sched_mode': {}}})"
    body = """
        pypto.set_pass_options(cube_l1_reuse_setting={{-1: ({}, "left")}}, ooo_sched_mode="{}")
        a.set_cache_policy(pypto.CachePolicy.NONE_CACHEABLE, {})
    """
    now, then = body.format(2, "", True), body.format(8, "HLF", False)
    bench.write("op.py", operator(now, decorator=decorator.format("", 1)))
    init(bench)
    same_code(
        edited(bench, "cube_l1_reuse=8", "ooo_sched_mode=HLF", "a_none_cacheable=false"),
        operator(then, decorator=decorator.format("", 1)),
    )
    same_code(
        edited(bench, "device_sched_mode=3", "stitch_function_max_num=64", study="runtime.pb"),
        operator(now, decorator=decorator.format("'stitch_function_max_num': 64, ", 3)),
    )


@pytest.mark.parametrize(
    ("start", "encoding", "newline"),
    [("\ufeff", "utf-8", "\r\n"), ("# coding: gbk\n", "gbk", "\n")],
)
def test_a_file_as_people_save_it(bench, start, encoding, newline):
    def saved(rows):
        body = f'note = "分块"; pypto.set_vec_tile_shapes(\n    {rows},  # 行 $1 \\\n    64,\n)'
        code = start + operator(body, decorator="@pypto.jit(**more)")
        return code.replace("\n", newline).encode(encoding)

    bench.write("op.py", saved(8))
    init(bench)
    assert edited(bench, "vec1_0=16") == saved(16)


def test_a_fixed_device_follows_the_trial(bench):
    before = """
        import os
        os.environ["ASCEND_RT_VISIBLE_DEVICES"] = "7"
        os.environ["TILE_FWK_DEVICE_ID"] = "7"
        card = 7
        chosen = ["npu:7", f"npu:{card}", os.environ["TILE_FWK_DEVICE_ID"], 7]
        def choose(): torch.npu.set_device(7)
    """
    bench.write("op.py", operator("pypto.set_vec_tile_shapes(8, 64)", before=before))
    assert sum("follows $TUNER_DEVICE" in line for line in init(bench)["found"]) == 5
    code = edited(bench).decode().partition("@pypto")[0].replace("import pypto", "")
    assert "set_device(7)" not in code
    script = code + "print(chosen, os.environ.get('ASCEND_RT_VISIBLE_DEVICES'))"
    result = subprocess.run(
        [sys.executable, "-c", script], env={"TUNER_DEVICE": "3"}, capture_output=True, text=True
    )
    assert result.stdout == "['npu:3', 'npu:3', '3', 7] None\n"


def test_a_file_that_cannot_be_parsed_is_named_and_no_code_runs(bench):
    bench.write("old.py", "import pypto\nprint 'tiles'\n")
    bench.write("binary.py", b"\xff\x00")
    bench.write("deep.py", "x = " + "1 + " * 100_000 + "1")
    message = bench.run("init", "pypto", status=2).stderr
    assert "no function under @pypto.frontend.jit" in message
    assert "old.py:2: cannot be parsed" in message

    before = "open(os.environ['NOTES'] + '/ran', 'w').write('ran')"
    bench.write("op.py", operator("pypto.set_vec_tile_shapes(8, 64)", before=before))
    named = [line.partition(":")[0] for line in init(bench)["to_do"] if "be parsed" in line]
    assert named == ["binary.py", "deep.py", "old.py"]
    assert not bench.noted("ran")


def test_only_chooses_among_operators_and_nothing_is_overwritten(bench):
    for name in ("first.py", "second.py"):
        bench.write(name, operator("pypto.set_vec_tile_shapes(8, 64)"))
    assert any("--only: second.py" in line for line in init(bench)["to_do"])
    (bench.source / "config.pb").unlink()
    assert "runtime.pb exists" in bench.run("init", "pypto", status=2).stderr
    for name in ("runtime.pb", "tune.py"):
        (bench.source / name).unlink()
    found = init(bench, "pypto", "--only", "second.py")["found"]
    assert {line.partition(":")[0] for line in found} == {"second.py"}


def test_an_operators_test_is_found_in_a_folder_of_many(bench):
    kernel = operator("pypto.set_vec_tile_shapes(8, 64)").removesuffix(SCRIPT)
    for number in range(12):
        bench.write(f"ops/op{number}.py", kernel)
    bench.write("tests/test_first.py", "from ops.op0 import kernel" + SCRIPT)
    report = init(bench)
    assert any(line.startswith("tests/test_first.py: checks") for line in report["found"])
    assert any(line.endswith("and 6 more") for line in report["to_do"])


def test_more_sites_than_a_study_holds(bench):
    bench.write("op.py", operator("pypto.set_vec_tile_shapes(8, 64)\n" * 130))
    assert any("the study is full" in line for line in init(bench)["to_do"])


def test_the_ready_studies_are_what_init_writes(bench):
    for name in ("pypto", "pypto-runtime"):
        assert bench.json("space", name, "--device", "Ascend910B3")["study"] == name
    ready = ROOT / "configs/pypto"
    beside = ROOT / "configs/pypto-runtime/config.pb"
    assert bench.json("space", beside, "--device", "Ascend910B3")["study"] == "pypto-runtime"
    same = beside.read_text().replace('source_dir: "../pypto"\n', "")
    assert same == (ready / "runtime.pb").read_text()
    for name in ("mlp.py", "tune.py"):
        bench.write(f"pypto/{name}", (ready / name).read_bytes())
    report = init(bench, "pypto", "pypto")
    assert report["to_do"] == []
    assert report["written"] == ["pypto/config.pb", "pypto/runtime.pb"]
    for path in report["written"]:
        assert (bench.source / path).read_text() == (ready.parent / path).read_text()


TRITON = """
import torch_npu
import triton
import triton.language as tl
{before}
@triton.jit
def kernel(x, N: tl.constexpr, XBLOCK: tl.constexpr, XBLOCK_SUB: tl.constexpr = 256):
    for done in range(0, XBLOCK, XBLOCK_SUB):
        tl.arange(0, XBLOCK_SUB)

def operator(x):
    {launch}
"""


def launch_keywords(bench):
    body = ast.parse((bench.source / "tune.py").read_text()).body
    values = [node.value for node in body if ast.unparse(node).startswith("launch_keywords")]
    return ast.literal_eval(values[0])["kernel"]


def test_triton_keywords_go_through_the_harness(bench):
    launch = "kernel[lambda meta: (4096 // meta['XBLOCK'],)](x, 4096, 1024, multibuffer=False)"
    bench.write("op.py", TRITON.format(before="", launch=launch))
    report = init(bench, "triton")
    assert report["found"][1].endswith("XBLOCK=1024 XBLOCK_SUB=256 multibuffer=false")
    assert [*launch_keywords(bench)] == ["XBLOCK", "XBLOCK_SUB", "multibuffer"]
    assert "XBLOCK % XBLOCK_SUB" in broken_rule(bench, "XBLOCK=256 XBLOCK_SUB=512")


def test_a_triton_constant_that_the_grid_uses_is_edited(bench):
    launch = "kernel[(triton.cdiv(4096, SIZE),)](x, 4096, XBLOCK=SIZE)"
    bench.write("op.py", TRITON.format(before="SIZE = 1024", launch=launch))
    init(bench, "triton")
    assert "XBLOCK" not in launch_keywords(bench)
    same_code(edited(bench, "XBLOCK=512"), TRITON.format(before="SIZE = 512", launch=launch))


@pytest.mark.parametrize(
    ("launch", "why"),
    [
        ("kernel[(triton.cdiv(4096, 1024),)](x, 4096, 1024)", "the grid has its own 1024"),
        ("kernel[(1,)](x, 4096, triton.next_power_of_2(len(x)))", "no constant"),
    ],
)
def test_a_triton_block_that_cannot_be_set_is_named(bench, launch, why):
    bench.write("op.py", TRITON.format(before="", launch=launch))
    assert any(f"not tuned: XBLOCK: {why}" in line for line in init(bench, "triton")["to_do"])
    assert "XBLOCK" not in launch_keywords(bench)


def test_a_computed_triton_block_is_tuned_where_the_kernel_loops_by_it(bench):
    launch = "kernel[(1,)](x, 4096, 4096, min(len(x), 512))"
    bench.write("op.py", TRITON.format(before="", launch=launch))
    assert "XBLOCK_SUB=none" in init(bench, "triton")["found"][1]
    assert "XBLOCK_SUB" in launch_keywords(bench)


def test_an_autotune_list_gives_the_baseline_and_values(bench):
    before = """
def configs():
    return [triton.Config({"XBLOCK": size}, num_warps=8) for size in [3072, 1536]]
@triton.autotune(configs=configs(), key=[])"""
    code = TRITON.format(before=before, launch="kernel[grid](x, 4096)")
    bench.write("op.py", code.replace("import torch_npu", ""))
    report = init(bench, "triton")
    assert report["found"][1].endswith("XBLOCK=3072 XBLOCK_SUB=256 multibuffer=none num_warps=8")
    study = (bench.source / "config.pb").read_text()
    assert not broken_rule(bench, "XBLOCK=1536 multibuffer=false")
    bench.write("config.pb", study)
    assert "multibuffer" in broken_rule(bench, "multibuffer=false", device="NVIDIA H200")
