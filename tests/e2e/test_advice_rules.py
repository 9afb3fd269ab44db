"""Each source rule of `tuner advise` on a kernel that has its symptom, and on a near miss.

A case is a kernel with `«this¦that»` in it: `this` makes the symptom, and `that` the near miss.
`HERE` in a comment marks the line of the finding.
"""

import re
import textwrap

import pytest
from workbench import ROOT, Workbench


def triton(body, launch="kernel[(num_cores,)](x, y, x.numel(), BLOCK=block)", more=""):
    return (
        "kernel.py",
        f"""\
import triton
import triton.language as tl

@triton.jit
def kernel(X, Y, n: tl.constexpr, {more}
           BLOCK: tl.constexpr):
    pid = tl.program_id(0)
    at = tl.arange(0, BLOCK)
{textwrap.indent(textwrap.dedent(body), "    ")}

def run(x, y, num_cores, block):
    {launch}
""",
    )


def pypto(body, x="[pypto.DYNAMIC, 512]", w="[512, 512], pypto.DT_FP16"):
    return (
        "kernel.py",
        f"""\
import pypto
import torch

@pypto.frontend.jit
def kernel(
    x: pypto.Tensor({x}, pypto.DT_FP16),
    weight: pypto.Tensor({w}),
    out: pypto.Tensor([pypto.DYNAMIC, 512], pypto.DT_FP16),
):
    rows = x.shape[0]
{textwrap.indent(textwrap.dedent(body), "    ")}
""",
    )


def ascend(body, members="", host="kernel<<<platform.GetCoreNumAiv(), nullptr, stream>>>(x);"):
    return (
        "kernel.asc",
        f"""\
using namespace AscendC;
constexpr int TILE = 8192;
class Kernel {{
 public:
  __aicore__ inline void Process() {{
{body}
  }}
  GlobalTensor<float> xGm, yGm, tmpGm;
  LocalTensor<float> a, b, c, bias;
  {members}
}};
void Launch(float* x) {{
  {host}
}}
""",
    )


COPY = "tl.store(Y + at, tl.load(X + at))"
FLOATS = "x = tl.load(X + at).to(tl.float32)\n"
BLOCKS = "for i in pypto.loop((rows + 31) // 32):\n"
QUEUES = "TQue<TPosition::VECIN, 1> in; TQue<TPosition::VECOUT, 1> out;"
LOAD = "DataCopy(a, xGm, TILE);\n"

