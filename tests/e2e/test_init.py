"""`tuner init` on C++ as people write it. Each edit is judged by the source that a trial gets."""

import re

import pytest
from ascend_host import on_ascend_host, rewrite

TILES = """
using L1TileShape = GemmShape<128, 256, 256>;
using L0TileShape = GemmShape<128, 256, 64>;
"""
TILE = ("tile_m=64", "tile_n=96", "tile_k=128", "l0_k=32")


def init(bench, kind, files, *arguments):
    for name, text in files.items():
        bench.write(name, text)
    result = bench.json("init", kind, *arguments)
    assert result["valid"], result["to_do"]
    return result


def baseline(bench, study="config.pb"):
    lines = re.search(r'baseline:(\s+".*")+', (bench.source / study).read_text())[0]
    return "".join(re.findall(r'"(.*)"', lines))


def edited(bench, name, *values, study="config.pb"):
    """The file as a trial with these values has it."""
    on_ascend_host(bench)
    text = (bench.source / study).read_text()
    commands = r"(?m)^(build|prepare|check|measure|reference|toolchain) \{(.*\}$|(?s:.*?)^\})"
    bench.write(
        study,
        re.sub(commands, "", text)
        + f'check {{ command: "cp {name} $NOTES/edited" }} measure {{ command: "echo time_us=1" }}',
    )
    bench.run("try", study, *values)
    bench.write(study, text)
    return (bench.notes / "edited").read_bytes().decode(errors="replace")


def test_comments_and_dead_code_hold_no_sites(bench):
    source = f"""
// using L1TileShape = GemmShape<16, 16, 16>;
/* using L0TileShape = GemmShape<16, 16, 16>; */
const char* home = "http://example"; {TILES}
#if 0
using L1TileShape = GemmShape<32, 32, 32>;
#endif
"""
    result = init(bench, "catlass", {"a.cpp": source})
    assert result["found"] == [
        "a.cpp:5: L1TileShape 128 x 256 x 256",
        "a.cpp:6: L0TileShape 128 x 256 x 64",
    ]
    expected = source.replace("128, 256, 256", "64, 96, 128").replace("128, 256, 64", "64, 96, 32")
    assert edited(bench, "a.cpp", *TILE) == expected


def test_a_file_with_a_bom_crlf_and_chinese_comments_keeps_them(bench):
    def saved(text):
        return ("\ufeff// 分块\n" + text).replace("\n", "\r\n")

    init(bench, "catlass", {"a.cpp": saved(TILES.replace("= ", "=  // 大小\n    "))})
    assert edited(bench, "a.cpp", *TILE) == saved(
        "\nusing L1TileShape =  // 大小\n    GemmShape<64, 96, 128>;"
        "\nusing L0TileShape =  // 大小\n    GemmShape<64, 96, 32>;\n"
    )


def test_tla_tiles_named_sides_and_a_second_definition(bench):
    l1 = "using L1TileShape = Shape<_128, Int<kN>, _256>;\n"
    source = f"constexpr int kN = 2 * 128U;\n{l1}{l1}using L0TileShape = Shape<_128, _256, _64>;\n"
    init(bench, "catlass", {"a.cpp": source})
    assert baseline(bench) == "tile_m=128 tile_n=256 tile_k=256 l0_k=64"
    assert edited(bench, "a.cpp", *TILE).count("Shape<Int<64>, Int<96>, Int<128>>;") == 2


@pytest.mark.parametrize(
    ("layout", "now", "choices"),
    [
        ("layout::ColumnMajor", "tile_m=256", "GemmShape<64, 96, 128>, GemmShape<128, 256, 256>>"),
        ("layout::RowMajor", "tile_m=128", "GemmShape<256, 128, 256>, GemmShape<64, 96, 128>>"),
    ],
)
def test_a_conditional_tile_is_edited_in_the_branch_that_is_taken(bench, layout, now, choices):
    source = f"""using LayoutA = {layout};
using L1TileShape = std::conditional_t<
    std::is_same_v<LayoutA, layout::ColumnMajor> && !false,
    GemmShape<256, 128, 256>, GemmShape<128, 256, 256>>;
using L0TileShape = GemmShape<128, 256, 64>;
"""
    init(bench, "catlass", {"a.cpp": source})
    assert baseline(bench).startswith(now)
    assert choices in edited(bench, "a.cpp", *TILE)


