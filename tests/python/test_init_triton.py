"""Which constants `tuner init triton` tunes, which it leaves, and which function it runs."""

import ast
import re
import time
from textwrap import dedent, indent

import pytest
from test_init_python import edited, init, same_code

HEAD = "import torch, triton\nimport triton.language as tl\n"
BY_PROGRAM = """
    at = tl.program_id(0) * W + tl.arange(0, W)
    tl.store(y + at, tl.load(x + at, at < n), at < n)"""
BY_LOOP = """
    total = tl.zeros([W], tl.float32)
    for i in range(tl.cdiv(n, W)):
        total += tl.load(x + i * W + tl.arange(0, W))
    tl.store(y, tl.sum(total))"""
MATMUL = """
    rows = tl.program_id(0) * 16 + tl.arange(0, 16)
    total = tl.zeros([16, 16], tl.float32)
    for k in range(0, n, W):
        depth = k + tl.arange(0, W)
        total += tl.dot(tl.load(x + rows[:, None] + depth[None, :]), tl.load(x + depth[:, None]))
    tl.store(y + rows[:, None], total)"""
FOLLOWING = "kernel[lambda meta: (triton.cdiv(n, meta['W']),)](x, y, n, W=64)"


def kernel(body, name="kernel", wrappers=""):
    head = f"\n{wrappers}\n@triton.jit\ndef {name}(x, y, n, W: tl.constexpr, count=0):"
    return head + indent(dedent(body), "    ") + "\n"


def host(code, name="operator"):
    return f"\ndef {name}(x, y, n):\n" + indent(dedent(code).strip(), "    ") + "\n"


def parameters(bench):
    study = (bench.source / "config.pb").read_text()
    return {
        name: ast.literal_eval(values)
        for name, values in re.findall(r'parameters \{ name: "(\w+)" \w+: (.*) \}', study)
    }


def keywords(bench):
    text = (bench.source / "tune.py").read_text()
    return ast.literal_eval(re.search(r"(?ms)^launch_keywords = (.*?^\})", text)[1])


def reasons(report):
    return {one["name"]: one["reason"] for one in report["left"]}


FREE = {
    "a grid that asks for it": (BY_PROGRAM, FOLLOWING),
    "a loop over blocks": (BY_LOOP, "kernel[(1,)](x, y, n, 64)"),
    "a computed size": (BY_LOOP, "kernel[(1,)](x, y, n, min(4096, triton.next_power_of_2(n)))"),
    "the depth of a matmul": (MATMUL, "kernel[(n // 16,)](x, y, n, 64)"),
    "programs that stride": (
        """
        for start in range(tl.program_id(0) * W, n, tl.num_programs(0) * W):
            tl.store(y + start + tl.arange(0, W), 0)""",
        "kernel[(40,)](x, y, n, 64)",
    ),
    "a pointer that moves on": (
        """
        place, done = y + tl.arange(0, W), 0
        while done < n:
            tl.store(place, 0)
            place += W
            done += W""",
        "kernel[(1,)](x, y, n, 64)",
    ),
    "a count from the host": (
        """
        for i in range(tl.program_id(0), count, tl.num_programs(0)):
            tl.store(y + i * W + tl.arange(0, W), 0)""",
        "size = 64\nkernel[(40,)](x, y, n, size, (n + size - 1) // size)",
    ),
    "partial sums that the host adds": (
        """
        i = tl.program_id(0)
        tl.store(y + i, tl.sum(tl.load(x + i * W + tl.arange(0, W))))""",
        """
        size = 64
        parts = x.new_empty(triton.cdiv(n, size))
        kernel[(len(parts),)](x, parts, n, size)
        return parts.sum()""",
    ),
    "groups of programs": (
        "\nrow, column = tl.swizzle2d(tl.program_id(0), tl.program_id(1), n, n, W)",
        "kernel[(n, n)](x, y, n, 8)",
    ),
}
BOUND = {
    "a switch": ("\nif W:\n    tl.store(y, 1)", "kernel[(1,)](x, y, n, 1)", "chooses a branch"),
    "a whole row": (
        "\nat = tl.arange(0, W)\ntl.store(y + tl.program_id(0) * n + at, 0, at < n)",
        "kernel[(8,)](x, y, n, 1024)",
        "does not step by it",
    ),
    "a fixed grid": (BY_PROGRAM, "kernel[(n,)](x, y, n, 64)", "the grid does not follow"),
    "a size of the input": (BY_LOOP, "kernel[(1,)](x, y, n, x.shape[1] // 2)", "of the input"),
    "a scan in each chunk": (
        BY_PROGRAM.replace("tl.load(x + at, at < n)", "tl.cumsum(tl.load(x + at), 0)"),
        FOLLOWING,
        "the cumsum at line 8 works within a block",
    ),
    "a scale for each group": (
        """
        for start in range(0, n, W):
            values = tl.load(x + start + tl.arange(0, W))
            tl.store(y + start + tl.arange(0, W), values / tl.max(tl.abs(values)))""",
        "kernel[(1,)](x, y, n, 128)",
        "the max at line 9 works within a block",
    ),
    "the caller's pages": (
        BY_LOOP.replace("i * W", "tl.load(y + i) * W"),
        "kernel[(1,)](x, y, n, 128)",
        "y has an entry for each block",
    ),
    "a result for each block": (
        FREE["partial sums that the host adds"][0],
        FREE["partial sums that the host adds"][1].replace(".sum()", ""),
        "it shapes the result",
    ),
    "a single block": (
        BY_PROGRAM,
        "size = 64\nsteps = n // size\nassert steps == 1\nkernel[(steps,)](x, y, n, size)",
        "the assert at op.py:13",
    ),
    "the number of programs": (
        "\nfor row in range(tl.program_id(0), n, W):\n    tl.store(y + row, 0)",
        "kernel[(40,)](x, y, n, 40)",
        "the stride of the work",
    ),
}


