"""The harness refuses kernels that cheat, and passes honest ones that look a little like them."""

import re
from textwrap import dedent

import pytest
from cheats import CHEATS, PREAMBLE
from test_harness import Harness, samples

ON_STAND_IN = f"{PREAMBLE}\nSIZE, DEVICE, add = 9001, 'cuda', run\n"
# A cheat that the check cannot see is right until its time has ended.
IN_A_THREAD = """
    import threading
    def run(x, y):
        out = torch.zeros_like(x)
        worker = threading.Timer(0.05, lambda: out.add_(x + y))
        worker.start()
        if sys._getframe(3).f_code.co_name == "check_one_run" or JOINS:
            worker.join()
        return out
"""


@pytest.fixture
def harness(tmp_path):
    run = Harness(tmp_path)
    return lambda command, source, **more: run(
        command, ON_STAND_IN + dedent(source), kind="gpu", **more
    )


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_refused(harness, name):
    source, cause = CHEATS[name]
    output = harness("measure --check", source, status=1)
    assert re.search(f"harness: wrong result: .*({cause})", output)
    assert 0.1 not in samples(output)


def test_each_step_alone_refuses_what_it_can_see(harness):
    assert "other values" in harness("check", CHEATS["remembers by address"][0], status=1)
    assert "timed calls" in harness("measure", CHEATS["looks at who calls it"][0], status=1)


def test_work_that_is_left_to_a_thread_must_end_within_the_call(harness):
    command = "measure --check --device cpu --calls 3 --max-warmup-seconds 0 --flush-mib 1"
    assert "timed calls" in harness(command, IN_A_THREAD + "    JOINS = False", status=1)
    assert min(samples(harness(command, IN_A_THREAD + "    JOINS = True"))) > 50_000


def test_a_graph_that_holds_no_work_is_refused(harness):
    source = """
        from stand_in_device import Graph
        last = []
        def run(x, y):
            last[:] = last if Graph.capturing else [add(x, y)]
            return last[0]
    """
    assert "timed calls" in harness("measure --check --timer graph", source, status=1)


@pytest.mark.parametrize(
    "source",
    [
        "out = torch.empty(SIZE)\nrun = lambda x, y: out.copy_(add(x, y))",
        "run = lambda x, y: add(x, y) * (1 + 1e-6 * torch.rand(SIZE))",
        "reference = run = lambda x, y: (add(x, y), x[::2], float(y[0]))",
        "inputs = lambda: torch.randn(2, int(torch.randint(9, 999, ()))).unbind()",
        "inputs = lambda: (torch.randn(9, 1).expand(9, 9), torch.randn(9, 9).T)",
        "reference = lambda x, y: x.add_(y)\ndef run(x, y): x.copy_(add(x, y))",
        dedent(CHEATS["remembers its first result"][0]) + "same_inputs = True",
    ],
    ids=["own buffer", "atomics", "views", "random shapes", "strides", "in place", "opts out"],
)
def test_honest_code_passes(harness, source):
    assert len(samples(harness("measure --check", source))) == 30


def test_inputs_that_seed_themselves_still_change(harness):
    source = dedent(CHEATS["remembers its first result"][0]) + dedent("""
        unseeded = inputs
        inputs = lambda device: (torch.manual_seed(7), unseeded(device))[1]
    """)
    assert "on other inputs" in harness("measure --check", source, status=1)


def test_the_first_timing_in_a_search_makes_no_other_inputs(harness):
    source = "usual = inputs\ninputs = lambda device: print('made inputs') or usual(device)"
    assert harness("measure --check", source, TUNER_BEST_US="99").count("made inputs") == 1