def test_a_condition_that_cannot_be_decided_is_replaced_and_reported(bench):
    choice = "std::conditional_t<WIDE, GemmShape<64, 256, 256>, GemmShape<128, 256, 256>>"
    result = init(bench, "catlass", {"a.cpp": TILES.replace("GemmShape<128, 256, 256>", choice)})
    assert any("a.cpp:2: the tile depends on a condition" in line for line in result["to_do"])
    assert "L1TileShape = GemmShape<64, 96, 128>;" in edited(bench, "a.cpp", *TILE)


def test_a_side_that_is_no_constant_is_listed_and_the_others_are_tuned(bench):
    result = init(bench, "catlass", {"a.cpp": TILES.replace("128", "ROWS")})
    assert baseline(bench) == "l1_n=256 l1_k=256 l0_n=256 l0_k=64"
    assert [one["name"] for one in result["left"]] == ["L1TileShape's m", "L0TileShape's m"]
    assert "<ROWS, 128, 32>" in edited(bench, "a.cpp", "l0_n=128", "l0_k=32")


def test_a_swizzle_for_each_direction_can_be_kept_or_fixed(bench):
    swizzles = (
        "using A = GemmIdentityBlockSwizzle<3, 0>;\nusing B = GemmIdentityBlockSwizzle<3, 1>;"
    )
    init(bench, "catlass", {"a.cpp": TILES + swizzles})
    assert "swizzle_direction=-1" in baseline(bench)
    for direction, expected in ((-1, ["5, 0", "5, 1"]), (1, ["5, 1", "5, 1"])):
        text = edited(bench, "a.cpp", "swizzle_offset=5", f"swizzle_direction={direction}")
        assert re.findall(r"Swizzle<(.*)>", text) == expected


def test_the_policy_takes_its_kernel_class_and_header_along(bench):
    source = f"""#include "catlass/gemm/kernel/basic_matmul_preload.hpp"
constexpr bool kUnitFlag = true;
using DispatchPolicy = Gemm::MmadAtlasA2Preload<kUnitFlag, true>;
using EpiloguePolicy = Epilogue::Plain;{TILES}
using Kernel = Gemm::Kernel::BasicMatmulPreload<Block, void, Swizzle>;
"""
    init(bench, "catlass", {"a.cpp": source})
    expected = source.replace("_preload", "").replace("MatmulPreload", "Matmul")
    expected = expected.replace("Preload<kUnitFlag, true>", "Pingpong<kUnitFlag>")
    values = ("policy=pingpong", "unit_flag=false", "shuffle_k=false")
    assert edited(bench, "a.cpp", *values) == expected.replace("= true", "= false")


def test_an_example_is_built_from_the_checkout_that_holds_it(bench):
    files = {
        "include/catlass/catlass.hpp": TILES,
        "scripts/build.sh": "",
        "examples/07_mine/CMakeLists.txt": "catlass_example_add_executable(07_mine cube a.cpp)",
        "examples/07_mine/a.cpp": TILES + "using ArchTag = Arch::Ascend950;",
    }
    init(bench, "catlass", files, "examples/07_mine")
    study = "examples/07_mine/config.pb"
    text = (bench.source / study).read_text()
    assert '"bash scripts/build.sh -DCATLASS_ARCH=3510 07_mine"' in text
    assert '"./output/bin/07_mine"' in text
    assert "<64, 96, 128>" in edited(bench, "examples/07_mine/a.cpp", *TILE, study=study)


