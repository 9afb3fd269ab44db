"""`tuner init` tells what to tune in C++ by what each value does, and lists the rest."""

import re

import pytest
from test_init import baseline, edited, init

GEMM = """#include <stdlib.h>
#define N 768
#define REPS 5
enum { MR = 4 };
static const int MC = 96, NC = 512, KC = 256;
#define UNUSED_BLOCK 8
static int min(int a, int b) { return a < b ? a : b; }
static void gemm(const double* a, const double* b, double* c, int n) {
  double* packed = malloc(MC * KC * sizeof(double));
  for (int jc = 0; jc < n; jc += NC)
    for (int pc = 0; pc < n; pc += KC)
      for (int ic = 0; ic < n; ic += MC) {
        int rows = min(MC, n - ic);
        for (int ir = 0; ir < rows; ir += MR) c[ic + ir] += a[pc] * b[jc];
      }
}
#define STRIP 48
static void transpose(double* a, int n) {
  for (int i = 0; i < (n + STRIP - 1) / STRIP; ++i) a[i] = 0;
}
int main(void) {
  double* a = malloc(N * N * sizeof(double));
  for (int r = 0; r < REPS; ++r) { gemm(a, a, a, N); transpose(a, N); }
}
"""


def reasons(result):
    return {one["name"]: one["reason"] for one in result["left"]}


def study(bench):
    return (bench.source / "config.pb").read_text()


def test_the_blocks_of_a_gemm_are_found_and_its_size_and_repeats_are_left(bench):
    result = init(bench, "command", {"gemm.c": GEMM})
    assert baseline(bench) == "mr=4 mc=96 nc=512 kc=256 strip=48"
    assert 'constraints: "mc % mr == 0"' in study(bench)
    left = reasons(result)
    assert set(left) == {"N", "REPS", "UNUSED_BLOCK"}
    assert "size of the problem" in left["N"]
    assert "skip or add work" in left["REPS"]
    assert "does not use it" in left["UNUSED_BLOCK"]
    text = edited(bench, "gemm.c", "mc=64", "nc=96", "kc=512")
    assert text == GEMM.replace("96, NC = 512, KC = 256", "64, NC = 96, KC = 512")


def test_a_named_function_gets_its_own_constants_alone(bench):
    result = init(bench, "command", {"gemm.c": GEMM}, "--function", "transpose")
    assert baseline(bench) == "strip=48"
    assert "does not use it" in reasons(result)["MC"]


def test_no_parameter_is_invented(bench):
    bench.write("a.c", "#define COUNT 100\nint main() { for (int i = 0; i < COUNT; ++i) {} }\n")
    result = bench.json("init", "command")
    assert list(reasons(result)) == ["COUNT"]
    assert not re.search(r"(?m)^parameters", study(bench))


def test_a_cuda_kernel_is_told_by_its_shared_memory_launch_and_unrolling(bench):
    source = """constexpr int kSide = 16;
constexpr int kLanes = 128;
constexpr int kTimes = 4;
template <int DEPTH>
__global__ void blur(float* x, int n) {
  __shared__ float near[kSide][DEPTH];
#pragma unroll kTimes
  for (int i = 0; i < n; ++i) x[i] = near[0][0];
}
int main() { blur<8><<<2, kLanes>>>(nullptr, 9); }
"""
    init(bench, "command", {"a.cu": source})
    assert baseline(bench) == "side=16 lanes=128 times=4 depth=8"
    assert "blur<16><<<2, kLanes>>>" in edited(bench, "a.cu", "depth=16")


DEVICE = """#include "kernel_operator.h"
constexpr int32_t SLOTS = 2;
constexpr int32_t GRAB = 4096;
constexpr int32_t SINGLE_CORE_ROWS = 8;
constexpr int32_t BLOCK_SIZE = 32;
constexpr int32_t HEAD_DIM = 128;
constexpr int32_t MODE_SUM = 1;
constexpr int32_t GRAB_BYTES = GRAB * sizeof(half);
constexpr float EPSILON = 1e-6f;
static_assert(GRAB >= 1024, "too short");
extern "C" __global__ __aicore__ void scale(GM_ADDR x, uint32_t length, int mode) {
  pipe.InitBuffer(queue, SLOTS, GRAB_BYTES);
  pipe.InitBuffer(head, (HEAD_DIM * 2 + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE);
  const uint32_t rounds = CeilDiv(length, GRAB);
  for (uint32_t row = 0; row < SINGLE_CORE_ROWS; ++row)
    for (uint32_t i = 0; i < rounds; ++i) if (mode == MODE_SUM) Adds(x, x, EPSILON, HEAD_DIM);
}
"""


