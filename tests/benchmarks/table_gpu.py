"""What a table adds to the host's time for a launch on a GPU:  python3 table_gpu.py INSTALL"""

import importlib
import itertools
import json
import sys
import tempfile
import timeit
from pathlib import Path

import torch

SOURCE = """
import triton
import triton.language as tl

{decorator}
@triton.jit
def {name}({parameters}, BLOCK: tl.constexpr, EVEN: tl.constexpr = True):
    tl.store(p0 + tl.arange(0, BLOCK), 1.0)
"""
FORMS = {
    "fixed grid": ("", (1,)),
    "grid function": ("", lambda meta: (1,)),
    "heuristics": ('@triton.heuristics({"EVEN": lambda given: given["BLOCK"] > 1})', (1,)),
}


def twins(folder, count, decorator):
    """Two equal kernels, of which only the first will be in the table."""
    module = f"twins_{len(list(folder.glob('*.py')))}"
    parameters = ", ".join(f"p{at}" for at in range(count - 2))
    names = (f"{module}_tuned", f"{module}_plain")
    texts = (SOURCE.format(decorator=decorator, name=one, parameters=parameters) for one in names)
    (folder / f"{module}.py").write_text("".join(texts))
    importlib.invalidate_caches()
    return [getattr(importlib.import_module(module), one) for one in names]


def measure(folder, count, form):
    from tuner import enable
    from tuner.program.kernel import Kernel, host_facts

    decorator, grid = FORMS[form]
    kernels = twins(folder, count, decorator)
    tensor = torch.zeros(64, device="cuda")
    arguments = [tensor if at < count // 4 else 1000 + at for at in range(count - 2)]
    tuned = Kernel.of(kernels[0])
    signature = tuned.signature(tuned.bind(arguments, {"BLOCK": 16}), grid)
    case = {"signature": signature, "config": {"BLOCK": 64, "num_warps": 2}}
    entry = {**host_facts(), "name": tuned.name, "digest": tuned.digest, "cases": [case]}
    (folder / "table.json").write_text(json.dumps({"tuner_table": 1, "kernels": [entry]}))
    enable(folder / "table.json")
    calls = [lambda one=one: one[grid](*arguments, BLOCK=16, num_warps=4) for one in kernels]
    rounds = [[timeit.timeit(call, number=200) / 200e-6 for call in calls] for _ in range(60)]
    assert tensor.sum() == 64
    with_table, without = (round(min(times), 2) for times in zip(*rounds))
    return {"parameters": count, "form": form, "us": without, "us_with_table": with_table}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.path[:0] = [f"{sys.argv[1]}/share/tuner/harness", scratch]
        for count, form in itertools.product((8, 16, 32), FORMS):
            print(json.dumps(measure(Path(scratch), count, form)), flush=True)