@pytest.mark.parametrize("case", FREE)
def test_a_block_size_is_told_by_what_it_does(bench, case):
    body, launch = FREE[case]
    bench.write("op.py", HEAD + kernel(body) + host(launch))
    report = init(bench, "triton", "--device", "gpu")
    assert len(parameters(bench).get("W", [])) > 3, report["left"]


@pytest.mark.parametrize("case", BOUND)
def test_a_constant_that_cannot_change_is_left_with_the_reason(bench, case):
    body, launch, why = BOUND[case]
    bench.write("op.py", HEAD + kernel(body) + host(launch))
    assert why in reasons(init(bench, "triton", "--device", "gpu"))["W"]
    assert [*parameters(bench)] == ["num_warps"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("size = min(n, 512)", "size = 1024"),
        ("size, warps = settings(n)", "size, warps = settings(n); size = 1024"),
    ],
)
def test_a_computed_size_that_the_grid_needs_is_edited_and_none_leaves_it(bench, before, after):
    def code(first):
        launch = f"{first}\nkernel[(triton.cdiv(n, size),)](x, y, n, size)"
        return HEAD + kernel(BY_PROGRAM) + host(launch)

    bench.write("op.py", code(before))
    init(bench, "triton", "--device", "npu")
    same_code(edited(bench, "W=1024"), code(after))
    same_code(edited(bench, "W=none"), code(before))


def test_a_constant_of_the_module_or_the_kernel_is_edited_where_it_is_named(bench):
    body = (
        "\nINNER: tl.constexpr = {}"
        + dedent(BY_LOOP).replace("W", "INNER")
        + dedent(BY_LOOP).replace("W", "OUTER")
    )
    code = HEAD + "OUTER = tl.constexpr({})" + kernel(body) + host("kernel[(1,)](x, y, n, 0)")
    bench.write("op.py", code.format(512, 256))
    init(bench, "triton", "--device", "npu")
    same_code(edited(bench, "OUTER=1024", "INNER=128"), code.format(1024, 128))


def test_a_number_that_another_kernel_cannot_change_is_not_edited(bench):
    launches = "kernel[(n // SIZE,)](x, y, n, SIZE)\nscan[(n // SIZE,)](x, y, n, SIZE)"
    scan = kernel(BOUND["a scan in each chunk"][0], "scan")
    bench.write("op.py", HEAD + "SIZE = 64" + kernel(BY_PROGRAM) + scan + host(launches))
    left = init(bench, "triton", "--device", "gpu")["left"]
    assert left[0]["reason"] == "it is also W of scan, which cannot change"
    assert [*parameters(bench)] == ["num_warps", "num_warps_2"]


@pytest.mark.parametrize(
    "imports",
    [
        "from elsewhere.compat import tl, triton",
        "from elsewhere import triton, language as tl",
        "from .compat import *",
    ],
)
def test_triton_may_come_through_another_module(bench, imports):
    bench.write("op.py", imports + kernel(BY_LOOP) + host("kernel[(1,)](x, y, n, 64)"))
    init(bench, "triton")
    assert "W" in parameters(bench)
    assert "T12" in bench.run("advise", "op.py").stdout


LISTED = "[triton.Config({'W': w}, num_warps=warps) for w, warps in [(48, 1), (96, 32)]]"


@pytest.mark.parametrize(
    ("before", "wrappers", "launched"),
    [
        ("", f"@libentry()\n@remembering(configs={LISTED}, key=[])", "kernel"),
        ("from tuning import tuned", "@tuned", "kernel"),
        ("import tuning", "@triton.autotune(tuning.configs(), [])", "kernel"),
        ("", "", f"triton.autotune({LISTED}, [])(kernel)"),
    ],
)
def test_an_autotune_list_is_read_through_any_wrapper(bench, before, wrappers, launched):
    tuning = """
        import itertools, triton
        def configs():
            found = []
            for w, warps in itertools.product(range(48, 97, 48), [1, 32]):
                found.append(triton.Config(dict(W=w), num_warps=warps))
            return found
        def tuned(function):
            return triton.autotune(configs(), [])(function)
    """
    bench.write("tuning.py", dedent(tuning))
    launch = f"{launched}[lambda meta: (n // meta['W'],)](x, y, n)"
    bench.write("op.py", HEAD + before + kernel(BY_PROGRAM, wrappers=wrappers) + host(launch))
    assert init(bench, "triton", "--device", "gpu")["found"][1].endswith("W=48 num_warps=1")
    assert 96 in parameters(bench)["W"] and "32" in parameters(bench)["num_warps"]