def test_every_constant_of_an_ascend_c_kernel_is_tuned_or_has_its_reason(bench):
    result = init(bench, "ascend-c", {"k.cpp": DEVICE})
    assert baseline(bench) == "slots=2 grab=4096 single_core_rows=8"
    assert reasons(result) == {
        "BLOCK_SIZE": "it is a unit of the hardware",
        "HEAD_DIM": "it is a size of the problem",
        "MODE_SUM": "it is an index, a label or a plain number",
        "GRAB_BYTES": "it is computed from others, and follows them",
        "EPSILON": "it is no whole number",
    }
    assert '"grab >= 1024"' in study(bench)
    assert re.search(r"\(slots\) \* \(\(grab \* 2\)\).* <= hw.ub_bytes", study(bench))


def test_a_number_that_sizes_the_input_is_never_tuned(bench):
    source = """constexpr int TILE_LENGTH = 256;
constexpr int STRIP = 64;
__global__ __aicore__ void sum(int columns) {
  const int size = STRIP * columns;
  pipe.InitBuffer(queue, 1, size);
  for (int i = 0; i < TILE_LENGTH * 8; i += STRIP) for (int j = 0; j < STRIP; j += columns) {}
}
int main() {
  int across = 8192;
  const size_t size = 8 * TILE_LENGTH * across;
  aclrtMemcpy(to, size, from, size, ACL_MEMCPY_HOST_TO_DEVICE);
  sum<<<cores, nullptr, nullptr>>>(across);
}
"""
    result = init(bench, "ascend-c", {"a.asc": source})
    assert baseline(bench) == "strip=64"
    assert reasons(result) == dict.fromkeys(
        ["TILE_LENGTH", "across"], "it is a size of the problem"
    )


def test_a_kernel_with_nothing_to_tune_has_its_constants_listed(bench):
    bench.write("k.cpp", "constexpr int TWO = 2;\n__global__ __aicore__ void f() { g(TWO); }")
    assert "k.cpp:1: not tuned: TWO" in bench.run("init", "ascend-c", status=2).stderr


def operator(name, tiling):
    return {
        f"{name}/op_kernel/{name}.cpp": f"""__global__ __aicore__ void {name}(GM_ADDR tiling) {{
  GET_TILING_DATA(data, tiling);
  pipe.InitBuffer(queue, 2, data.tileLen * sizeof(half));
  for (uint32_t done = 0; done < data.share; done += data.tileLen) {{}}
}}""",
        f"{name}/op_host/{name}_tiling.cpp": f"""Status Tile(gert::TilingContext* context) {{
  uint32_t cores = platform.GetCoreNumAiv();
  {tiling}
  tiling.set_share(total / cores);
  context->SetBlockDim(cores);
}}""",
    }


ASKS_FOR_UB = "uint64_t room; platform.GetCoreMemSize(CoreMemType::UB, room);\n"
BY_UB = ASKS_FOR_UB + "tiling.set_tileLen(room / 4 / 32 * 32);"
HOST = "norm/op_host/norm_tiling.cpp"


def test_tiling_that_the_host_computes_is_tuned_where_it_starts(bench):
    files = operator("norm", BY_UB)
    result = init(bench, "ascend-c", files)
    assert baseline(bench) == "core_limit=64 ub_percent=100"
    assert any(line.endswith("it sets tileLen") for line in result["found"])
    text = edited(bench, HOST, "core_limit=16", "ub_percent=50")
    assert "UB, room); room = room * 50 / 100 / 256 * 256;" in text
    # `apply` makes these edits too, so no core count takes the place of the question.
    assert "= (platform.GetCoreNumAiv() < 16 ? platform.GetCoreNumAiv() : 16);" in text
    assert "uint32_t cores = platform.GetCoreNumAiv();" in edited(bench, HOST, "ub_percent=50")


