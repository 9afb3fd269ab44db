"""Writes a jit function out with all that it uses, so that replaying it imports no user's module.

Each function gets a file, since functions of different modules may give one name to two things.
"""

from __future__ import annotations

import ast
import inspect
import sys
import textwrap
from types import ModuleType
from typing import Any

_JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "noinline")


class NotReplayable(Exception):
    """Its text is the reason."""


def extract(jit: Any) -> dict[str, str]:
    """Text by file name. The function itself is in kernel.py."""
    files = _Files()
    files.add(jit)
    return files.texts


def _is_tritons(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in ("triton", "math")


def _scope_of(function: Any) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    return {**function.__globals__, **{name: cell.cell_contents for name, cell in cells}}


class _Files:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._modules: dict[int, str] = {}

    def add(self, jit: Any) -> str:
        """Gives the name of its module."""
        if id(jit) in self._modules:
            return self._modules[id(jit)]
        module = self._modules[id(jit)] = (
            f"part_{len(self._modules)}" if self._modules else "kernel"
        )
        tree: Any = ast.parse(textwrap.dedent(getattr(jit, "src", "") or inspect.getsource(jit.fn)))
        function = tree.body[0]
        function.decorator_list = []
        scope = _scope_of(jit.fn)
        own = {one.arg for one in ast.walk(function.args) if isinstance(one, ast.arg)}
        own.update(jit.fn.__code__.co_varnames)
        used = {one.id for one in ast.walk(function) if isinstance(one, ast.Name)}
        attributes = {one.attr for one in ast.walk(function) if isinstance(one, ast.Attribute)}
        lines = ["from __future__ import annotations", "import types as _types", "import triton"]
        for name in sorted((used - own) & scope.keys()):
            lines += self._definition(name, scope[name], attributes)
        options = [
            f"{name}={jit_option!r}"
            for name in _JIT_OPTIONS
            if (jit_option := getattr(jit, name, None))
        ]
        decorator = f"@triton.jit({', '.join(options)})" if options else "@triton.jit"
        self.texts[f"{module}.py"] = "\n".join(
            [*lines, "", "", decorator, ast.unparse(function), ""]
        )
        return module

    def _definition(self, name: str, value: Any, attributes: set[str]) -> list[str]:
        """Lines that give `value` to `name`, which is dotted inside a user's module."""
        if isinstance(value, ModuleType) and _is_tritons(value.__name__):
            alias = name.replace(".", "_")
            return [f"import {value.__name__} as {alias}", *[f"{name} = {alias}"] * (alias != name)]
        if isinstance(value, ModuleType):
            lines = [f"{name} = _types.ModuleType({value.__name__!r})"]
            for each in sorted(attributes & vars(value).keys()):
                lines += self._definition(f"{name}.{each}", vars(value)[each], attributes - {each})
            return lines
        if literal := literal_of(value):
            return [f"{name} = {literal}"]
        module, inner = self._home_of(name, value)
        alias = name.replace(".", "_")
        return [
            f"from {module} import {inner} as {alias}",
            *[f"{name} = {alias}"] * (alias != name),
        ]

    def _home_of(self, name: str, value: Any) -> tuple[str, str]:
        function = getattr(value, "fn", value)
        module, inner = getattr(function, "__module__", ""), getattr(function, "__name__", "")
        if _is_tritons(module) and getattr(sys.modules.get(module), inner, None) is value:
            return module, inner
        # A helper may lie inside an autotuner or a heuristic, which a call from a kernel passes by.
        while hasattr(function, "fn"):
            value, function = function, function.fn
        if hasattr(value, "arg_names") and inspect.isfunction(function):
            return self.add(value), function.__name__
        raise NotReplayable(f"it uses {name}, a {type(value).__name__} that cannot be written out")


def literal_of(value: Any) -> str:
    """An expression that needs only `triton`. Empty if there is none."""
    if isinstance(value, float):
        return f"float({str(value)!r})"
    if value is None or type(value) in (bool, int, str):
        return repr(value)
    if type(value) is tuple and all(items := list(map(literal_of, value))):
        return f"({''.join(item + ', ' for item in items)})"
    language = sys.modules["triton"].language
    if type(value).__name__ == "constexpr":
        return (inner := literal_of(value.value)) and f"triton.language.constexpr({inner})"
    if type(value).__name__ == "dtype" and type(value).__module__.startswith("triton"):
        return f"triton.language.{dtype_name(value, language)}"
    return ""


def dtype_name(dtype: Any, language: Any) -> str:
    same = (
        name for name, one in vars(language).items() if type(one) is type(dtype) and one == dtype
    )
    return str(next(same))