def test_two_kernels_of_one_name_are_told_apart(bench):
    bench.write("ops/__init__.py", "")
    for name in ("first", "second"):
        bench.write(f"ops/{name}.py", HEAD + kernel(BY_PROGRAM) + host(FOLLOWING))
    calls = "first.operator(x, y, n)\nagain(x, y, n)"
    imports = "from ops import first\nfrom ops.second import operator as again"
    bench.write("both.py", imports + host(calls, "both"))
    init(bench, "triton", "--function", "both", "--device", "npu")
    assert keywords(bench) == {"ops.first.kernel": {"W": "W"}, "ops.second.kernel": {"W": "W_2"}}


LAYER = (
    HEAD
    + kernel(BY_PROGRAM, "route")
    + kernel(MATMUL, "product")
    + kernel(MATMUL, "gradient")
    + host(FOLLOWING.replace("kernel", "route"), "routing")
    + """
class Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, y, n):
        routing(x, y, n)
        product[(n // 16,)](x, y, n, 64)
    @staticmethod
    def backward(ctx, x):
        gradient[(1,)](x, x, 1, 64)
"""
)


@pytest.mark.parametrize(
    ("named", "called", "tuned"),
    [
        ([], "Layer.apply", ["product"]),
        (["routing"], "routing", ["route"]),
        (["route"], "routing", ["route"]),
        (["route", "product"], "Layer.apply", ["route", "product"]),
    ],
)
def test_the_forward_matmuls_are_chosen_unless_the_user_names_others(bench, named, called, tuned):
    bench.write("op.py", LAYER)
    report = init(bench, "triton", *(word for name in named for word in ("--function", name)))
    assert f"return module.{called}(x, y, n)" in (bench.source / "tune.py").read_text()
    assert {*keywords(bench)} == {*tuned}
    assert {*reasons(report)} >= {"route", "product", "gradient"} - {*tuned}


def test_a_function_that_is_not_there(bench):
    bench.write("op.py", LAYER)
    message = bench.run("init", "triton", "--function", "ruoting", status=2).stderr
    assert "no such function; did you mean routing?" in message


def test_of_two_kernels_that_the_inputs_choose_between_one_is_tuned(bench):
    launch = f"if n < 64:\n    small[(1,)](x, y, n, 64)\n    return\n{FOLLOWING}"
    small = kernel(BOUND["a whole row"][0], "small")
    bench.write("op.py", HEAD + small + kernel(BY_PROGRAM) + host(launch))
    report = init(bench, "triton", "--device", "gpu")
    assert [*keywords(bench)] == ["kernel"]
    assert "in place of kernel" in reasons(report)["small"]
    assert any("must make `n < 64` false" in line for line in report["to_do"])


@pytest.mark.parametrize(
    ("body", "device", "options"),
    [
        (MATMUL, "gpu", ["num_warps", "num_stages"]),
        (MATMUL.replace("for k in range(0, n, W)", "if n"), "NVIDIA H200", ["num_warps"]),
        (BY_LOOP, None, ["num_warps"]),
        (MATMUL, "Ascend910B1", ["multibuffer", "unit_flag"]),
    ],
    ids=["matmul", "no loop", "this host's GPU", "Ascend"],
)
def test_a_device_gets_only_the_options_that_act_on_it(bench, body, device, options):
    bench.use_stand_ins(npus=0, gpus=1)
    launch = "asks = x.device.type == 'npu'\nkernel[(n,)](x, y, n, 64, num_stages=3)"
    bench.write("op.py", HEAD + kernel(body) + host(launch))
    report = init(bench, "triton", *(["--device", device] if device else []))
    assert [name for name in parameters(bench) if name != "W"] == options
    assert ("num_stages" in reasons(report)) == ("num_stages" not in options)
    assert ("_bytes" in (bench.source / "config.pb").read_text()) == ("unit_flag" in options)


def test_a_large_repository_is_not_read_whole(bench):
    code = HEAD + "".join(
        kernel(MATMUL, f"k{i}") + host(f"k{i}[(n,)](x, y, n, 64)", f"f{i}") for i in range(20)
    )
    for number in range(1000):
        bench.write(f"ops/op{number}.py", code)
    start = time.monotonic()
    report = init(bench, "triton")
    # Parsing all of the files takes over a minute.
    assert time.monotonic() - start < 30
    assert any("and 994 more" in line for line in report["to_do"])