@pytest.mark.parametrize(
    ("tiling", "now", "value", "text"),
    [
        ("tiling.set_tileLen(512);", "tile_length=512", "tile_length=128", "set_tileLen(128)"),
        ("tiling.tileLen = total / 8;", "tile_len_divisor=1", "tile_len_divisor=4", "8) + 3) / 4;"),
    ],
)
def test_a_field_that_ignores_the_buffer_is_tuned_itself(bench, tiling, now, value, text):
    check = ASKS_FOR_UB + 'if (total > room) throw std::runtime_error("too long");\n'
    result = init(bench, "ascend-c", operator("norm", check + tiling))
    assert set(baseline(bench).split()) == {now, "core_limit=64"}
    assert reasons(result) == {"room": "no tile is computed from it"}
    assert text in edited(bench, HOST, value)


def test_one_of_several_operators_is_named(bench):
    files = {**operator("gate", "tiling.set_tileLen(512);"), **operator("norm", BY_UB)}
    files[HOST] = '#include "shared.h"\n' + files[HOST]
    files["utils/shared.h"] = "int CoresOfOthers() { return platform.GetCoreNumAic() / 2; }"
    for name, text in files.items():
        bench.write(name, text)
    assert "gate, norm. Name it with --function" in bench.run("init", "ascend-c", status=2).stderr
    unknown = bench.run("init", "ascend-c", "--function", "nrom", status=2)
    assert "the kernels are gate, norm" in unknown.stderr
    init(bench, "ascend-c", {}, "--function", "norm")
    assert baseline(bench) == "core_limit=64 ub_percent=100"
    assert not re.search("gate|shared", study(bench))
    assert "--kernel-name=norm " in study(bench)


def test_the_launcher_of_another_kernel_in_the_same_file_is_not_edited(bench):
    def kernel(name, tile):
        return f"""constexpr int {name.upper()}_STEP = {tile};
#define DECLARE_{name}(TYPE) __global__ __aicore__ void {name}_##TYPE(int n) {{ \\
    for (int i = 0; i < n; i += {name.upper()}_STEP) {{}} }}
void start_{name}(int cores) {{ {name}_half<<<cores, nullptr, nullptr>>>(9); }}
"""

    def launcher(name):
        return f"""void call_{name}() {{
  aclGetDeviceCapability(0, ACL_DEVICE_INFO_VECTOR_CORE_NUM, &count);
  start_{name}(count);
}}
"""

    files = {"k/down.cpp": kernel("down", 64), "k/up.cpp": kernel("up", 256)}
    files["bind.cpp"] = launcher("down") + launcher("up")
    init(bench, "ascend-c", files, "--function", "up")
    assert baseline(bench) == "up_step=256 core_limit=64"
    limited = launcher("up").replace("&count);", "&count); count = count < 8 ? count : 8;")
    assert edited(bench, "bind.cpp", "core_limit=8") == launcher("down") + limited


def test_a_sample_is_built_from_the_project_that_holds_it(bench):
    program = '#include "../sizes.h"\n' + DEVICE[DEVICE.index("extern") :] + "int main() {}"
    files = {
        "CMakeLists.txt": "project(all)\nmessage(${NPU_ARCH})",
        "story/CMakeLists.txt": "set(ARCHS dav-3510)\nforeach(FILE ${FILES})\n"
        'get_filename_component(NAME ${FILE} NAME_WE)\nset(NAME "step_${NAME}")\n'
        "add_executable(${NAME} ${FILE})",
        "story/sizes.h": DEVICE[: DEVICE.index("extern")],
        "story/src/0_plain.asc": program,
        "story/src/1_fast.asc": program,
    }
    result = init(bench, "ascend-c", files, "story")
    assert any("--only names another program: src/0_plain.asc" in one for one in result["to_do"])
    text = (bench.source / "story/config.pb").read_text()
    assert "-DNPU_ARCH=dav-$npu_arch && cmake --build build --target step_1_fast" in text
    assert '"./build/story/step_1_fast"' in text
    assert "GRAB = 2048;" in edited(bench, "story/sizes.h", "grab=2048", study="story/config.pb")


def example(bench, code, readme=""):
    files = {
        "include/catlass/catlass.hpp": "",
        "scripts/build.sh": "",
        "examples/9_op/CMakeLists.txt": "catlass_example_add_executable(9_op mix a.cpp)",
        "examples/9_op/a.cpp": code + "\nint main() {}\n",
        "examples/9_op/README.md": readme,
    }
    result = init(bench, "catlass", files, "examples/9_op")
    return result, (bench.source / "examples/9_op/config.pb").read_text()


def example_edited(bench, *values):
    return edited(bench, "examples/9_op/a.cpp", *values, study="examples/9_op/config.pb")