KERNEL = """#include "kernel_operator.h"
constexpr int32_t TOTAL = 8 * 2048;
constexpr int32_t USE_CORE_NUM = 8;
constexpr int32_t TILE_NUM = 8;  // TILE_NUM = 4 was slower
#define BUFFER_NUM 2
constexpr int32_t TILE_LENGTH = TOTAL / USE_CORE_NUM / TILE_NUM;

__global__ __aicore__ void twice(GM_ADDR x, GM_ADDR y) {
  using namespace AscendC;
  GlobalTensor<float> from, to;
  from.SetGlobalBuffer((float*)x + GetBlockIdx() * (TOTAL / USE_CORE_NUM), TOTAL);
  to.SetGlobalBuffer((float*)y + GetBlockIdx() * (TOTAL / USE_CORE_NUM), TOTAL);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> queue;
  pipe.InitBuffer(queue, BUFFER_NUM, TILE_LENGTH * sizeof(float));
  for (int i = 0; i < TILE_NUM; ++i) {
    auto tile = queue.AllocTensor<float>();
    DataCopy(tile, from[i * TILE_LENGTH], TILE_LENGTH);
    DataCopy(to[i * TILE_LENGTH], tile, TILE_LENGTH);
  }
}

int main() {
  uint32_t blockDim = 8;
  constexpr int32_t deviceId = 0;
  aclrtSetDevice(deviceId);
  static float host[TOTAL];
  uint8_t *x, *y;
  aclrtMalloc((void**)&x, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMalloc((void**)&y, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
  twice<<<blockDim, nullptr, nullptr>>>(x, y);
  aclrtMemcpy(host, sizeof host, y, sizeof host, ACL_MEMCPY_DEVICE_TO_HOST);
  puts(host[TOTAL - 1] == 0 ? "[INFO] Test passed!" : "[ERROR] Test failed!");
}
"""


def test_an_ascend_c_program_runs_as_it_stands_on_the_device_that_is_held(bench):
    init(bench, "ascend-c", {"src/my kernel.asc": KERNEL})
    assert baseline(bench) == "block_dim=8 tile_num=8 buffer_num=2"
    on_ascend_host(bench, npus=2, busy=0)
    assert bench.json("try", "config.pb", "block_dim=16", "buffer_num=1")["outcome"] == "ok"
    assert set(bench.noted("device")) == {"open 1"}
    # The last elements stay unwritten. Their right value is 0, so only the poison shows it.
    assert bench.json("try", "config.pb", "block_dim=24", status=1)["outcome"] == "wrong_result"


def test_the_rules_of_an_ascend_c_kernel_follow_from_its_constants(bench):
    legal = [
        (cores, tiles, buffers)
        for cores in (1, 2, 4, 8, 16, 20, 24, 32, 40)
        for tiles in (1, 2, 4, 8, 16, 32, 64, 128, 256)
        for buffers in (1, 2, 3, 4)
        if 16384 % (cores * tiles * 8) == 0 and buffers * 16384 * 4 / cores / tiles <= 196608
    ]
    assert init(bench, "ascend-c", {"a.asc": KERNEL})["legal"] == len(legal)


def test_an_extension_round_catlass_with_a_device_fixed_in_its_tests(bench):
    files = {
        "csrc/a.cpp": TILES + "TORCH_LIBRARY_FRAGMENT(npu, m) {}",
        "python/setup.py": "",
        "python/my_ops/__init__.py": "",
        "tests/test_gemm.py": 'torch.npu.set_device(3)\nx = y.to("npu:3")\n',
        "tests/test_other.py": "",
        "tests/gemm_perf_cases.jsonl": '{"inputs": [{"name": "x", "type": "tensor", '
        '"required": true, "dtype": "float16", "shape": [2]}]}',
    }
    result = init(bench, "torch-extension", files)
    assert result["written"] == ["config.pb", "timed.py", "tuner_extension.py"]
    assert "torch.ops.npu.gemm(*arguments)" in (bench.source / "timed.py").read_text()
    study = (bench.source / "config.pb").read_text()
    for text in ('tuner-site ./python"', '-x ./tests/test_gemm.py"', '"my_ops"', "hw.l0c_bytes"):
        assert text in study
    device = '__import__("os").environ["TUNER_DEVICE"]'
    expected = f'torch.npu.set_device(int({device}))\nx = y.to(("npu:" + {device}))\n'
    assert edited(bench, "tests/test_gemm.py") == expected


