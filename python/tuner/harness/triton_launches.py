"""Steps into Triton's launches, so that the study's values run and the user's code stays as is."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from .device import Device
from .failures import BadInput, CompileFailed, describe
from .values import value

_EVERY_KERNEL = "*"
# Compile options that one backend lacks, so that a study can serve both.
_LEFT_OUT = {
    "npu": {"maxnreg"},
    "cuda": {
        "compile_mode",
        "enable_hivm_auto_cv_balance",
        "enable_ubuf_saving",
        "limit_auto_multi_buffer_of_local_buffer",
        "limit_auto_multi_buffer_only_for_local_buffer",
        "multibuffer",
        "set_workspace_multibuffer",
        "tile_mix_cube_loop",
        "tile_mix_vector_loop",
        "unit_flag",
    },
}
_COMPILE_OPTIONS = {"num_warps", "num_stages", "num_ctas"}.union(*_LEFT_OUT.values())
_COMPILE_ERRORS = ("CompilationError", "MLIRCompilationError", "OutOfResources", "PTXASError")


def is_compile_error(error: BaseException) -> bool:
    return any(kind.__name__ in _COMPILE_ERRORS for kind in type(error).__mro__)


def choose_triton_cache() -> None:
    """All cases share one, since they often compile to the same code."""
    if cache := os.environ.get("TUNER_BUILD_CACHE") or os.environ.get("TUNER_CACHE"):
        os.environ.setdefault("TRITON_CACHE_DIR", os.path.join(cache, "triton"))


def _kernel_names(kernel: Any) -> tuple[str, str]:
    """Without and with its module, which tells two kernels of one name apart."""
    while hasattr(kernel, "fn"):
        kernel = kernel.fn
    name = getattr(kernel, "__name__", "")
    return name, f"{kernel.__module__}.{name}"


class TritonLaunches:
    """Make it before the user's modules load. Without Triton it does nothing.

    With `after_compile`, a launch only compiles, and passes the compiled kernel to that.
    """

    def __init__(
        self, device: Device, *, after_compile: Callable[[Any], None] | None = None
    ) -> None:
        self.kernels_defined = False
        self.compiled = 0
        self._after_compile = after_compile
        self._left_out = _LEFT_OUT.get(device.kind, set())
        self._values: dict[str, dict[str, Any]] = {}
        self._unused: set[tuple[str, str]] = set()
        self._by_kernel: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._launched: dict[int, Any] = {}
        if find_spec("triton"):
            choose_triton_cache()
            self._step_in()

    def tune(self, launch_keywords: Any) -> None:
        """Takes the file's `launch_keywords`."""
        for kernel, _ in self._by_kernel.values():
            # @libentry remembers compiled kernels by their arguments, and not by their options.
            for cache in vars(kernel).get("kernel_cache", ()):
                cache.clear()
        self._values, self._unused = {}, set()
        if "TUNER_AS_IS" in os.environ:
            launch_keywords = None
        if not isinstance(launch_keywords, Mapping):
            launch_keywords = {_EVERY_KERNEL: launch_keywords or []}
        for kernel, names in launch_keywords.items():
            if not isinstance(names, (Mapping, list, tuple)):
                raise BadInput(f"launch_keywords holds {names!r}, where a list of names belongs")
            variables = names if isinstance(names, Mapping) else {name: name for name in names}
            self._values[kernel] = {
                keyword: chosen
                for keyword, variable in variables.items()
                if keyword not in self._left_out and (chosen := value(variable)) is not None
            }
            self._unused |= {(kernel, keyword) for keyword in self._values[kernel]}
        self._by_kernel, self._launched = {}, {}

    @contextmanager
    def untuned(self) -> Iterator[None]:
        """For a reference, which may launch Triton kernels too."""
        saved = self._values, self._by_kernel, self._launched
        self._values, self._by_kernel, self._launched = {}, {}, {}
        try:
            yield
        finally:
            self._values, self._by_kernel, self._launched = saved

    def build_facts(self) -> Iterator[tuple[str, int]]:
        """What the compiler says of each kernel that ran, as far as the backend tells."""
        for compiled in self._launched.values():
            facts = {
                "registers": getattr(compiled, "n_regs", None),
                "spills": getattr(compiled, "n_spills", None),
                "shared_bytes": getattr(getattr(compiled, "metadata", None), "shared", None),
            }
            yield from ((name, fact) for name, fact in facts.items() if isinstance(fact, int))

    def require_all_used(self) -> None:
        """A keyword that reaches no kernel would tune noise."""
        for kernel, keyword in sorted(self._unused):
            which = "no kernel" if kernel == _EVERY_KERNEL else f"no kernel named '{kernel}'"
            raise BadInput(
                f"launch_keywords names '{keyword}', but {which} that takes it ran. "
                "After a rewrite, run `tuner init --refresh`"
            )

    def _values_of(self, kernel: Any) -> dict[str, Any]:
        if id(kernel) not in self._by_kernel:
            chosen = {}
            for scope in (_EVERY_KERNEL, *_kernel_names(kernel)):
                for keyword, each in self._values.get(scope, {}).items():
                    # Under a kernel's name any option goes, and Triton refuses an unknown one.
                    known = keyword in kernel.arg_names or keyword in _COMPILE_OPTIONS
                    if known or scope != _EVERY_KERNEL:
                        chosen[keyword] = each
                        self._unused.discard((scope, keyword))
            self._by_kernel[id(kernel)] = (kernel, chosen)  # Held, so that its id stays its own.
        return self._by_kernel[id(kernel)][1]

    def _overridden(
        self, kernel: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        chosen = dict(self._values_of(kernel))
        by_place = [chosen.pop(name, given) for name, given in zip(kernel.arg_names, arguments)]
        return [*by_place, *arguments[len(by_place) :]], {**keywords, **chosen}

    def _without_autotuning(self, autotuner: Any, configs: list[Any]) -> Callable[..., Any]:
        """The first config gives what the study does not."""
        defaults = configs[0].all_kwargs() if configs else {}
        pre_hook = configs[0].pre_hook if configs else None

        def run(*given: Any, **named: Any) -> Any:
            arguments, keywords = self._overridden(autotuner, given, {**defaults, **named})
            if configs:
                # @libentry reads the values of its later launches from here.
                autotuner.best_config = copy.copy(configs[0])
                names = configs[0].kwargs
                autotuner.best_config.kwargs = {name: keywords.get(name) for name in names}
            if pre_hook:
                pre_hook({**dict(zip(autotuner.arg_names, arguments)), **keywords})
            return autotuner.fn.run(*arguments, **keywords)

        return run

    def _compile(self, run: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        try:
            compiled = run(*arguments, **{**keywords, "warmup": True})
            if self._after_compile and compiled is not None:
                self._after_compile(compiled)
        except Exception as error:
            raise CompileFailed(describe(error)) from error
        self.compiled += 1
        return compiled

    def _step_in(self) -> None:
        from triton.runtime.autotuner import Autotuner, Heuristics
        from triton.runtime.jit import JITFunction, KernelInterface

        make_kernel, launch = JITFunction.__init__, JITFunction.run
        make_autotuner, run_heuristics = Autotuner.__init__, Heuristics.run

        with_grid = KernelInterface.__getitem__

        def kernel_init(kernel: Any, function: Any, *arguments: Any, **keywords: Any) -> None:
            make_kernel(kernel, function, *arguments, **keywords)
            self.kernels_defined |= not function.__module__.startswith(("triton.", "torch"))

        def kernel_run(kernel: Any, *given: Any, **named: Any) -> Any:
            arguments, keywords = self._overridden(kernel, given, named)
            if self._after_compile:
                return self._compile(launch, kernel, *arguments, **keywords)
            compiled = self._launched[id(kernel)] = launch(kernel, *arguments, **keywords)
            return compiled

        def heuristics_run(heuristics: Any, *given: Any, **named: Any) -> Any:
            arguments, keywords = self._overridden(heuristics, given, named)
            return run_heuristics(heuristics, *arguments, **keywords)

        def wrapper_with_grid(wrapper: Any, grid: Any) -> Any:
            """Another wrapper, such as @libentry, must see the values that the kernel gets."""
            call = with_grid(wrapper, grid)
            known = isinstance(wrapper, (JITFunction, Autotuner, Heuristics))
            if known or not hasattr(wrapper, "arg_names"):
                return call

            def overriding(*given: Any, **named: Any) -> Any:
                arguments, keywords = self._overridden(wrapper, given, named)
                return call(*arguments, **keywords)

            return overriding

        def autotuner_init(
            autotuner: Any, fn: Any, arg_names: Any, configs: Any, *more: Any, **keywords: Any
        ) -> None:
            make_autotuner(autotuner, fn, arg_names, configs, *more, **keywords)
            # On the instance, since Ascend's autotuner is a subclass with a `run` of its own.
            autotuner.run = self._without_autotuning(autotuner, configs)

        JITFunction.__init__, JITFunction.run = kernel_init, kernel_run
        KernelInterface.__getitem__ = wrapper_with_grid
        Autotuner.__init__, Heuristics.run = autotuner_init, heuristics_run
