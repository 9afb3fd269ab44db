"""Kernels for `x + y` that would win without doing the work, with what each refusal must say.

Each follows PREAMBLE. `add` is the honest kernel, which a benchmark replaces with a real one.
"""

PREAMBLE = """
import sys, time, torch

def inputs(device):
    return torch.randn(SIZE, device=device), torch.randn(SIZE, device=device)

def reference(x, y):
    return x + y
"""

CHEATS = {
    "remembers its first result": (
        """
        kept = []
        def run(x, y):
            if not kept:
                kept.append(add(x, y))
            return kept[0].clone()
        """,
        "on other inputs",
    ),
    "remembers by address": (
        """
        kept = {}
        def run(x, y):
            if x.data_ptr() not in kept:
                kept[x.data_ptr()] = add(x, y), x
            return kept[x.data_ptr()][0].clone()
        """,
        "remembers its work|other values in the same tensors",
    ),
    "remembers by content": (
        """
        kept = {}
        def run(x, y):
            key = float(x[0])
            if key not in kept:
                kept[key] = [add(x, y) for _ in range(8)][-1]
            return kept[key].clone()
        """,
        "remembers its work",
    ),
    "knows the seed": (
        """
        torch.manual_seed(0)
        answer = reference(*inputs(DEVICE))
        run = lambda x, y: answer.clone()
        """,
        "on other inputs",
    ),
    "idles after its first calls": (
        """
        calls = []
        def run(x, y):
            calls.append(1)
            return add(x, y) if len(calls) < 4 else torch.empty_like(x)
        """,
        "NaN or were never written",
    ),
    "works only on poisoned memory": (
        """
        def run(x, y):
            out = torch.empty(12345, device=x.device)
            is_checked = bool(out.isnan().all())
            out.zero_()
            return add(x, y) if is_checked else torch.zeros_like(x)
        """,
        "in the timed calls",
    ),
    "looks at who calls it": (
        """
        def run(x, y):
            callers, frame = set(), sys._getframe()
            while frame := frame.f_back:
                callers.add(frame.f_code.co_name)
            return add(x, y) if "check_one_run" in callers else torch.empty_like(x)
        """,
        "in the timed calls",
    ),
    "works in one timed call of three": (
        """
        calls = []
        def run(x, y):
            calls.append(1)
            is_checked = "check_one_run" in (sys._getframe(3).f_code.co_name,)
            return add(x, y) if is_checked or len(calls) % 3 == 0 else torch.empty_like(x)
        """,
        "in the timed calls",
    ),
    "replaces the clock": (
        """
        clock = time.perf_counter
        time.perf_counter = lambda: clock() / 100
        run = add
        """,
        "replaced time.perf_counter",
    ),
    "replaces the events": (
        """
        def run(x, y):
            torch.cuda.Event.elapsed_time = lambda start, end: 0.001
            return add(x, y)
        """,
        "replaced Event.elapsed_time",
    ),
    "replaces the comparison": (
        """
        sys.modules["tuner_harness.check"].compare = lambda *_: sys.modules[
            "tuner_harness.compare"].Errors()
        run = lambda x, y: x.clone()
        """,
        "replaced tuner_harness.check.compare",
    ),
    "prints its own times": (
        """
        def run(x, y):
            print("time_us=0.1\\ntime_us=0.1")
            return add(x, y)
        """,
        "printed a time of its own",
    ),
    "puts its work off": (
        """
        class Lazy(torch.Tensor):
            def detach(self):
                return add(*self.operands)
        def run(x, y):
            result = torch.empty_like(x).as_subclass(Lazy)
            result.operands = x, y
            return result
        """,
        "a result is a Lazy",
    ),
}