@pytest.mark.parametrize(
    ("test", "called"),
    [
        ("def gemm_golden(a): pass\nops.npu_gemm(a)", '_tests()["gemm_golden"]'),
        ("assert ops.npu_gemm(a) == F.linear(a)", "torch.nn.functional.linear"),
    ],
)
def test_an_extension_gets_its_operator_tests_and_reference_from_a_large_project(
    bench, test, called
):
    files = {
        "csrc/gemm/kernel.cpp": TILES,
        "csrc/bind.cpp": 'TORCH_LIBRARY(mine, m) { m.def("add()"); m.def("npu_gemm()"); }',
        "setup.py": "",
        "mine/__init__.py": "",
        "tests/test_add.py": "def add_golden(a): pass",
        "tests/test_products.py": test,
    }
    init(bench, "torch-extension", files, "--only", "csrc/gemm")
    timed, study = ((bench.source / name).read_text() for name in ("timed.py", "config.pb"))
    compile(timed, "timed.py", "exec")
    assert "return torch.ops.mine.npu_gemm(*arguments)" in timed
    assert f"return {called}(*arguments)" in timed
    assert '-x ./tests/test_products.py"' in study
    assert re.search(r"(?m)^reference \{\n.* reference timed.py", study)


def test_a_command_study_needs_only_its_check(bench):
    source = """#include <stdio.h>
#define BLOCK_SIZE 32
static int cudaSetDevice(int id) { return id; }
int main(void) { printf("time_us=%d\\n", 1 + BLOCK_SIZE + 1000 * (cudaSetDevice(7) == 7)); }
"""
    result = init(bench, "command", {"a.c": source, "build.sh": "cc a.c -o bench\n"})
    assert "check: a command that fails on a wrong result" in result["to_do"]
    rewrite(bench.source / "config.pb", r"^check .*", 'check { command: "$PROGRAM" }')
    assert bench.json("try", "config.pb", "block_size=8")["time_us"] == 9


def test_an_empty_folder_gets_a_study_to_fill_in(bench):
    result = init(bench, "command", {})
    assert result["found"] == []
    assert any(line.startswith("parameters") for line in result["to_do"])


def test_odd_file_names_stay_text(bench):
    name = 'a "b" \\ ${c} {{d}}.cpp'
    assert init(bench, "catlass", {name: TILES})["found"][0].startswith(f"{name}:2:")


@pytest.mark.parametrize("name", ["config.pb", "tuner_hooks.h"])
def test_nothing_is_overwritten(bench, name):
    bench.write("a.asc", KERNEL)
    bench.write(name, "mine")
    assert f"{name} exists" in bench.run("init", "ascend-c", status=2).stderr
    assert sorted(path.name for path in bench.source.iterdir()) == ["a.asc", name]
    assert (bench.source / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["catlas"], "catlass"),
        ({}, ["catlass", "nowhere"], "nowhere is not a folder"),
        ({}, ["catlass", "--only", "b.cpp"], "no source file 'b.cpp'"),
        ({"a.cpp": ""}, ["catlass"], "has `using L1TileShape"),
        ({"a.cpp": ""}, ["ascend-c"], "found no constant"),
        ({"a.cpp": TILES, "b.cpp": TILES}, ["catlass"], "a.cpp, b.cpp. Name its folder"),
        (
            {"a.cpp": "const int M = N; const int N = M;" + re.sub(r"\d\d+", "M", TILES)},
            ["catlass"],
            "a.cpp:2: L1TileShape is not three numbers",
        ),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(bench, files, arguments, message):
    for name, text in files.items():
        bench.write(name, text)
    assert message in bench.run("init", *arguments, status=2).stderr
    assert not (bench.source / "config.pb").exists()


def test_the_user_names_the_device(bench):
    bench.write("main.cpp", TILES)
    assert "for the npu alone" in bench.run("init", "catlass", "--device", "gpu", status=2).stderr
    assert "Ascend9" in bench.run("init", "catlass", "--device", "Ascend9", status=2).stderr
    assert "on Ascend910B1." in bench.run("init", "catlass", "--device", "Ascend910B1").stdout
    bench.write("other/main.cu", "#define BLOCK_SIZE 16\nfloat tile[BLOCK_SIZE];")
    bench.run("init", "command", "other", "--device", "GPU")
    assert 'device_kind: "gpu"' in (bench.source / "other/config.pb").read_text()
