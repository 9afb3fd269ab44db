"""Launches with a table's values. It never times anything, so every rank chooses the same."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from .interception import Run, intercept
from .kernel import GRID, Kernel, describe, host_facts
from .source import NotReplayable
from .table import read_table


def enable(path: str | os.PathLike[str]) -> None:
    """For kernels that this process has not launched yet. Raises ValueError for a damaged table."""
    entries = read_table(path)
    said: set[str] = set()

    def choose(kernel: Kernel, run: Run) -> Run:
        named = [entry for entry in entries if entry["name"] == kernel.name]
        differences = [_difference(entry, kernel) for entry in named]
        if "" in differences:
            return _tuned_run(kernel, run, named[differences.index("")]["cases"])
        if named and kernel.name not in said:
            said.add(kernel.name)
            print(f"tuner: {kernel.name} is left alone: {differences[0]}", file=sys.stderr)
        return run

    intercept(choose)


def _difference(entry: dict[str, Any], kernel: Kernel) -> str:
    try:
        if entry["digest"] != kernel.digest:
            return "its source has changed since it was tuned"
    except NotReplayable as error:
        return str(error)
    facts = host_facts()
    for what in ("device", "toolchain"):
        if entry[what] != facts[what]:
            return f"it was tuned for the {what} '{entry[what]}', and this is '{facts[what]}'"
    return ""


def _text_of(value: Any) -> str:
    return json.dumps(describe(value), sort_keys=True)


def _key_part(name: str, seen: list[Any]) -> tuple[str, list[Any]]:
    """The cheapest expression that tells a parameter's values apart, and what it gives for each."""
    if not any(isinstance(one, dict) for one in seen):
        return name, seen
    if all(one == {"kind": "float"} for one in seen):
        return "None", [None] * len(seen)
    if all(isinstance(one, dict) and "tensor" in one for one in seen):
        return f"{name}.dtype", [getattr(sys.modules["torch"], one["tensor"], 0) for one in seen]
    return f"_text_of({name})", [json.dumps(one, sort_keys=True) for one in seen]


def _lookup(kernel: Kernel, cases: list[dict[str, Any]]) -> Callable[..., Any]:
    """A function with the kernel's parameters that gives a case's config, or None.

    It is generated, as Triton's own binder is, since it runs in every launch. Only the kernel's
    own names go into its text.
    """
    parts = [
        _key_part(name, [case["signature"].get(name) for case in cases])
        for name in kernel.parameters
    ]
    grids = [tuple(grid) if (grid := case["signature"].get(GRID)) else None for case in cases]
    keys = zip(grids, *(values for _, values in parts))
    scope: dict[str, Any] = {
        "_text_of": _text_of,
        "_get": dict(zip(keys, (one["config"] for one in cases))).get,
    }
    parameters = "".join(f"{name}=None, " for name in kernel.parameters)
    key = ", ".join(["None if callable(grid) else tuple(grid)", *(text for text, _ in parts)])
    exec(f"def look_up({parameters}*, grid, **_options): return _get(({key},))", scope)
    look_up: Callable[..., Any] = scope["look_up"]
    return look_up


def _tuned_run(kernel: Kernel, run: Run, cases: list[dict[str, Any]]) -> Run:
    look_up = _lookup(kernel, cases)
    # A tuned launch passes the autotuner by.
    launch = run if len(kernel.layers) == 1 else kernel.jit.run
    tuned = {name for case in cases for name in case["config"]}
    places = [at for at, name in enumerate(kernel.parameters) if name in tuned]
    first = min(places, default=len(kernel.parameters))
    by_keyword = kernel.parameters[first:]

    def tuned_run(*arguments: Any, **keywords: Any) -> Any:
        try:
            config = look_up(*arguments, **keywords)
        except (AttributeError, TypeError):  # Other kinds of arguments than were tuned.
            config = None
        if config is None:
            return run(*arguments, **keywords)
        if len(arguments) > first:
            keywords.update(zip(by_keyword, arguments[first:]))
            arguments = arguments[:first]
        keywords.update(config)
        if kernel.heuristics:
            values = kernel.complete(kernel.bind(arguments, keywords))
            keywords.update((name, values[name]) for name, _ in kernel.heuristics)
        return launch(*arguments, **keywords)

    return tuned_run
