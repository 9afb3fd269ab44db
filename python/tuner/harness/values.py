"""Parameters and case values, which arrive as environment variables."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from .failures import BadInput

_INT = r"-?(0|[1-9]\d*)"
_FLOAT = rf"{_INT}(\.\d*)?([eE][-+]?\d+)?"
_WORDS = {"true": True, "false": False, "none": None}
_DTYPE_ALIASES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"}


def _ints(text: str) -> list[int]:
    return [int(item) for item in text.split(",")] if text else []


def _bool(text: str) -> bool:
    return {"true": True, "false": False, "1": True, "0": False}[text.lower()]


def _dtype(text: str) -> Any:
    import torch

    name = text.lower().removeprefix("torch.")
    dtype = getattr(torch, _DTYPE_ALIASES.get(name, name), None)
    if not isinstance(dtype, torch.dtype):
        raise ValueError(text)
    return dtype


def _inferred(text: str) -> Any:
    if re.fullmatch(_INT, text):
        return int(text)
    if re.fullmatch(_FLOAT, text):
        return float(text)
    if re.fullmatch(rf"{_INT}(,{_INT})+", text):
        return _ints(text)
    return _WORDS.get(text.lower(), text)


_READERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "bool": _bool,
    "str": str,
    "list": _ints,
    "tuple": lambda text: tuple(_ints(text)),
    "shapes": lambda text: [_ints(shape) for shape in text.split(";")],
    "dtype": _dtype,
}


def _reader_name(name: str, kind: object) -> str:
    """By the type's spelling, since an annotation may be a type or a string."""
    spelling = kind.__name__ if type(kind) is type else str(kind)
    words = re.findall(r"\w+", re.sub(r"\w+\.", "", spelling).lower())
    if words[:2] == ["list", "list"]:
        return "shapes"
    if words and words[0] in _READERS:
        return str(words[0])
    suffix = name.rpartition("_")[2]
    return {"dtype": "dtype", "shape": "list", "shapes": "shapes"}.get(suffix, "")


def value(name: str, kind: object = None) -> Any:
    """The study's value `name`, read as the type `kind`, or else as its name and text suggest."""
    text = os.environ.get(name)
    if text is None:
        raise BadInput(f"${name} is not set: the study has no parameter or case value '{name}'")
    reader = _reader_name(name, kind)
    try:
        return _READERS.get(reader, _inferred)(text)
    except (KeyError, ValueError):
        raise BadInput(f"{name}={text} cannot be read as {reader}") from None


def values_for(parameters: Iterable[inspect.Parameter]) -> dict[str, Any]:
    """A value for each of a function's parameters, but for those that keep their default."""
    return {
        parameter.name: value(parameter.name, parameter.annotation)
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and (parameter.name in os.environ or parameter.default is parameter.empty)
    }
