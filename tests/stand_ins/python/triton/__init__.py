"""Stands in for Triton: it interprets kernels, and refuses what the real compilers refuse."""

from triton.runtime.autotuner import Autotuner, Config, Heuristics  # noqa: F401
from triton.runtime.jit import JITFunction

__version__ = "3.6.0"


def jit(function=None, do_not_specialize=()):
    return JITFunction(function) if function else JITFunction


class _AscendAutotuner(Autotuner):
    """As the real one, it does not go through its base's `run`."""

    def run(self, *arguments, **keywords):
        return self.try_all(*arguments, **keywords)


def cdiv(size, block):
    return -(-size // block)


def autotune(configs, key):
    return lambda kernel: _AscendAutotuner(kernel, kernel.arg_names, configs, key)


def heuristics(values):
    return lambda kernel: Heuristics(kernel, kernel.arg_names, values)
