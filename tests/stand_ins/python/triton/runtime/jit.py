"""A kernel takes 10 us and 1 us for each program, and a quarter more without `multibuffer`."""

import inspect

import torch
from stand_in_device import launch, log, state

from triton import language

UB_BITS = 1572864
OPTIONS = {
    "npu": {"num_warps", "num_stages", "multibuffer", "unit_flag", "sync_solver"},
    "cuda": {"num_warps", "num_stages", "maxnreg"},
}


class MLIRCompilationError(Exception):
    pass


class KernelInterface:
    def __getitem__(self, grid):
        return lambda *given, **named: self.run(*given, grid=grid, warmup=False, **named)


class JITFunction(KernelInterface):
    def __init__(self, fn):
        self.fn = fn
        self.signature = inspect.signature(fn)
        self.arg_names = list(self.signature.parameters)

    def run(self, *given, grid, warmup, **named):
        options = {name: named.pop(name) for name in list(named) if name not in self.arg_names}
        for name in options.keys() - OPTIONS[state.kind]:
            raise KeyError(f"Keyword argument {name} was specified but unrecognised")
        bound = self.signature.bind(*given, **named).arguments
        constants = {name: value for name, value in bound.items() if name.isupper()} | options
        details = " ".join(f"{name}={value}" for name, value in sorted(constants.items()))
        buffered = options.get("multibuffer", True)
        bits = 3 * 32 * bound.get("SUB_BLOCK", 0) * (2 if buffered else 1)
        if state.kind == "npu" and bits > UB_BITS:
            raise MLIRCompilationError(
                "[ConvertLinalgRToBinary] encounters error:\n"
                f"error: ub overflow, requires {bits} bits while {UB_BITS} bits available!\n"
                "Failed to run BishengHIR pipeline"
            )
        if warmup:
            log(f"compile {self.fn.__name__} {details}")
            return
        (programs,) = grid(bound) if callable(grid) else grid
        if state.kind == "npu" and programs > 65535:
            raise RuntimeError(f"coreDim={programs} can't be greater than UINT16_MAX")
        with torch._C.DisableTorchFunction():
            arguments = {name: language.as_argument(value) for name, value in bound.items()}
            for language.program in range(programs):  # noqa: B020
                self.fn(**arguments)
        launch(self.fn.__name__, (10 + programs) * (1 if buffered else 1.25), details)