CASES = {
    "T1": triton(
        "tl.store(Y + at, tl.load(X + pid * stride + at))",
        "kernel[(num_cores,)](x, y, 4, 128, BLOCK=block)",
        more="stride«¦: tl.constexpr»,  # HERE",
    ),
    "T2": triton("""
        for i in range(n):
            x = tl.load(X + pid * n * BLOCK + «at * n + i¦i * BLOCK + at»)  # HERE
            tl.store(Y + i, tl.sum(x))"""),
    "T3": triton(
        COPY, "kernel[(«x.shape[0]¦min(x.shape[0], num_cores)»,)](x, y, 1, block)  # HERE"
    ),
    "T3 buffering": triton(
        COPY, "kernel[(num_cores,)](x, y, 1, block, multibuffer=«False¦True»)  # HERE"
    ),
    "T4": triton("""
        index = tl.load(Y + «at¦pid»)
        tl.store(Y + at, tl.load(X + index«¦ * BLOCK + at»))  # HERE"""),
    "T4 namesake": triton("""
        index = tl.load(Y + at)
        tl.extra.kernel(index, index, 1, 1)
        tl.store(Y + at, tl.load(X + «index¦at»))  # HERE"""),
    "T5": triton("""
        total = «0.0¦tl.zeros([BLOCK], tl.float32)»
        for i in range(n):
            x = tl.load(X + i * BLOCK + at).to(tl.float32)
            total += «tl.sum(x)¦x»  # HERE
        tl.store(Y + pid, «total¦tl.sum(total)»)"""),
    "T5 branch": triton(
        FLOATS + "if «tl.max(x)¦n» > 1:  # HERE\n    x = x * 2\ntl.store(Y + at, x)"
    ),
    "T5 division": triton("tl.store(Y + «at // 4¦pid // 4 + at», 1.0)  # HERE"),
    "T6": triton(FLOATS + "tl.store(Y + at, tl.where(at«¦.to(tl.float32)» < n, x, 1.0))  # HERE"),
    "T6 mask": triton(
        FLOATS + "inside = at < n  # HERE\ntl.store(Y + at, «tl.where(inside, x, 1.0)¦x», inside)"
    ),
    "T6 remainder": triton("tl.store(Y + «at % n¦pid % n + at», 1.0)  # HERE"),
    "T6 int64": triton("tl.store(Y + at, tl.load(X + at).to(tl.int«64¦32») * 3)  # HERE"),
    "T6 cumsum": triton("""
        x = tl.load(X + at[:, None] * n + at[None, :]).to(tl.float32)
        tl.store(Y + at[:, None] * n + at[None, :], tl.cumsum(x, axis=«1¦0»))  # HERE"""),
    "T6 argmax": triton("tl.store(Y, tl.argmax(tl.load(X + at).to(tl.«int¦float»32), 0))  # HERE"),
    "T7": triton("""
        mean = tl.zeros([BLOCK], tl.float32)
        for i in range(0, n, BLOCK):
            mean += tl.load(X + i + at)
        squares = tl.zeros([BLOCK], tl.float32)
        for j in range(0, n, BLOCK):
            x = tl.load(«X¦Y» + j + at)  # HERE
            squares += x * x
        tl.store(Y, tl.sum(mean) + tl.sum(squares))"""),
    "T8": triton("""
        «for b in range(2):  # HERE¦if n > 0:»
            «¦b = pid»
            for h in range(n):
                for w in range(7):
                    place = ((b * n + h) * 7 + w) * BLOCK + at
                    tl.store(Y + place, tl.load(X + place))"""),
    "T9": triton(FLOATS + "tl.store(Y + at, «tl.maximum(x, 0.0)¦libdevice.relu(x)»)  # HERE"),
    "T9 tanh": triton(
        FLOATS + "tl.store(Y + at, 2 * tl.sigmoid(2 * x) «- 1¦+ 3»)  # HERE",
    ),
    "T9 pow": triton(FLOATS + "tl.store(Y + at, «tl.exp(1.5 * tl.log(x))¦1.5 * x»)  # HERE"),
    "T9 round": triton(FLOATS + "tl.store(Y + at, «tl.floor¦tl.abs»(x + 0.5))  # HERE"),
    "T10": triton("""
        for i in range(n):
            row = X + i * BLOCK
            for j in range(4):
                x = tl.load(row + at)  # HERE
                tl.store(Y + j * BLOCK + at, x)
                «¦row += BLOCK»"""),
    "T11": triton("""
        for i in range(n):
            «old = tl.load(Y + at)¦new = tl.load(X + i * BLOCK + at)»
            «new = tl.load(X + i * BLOCK + at)¦old = tl.load(Y + at)»  # HERE
            tl.store(Y + at, old + new)"""),
    "T12": (
        "kernel.py",
        """\
from triton import autotune, jit, language as tl
«¦@autotune(configs=[], key=[])»
@jit
def kernel(X, BLOCK: tl.constexpr):  # HERE
    tl.store(X + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0)
kernel[(40,)](x«, BLOCK=1024¦»)
""",
    ),
    "T13": triton("tl.store(Y + «tl.program_id(1)¦pid» * n + at, 1.0)  # HERE"),
    "T13 interleaved": triton("""
        for i in range(«pid, n, tl.num_programs(0)¦pid * n, pid * n + n»):  # HERE
            tl.store(Y + i * BLOCK + at, 1.0)"""),
    "T13 break": triton("for i in range(n):\n    «break¦'break'»  # HERE: break"),
    "P0a": pypto(
        BLOCKS + "    part = pypto.view(x, [«1¦32», 512], [i, 0])\n"
        "    out[i:, :] = pypto.matmul(part, weight, pypto.DT_FP16)  # HERE"
    ),
    "P0c": pypto(
        "«flat = x¦flat = pypto.reshape(x, [rows * 4, 128], inplace=True)»\n"
        + BLOCKS
        + "    out[i:, :] = pypto.view(flat, [32, «4, ¦»128], [i, «0, ¦»0])  # HERE",
        x="[pypto.DYNAMIC, 4, 128]",
    ),
    "P1a": pypto("for i in pypto.loop(x.shape[«1¦0»] // 128):  # HERE\n    out[i:, :] = x"),
    "P1b": pypto("""
        for i in pypto.loop(rows):
            out[i:, :] = x[i:i + 1, :]
        for j in pypto.loop(0, rows«¦ // 2», 1):  # HERE
            weight[j:, :] = x[j:j + 1, :]"""),
    "P1c": pypto("""
        for i in pypto.loop(«rows, unroll_list=[4, 1]¦rows»):  # HERE
            for j in pypto.loop(«8¦8, unroll_list=[4, 1]»):
                out[i:, j:] = x"""),
    "P1c factor": pypto("for i in pypto.loop(8, unroll_list=[«16¦8», 1]):  # HERE\n    out[:] = x"),
    "P2a": pypto(
        "pypto.set_cube_tile_shapes([128, 128], [64, 256], «[16, 16]¦[256, 256]»)  # HERE\n"
        "out[:] = pypto.matmul(x, weight, pypto.DT_FP16)"
    ),
    "P2a vector": pypto(
        "pypto.set_vec_tile_shapes(«1¦32», 512)  # HERE\nout[:] = pypto.exp(weight)"
    ),
    "P2b": pypto(
        "pypto.set_vec_tile_shapes(32, «128¦512»)\nout[:] = pypto.sum(x, -1, keepdim=True)  # HERE"
    ),
    "P3": pypto("""
        tile = 32  # HERE
        for i in pypto.loop(«(rows + tile - 1) // tile¦rows»):
            out[i:, :] = pypto.view(x, [«tile¦1», tile], [i, 0])"""),
    "P4a": pypto(
        "out[:] = pypto.matmul(x, weight, pypto.DT_FP16)",
        w="[512, 8192], pypto.DT_FP16«¦, format=pypto.TileOpFormat.TILEOP_NZ»  # HERE\n",
    ),
    "P4b": pypto("""
        turned = pypto.transpose(weight, 0, 1)  # HERE
        out[:] = pypto.matmul(x, «turned¦weight, b_trans=True», out_dtype=pypto.DT_FP16)"""),
    "P4b result": pypto("""
        product = pypto.matmul(weight, weight, pypto.DT_FP16)
        out[:] = product.transpose(0, 1)«¦ - product»  # HERE"""),
    "P4c": pypto("out[:] = pypto.reshape(x, [rows * 4, 128]«¦, inplace=True»)  # HERE"),
    "P4c concat": pypto("out[:] = «pypto¦torch».concat([x, x], 0)  # HERE"),
    "I1": pypto(
        "out[:] = pypto.matmul(x, weight, pypto.DT_FP16)  # HERE",
        x="[«65536¦256», 8]",
        w="[8, 8], pypto.DT_FP16",
    ),
    "I3": pypto("out[:] = pypto.exp(x)", x="[4096, «4¦256»]  # HERE\n"),
    "I4": pypto(
        "«¦x.set_cache_policy(pypto.CachePolicy.NONE_CACHEABLE, True)»\n"
        + BLOCKS
        + "    out[i * 32:, :] = pypto.exp(pypto.view(x, [32, 512], [i * 32, 0]))",
        x="[pypto.DYNAMIC, 512]  # HERE\n",
    ),
    "A1.1": ascend(
        "",
        host="int n = «8¦platform.GetCoreNumAiv()»;\nkernel<<<n, 0, stream>>>(x);  // HERE",
    ),
    "A2.1": ascend(
        "for (int i = 0; i < n; ++i) { DataCopy(a, xGm[i * 4096], «1024¦4096»);  // HERE\n}"
    ),
    "A2.2": ascend(
        "for (int i = 0; i < n; ++i) { DataCopy(a, xGm[i * «200¦256»], «200¦256»);  // HERE\n}"
    ),
    "A2.3": ascend(
        "«for (int i = 0; i < n; ++i) DataCopy(a[i * 64], xGm[i * n], 64);"
        "¦for (int i = 0; i < n; ++i) DataCopy(a, xGm[i * n], {8, 8, 64, 0}), Abs(a, a, 64);»"
        "  // HERE"
    ),
    "A3.1": ascend("TPipe local;", members="TPipe«¦*» pipe;  // HERE"),
    "A3.2": ascend(LOAD + "«DataCopy¦Abs»(b, a, TILE);", members=QUEUES + "  // HERE"),
    "A3.3": ascend("""
        «¦SetMaskCount();»
        uint64_t tail = n % 64;
        Add(c, a, b, 64, n / 64, {1, 1, 1, 8, 8, 8});
        Add(c[n - tail], a[n - tail], b[n - tail], tail, 1, {1, 1, 1, 8, 8, 8});  // HERE"""),
    "A3.4": ascend("""
        mm.IterateAll(«tmpGm¦yGm, 1»);
        «DataCopy(a, tmpGm, TILE); DataCopy(b, yGm, TILE); Add(c, a, b, TILE);¦»  // HERE"""),
    "A3.5": ascend("""
        «Whole¦Block»ReduceSum<float>(b, a, 64, 4, 1, 1, 8);
        WholeReduceSum<float>(c, b, 4, 1, 1, 1, 8);  // HERE"""),
    "A4.1": ascend(
        LOAD + "Exp(b, a, TILE); DataCopy(tmpGm, b, TILE);\n"
        "DataCopy(a, «tmpGm¦yGm», TILE);  // HERE\nAbs(b, a, TILE); DataCopy(yGm, b, TILE);"
    ),
    "A4.2": ascend("""
        for (int k = 0; k < n; ++k) {
          «¦shape.cmatrixInitVal = k == 0;»
          Mmad(c, a, b, shape);
          «Add(a, a, c, TILE);¦»  // HERE
        }"""),
    "A4.4": ascend("«¦mm.SetBias(xGm);» mm.Iterate();\n«Add(c, a, bias, TILE);¦»  // HERE"),
    "A4.5": ascend("«mm.Iterate();¦»\nAscendQuant(c, a, 0.5f, 0.0f, TILE);  // HERE"),
    "A5.1": ascend("""
        for (int i = 0; i < n; ++i) {
          DataCopy(a, xGm[i * TILE], TILE);  // HERE
          «¦in.EnQue(a); a = in.DeQue<float>();»
          Abs(b, a, TILE);
        }"""),
    "A5.2": ascend(
        "pipe.InitBuffer(in, «1¦2», TILE);  // HERE\nfor (int i = 0; i < n; ++i) CopyIn(i); }\n"
        "__aicore__ inline void CopyIn(int i) { a = in.AllocTensor<float>(); in.EnQue(a);",
        members=QUEUES,
    ),
    "A5.3": ascend("while (mm.«Iterate¦template Iterate<false>»()) {  // HERE\nAbs(b, a, 8); }"),
    "A6.1": ascend("«for (int i = 0; i < n; ++i)¦int i = 0;» a.SetValue(i, 0);  // HERE"),
    "N1": ascend("auto x = in.DeQue<«half¦float»>();\nExp(x, x, TILE);  // HERE"),
    "N2": ascend("", host="EXEC_KERNEL_CMD(add, cores, x, «x.size(0)¦shape.rows»);  // HERE"),
    "N3": ascend("«DataCopy(a, xGm, TILE)¦DataCopyPad(a, xGm, p, q); DataCopy(b, a, 8)»;  // HERE"),
    "N4": ascend("ReduceSum(b, a, c, TILE);\nMuls(«b, a¦a, b», 2.0f, TILE);  // HERE"),
    "N5": ascend(
        '«std::min(n, 4);¦printf("std::min(n, 4)"); /* std::abs(n) */»  // HERE',
        host="kernel<<<std::min(n, cores), nullptr, stream>>>(x);",
    ),
    "N6": ascend("Add(c, a, b, 64, TILE / «32¦64», {1, 1, 1, 8, 8, 8});  // HERE"),
    "N7": ascend("int coreNum = «40¦GetBlockNum()»;  // HERE"),
    "N7 UB": ascend(
        "", members="static constexpr int «UB_SIZE = 192¦BUFFER = 16» * 1024;  // HERE"
    ),
}
# The source cannot rule it out, since the base address is the caller's.
NEVER_CLEAR = {"A2.2"}
# Without a profile.
NEVER_FOUND = {"P0b", "I2", "I5", "M1", "M2", "A1.2", "A1.3", "A4.3"}


