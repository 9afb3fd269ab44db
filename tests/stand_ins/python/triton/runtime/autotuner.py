"""The decorators that lie round a kernel."""

from stand_in_device import log

from triton.runtime.jit import KernelInterface


class Config:
    def __init__(self, kwargs, num_warps=4, pre_hook=None):
        self.kwargs, self.num_warps, self.pre_hook = kwargs, num_warps, pre_hook

    def all_kwargs(self):
        return {**self.kwargs, "num_warps": self.num_warps}


class Autotuner(KernelInterface):
    def __init__(self, fn, arg_names, configs, key):
        self.fn, self.arg_names, self.configs = fn, arg_names, configs

    def try_all(self, *arguments, **keywords):
        log("autotune")
        for config in self.configs:
            self.fn.run(*arguments, **keywords, **config.all_kwargs())
        self.best_config = self.configs[-1]

    run = try_all


class Heuristics(KernelInterface):
    def __init__(self, fn, arg_names, values):
        self.fn, self.arg_names, self.values = fn, arg_names, values

    def run(self, *arguments, **keywords):
        for name, rule in self.values.items():
            keywords[name] = rule({**dict(zip(self.arg_names, arguments)), **keywords})
        return self.fn.run(*arguments, **keywords)