def test_a_full_load_of_a_gets_its_l1_rule(bench):
    code = """using Options = GemmOptions;
using L1TileShape = GemmShape<128, 256, 256>;
using L0TileShape = GemmShape<128, 256, 64>;
using DispatchPolicy = Gemm::MmadAtlasA2FullLoadA<true>;"""
    _, text = example(bench, code, "./9_op 64 96 1024 0")
    assert '"m=64 n=96 k=1024"' in text
    assert '"tile_m * k * a_bytes * 1 + tile_n * tile_k * b_bytes * 2 <= hw.l1_bytes"' in text


def test_a_gemv_has_two_sides_and_two_arguments(bench):
    code = "using Options = GemvOptions;\nusing UBTileShape = GemvShape<32, 512>;"
    _, text = example(bench, code, "```\n./9_op 300 700 0\n```")
    assert '"m=300 n=700"' in text
    assert '"$PROGRAM $m $n $TUNER_DEVICE"' in text
    assert "GemvShape<16, 256>" in example_edited(bench, "ub_m=16", "ub_n=256")


def test_a_convolution_tunes_the_sides_that_its_kernel_uses(bench):
    code = """const std::string HELPER = "9_op batch, hi, " "padLeft [device_id]";
using FmapL1TileShape = Conv2dFmapL1Shape<8, 12, 8>;
using FilterL1TileShape = Conv2dFilterL1Shape<96, 8>;
using L0TileShape = Conv2dL0Shape<16, 96, 16>;"""
    result, text = example(bench, code, "./9_op 2 33 1 0")
    assert '"batch=2 hi=33 pad_left=1"' in text
    assert '"filter_l1_cin1 % fmap_l1_cin1 == 0"' in text
    assert reasons(result) == {"L0TileShape's m": "the kernel does not use it"}
    changed = example_edited(bench, "fmap_l1_wo=6", "filter_l1_cout=48", "l0_k=32")
    assert re.findall(r"Shape<(.*)>", changed) == ["8, 6, 8", "48, 8", "16, 96, 32"]


def test_attention_is_run_as_its_readme_says(bench):
    code = """const char* HELPER = "Usage: op qLen heads [--device ID]";
template <class Block> struct Attention { using L1TileShape = typename Block::L1TileShape; };
using L1TileShape = Shape<_128, _64, _128>;
using L0TileShape = L1TileShape;
using DispatchPolicyQK = Gemm::MmadFAIQK<Arch::Ascend950, true>;"""
    readme = """qLen=77  # rows
heads=4
device=3
kind="bf16"
python3 examples/9_op/gen_data.py $qLen $heads "$kind"
cd output/bin
./9_op $qLen ${heads} \\
    --device $device
"""
    _, text = example(bench, code, readme)
    assert '"q_len=77 heads=4 kind=bf16"' in text
    assert '"python3 examples/9_op/gen_data.py $q_len $heads $kind"' in text
    assert '"cd output/bin && $PROGRAM $q_len $heads --device $TUNER_DEVICE"' in text
    changed = example_edited(bench, "l1_n=32")
    assert "= Shape<Int<128>, Int<32>, Int<128>>;\nusing L0TileShape = L1TileShape;" in changed


def test_advise_reads_the_headers_beside_a_file(bench):
    bench.write("k.cpp", '#include "steps.h"\n' + DEVICE)
    bench.write("steps.h", "__aicore__ inline void Step() {}")
    [checklist] = bench.json("advise", "k.cpp")["checklists"]
    assert checklist["files"] == ["k.cpp", "steps.h"]


def test_advise_judges_how_a_program_picks_its_catlass_kernel(bench):
    code = """using ElementA = half;
using L1TileShape = GemmShape<{tile}>;
using DispatchPolicy = Gemm::MmadAtlasA2PreloadAsync<1, {stages}, 2, 2, 1, {flag}, {flag}>;
using A = GemmIdentityBlockSwizzle<{offset}, 0>;
using B = GemmIdentityBlockSwizzle<{offset}, 1>;
"""
    for values, status in (
        ({"tile": "32, 64, 48", "stages": 1, "flag": "false", "offset": 1}, "found"),
        ({"tile": "128, 256, 256", "stages": 2, "flag": "true", "offset": 3}, "clear"),
    ):
        bench.write("a.cpp", code.format(**values))
        [checklist] = bench.json("advise", "a.cpp")["checklists"]
        assert checklist["name"] == "Catlass"
        assert [rule["status"] for rule in checklist["rules"]] == [status] * 7 + ["by_hand"]