def version(case, side):
    name, text = CASES[case]
    return name, re.sub("«(.*?)¦(.*?)»", rf"\{side}", text)


def results(bench):
    advice = bench.json("advise", ".")
    assert advice["unparsed"] == []
    return {rule["rule"]: rule for one in advice["checklists"] for rule in one["rules"]}


@pytest.fixture(scope="module")
def fired(tmp_path_factory):
    """The results for a folder that holds every case with its symptom."""
    bench = Workbench(tmp_path_factory.mktemp("kernels"))
    for case in CASES:
        name, text = version(case, 1)
        bench.write(f"{case}/{name}", text)
    return results(bench)


@pytest.mark.parametrize("case", CASES)
def test_a_rule_fires_on_its_line(fired, case):
    name, text = version(case, 1)
    result = fired[case.split()[0]]
    assert result["status"] == "found"
    lines = [place["line"] for place in result["places"] if place["file"] == f"{case}/{name}"]
    assert lines == [text[: text.index("HERE")].count("\n") + 1]
    assert result["parameters"] or result["patch"]


@pytest.mark.parametrize("case", CASES)
def test_a_near_miss_does_not(bench, case):
    bench.write(*version(case, 2))
    rule = case.split()[0]
    assert results(bench)[rule]["status"] == ("by_hand" if rule in NEVER_CLEAR else "clear")


def test_every_rule_is_listed_in_order_and_has_a_case(fired, shared):
    sheet = (shared / "ascend/triton.md").read_text().partition("## 7.")[2]
    expected = re.findall(r"^\| ([A-Z]\d\S*) \|", sheet, re.MULTILINE)
    assert list(fired) == expected
    assert {case.split()[0] for case in CASES} == set(expected) - NEVER_FOUND
    assert {fired[rule]["status"] for rule in NEVER_FOUND} == {"by_hand"}


def test_the_manual_lists_every_rule():
    page = (ROOT / "docs/advice-rules.md").read_text()
    for path in (ROOT / "resources/advice").glob("*.pb"):
        for rule in re.findall(r'^  id: "(.*)"', path.read_text(), re.MULTILINE):
            assert re.search(rf"[ `]{re.escape(rule)}[ `,]", page), rule


@pytest.mark.parametrize(
    ("rule", "kernel"),
    [
        ("T6", triton("tl.store(Y + at, tl.load(X + at) * 2)")),
        ("T3", triton(COPY, "pass")),
        ("T6", triton("if tl.sum(tl.load(X + at) < n):\n    tl.store(Y, 1.0)")),
        ("T10", triton("from elsewhere import helper\nhelper(X, Y)")),
        ("P3", pypto("for i in range(512 // 64):\n    out[i:, :] = x")),
        ("A3.1", ascend("", members='\n#include "elsewhere.h"')),
        ("P2b", pypto("pypto.set_vec_tile_shapes(32, 128)\nout[:] = pypto.sum(x, -1)", x="[]")),
        ("A2.1", ascend("for (int i = 0; i < n; ++i) DataCopy(a, xGm[i * length], length);")),
        ("N1", ascend("LocalTensor<T> x = in.DeQue<T>(); Exp(x, x, TILE);")),
        ("N5", ascend("using std::min; int rest = min(n, 4);")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_source_does_not_settle_is_left_to_the_reader_with_its_place(bench, rule, kernel):
    bench.write(*kernel)
    result = results(bench)[rule]
    assert result["status"] == "by_hand"
    assert result["places"]
