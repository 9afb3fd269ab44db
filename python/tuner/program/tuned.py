"""Launches with a table's values. It never times anything, so every rank chooses the same."""

from __future__ import annotations

import copy
import json
import os
import sys
from typing import Any

from .interception import Run, intercept
from .kernel import GRID, SIZES, Kernel, describe, host_facts
from .source import NotReplayable
from .table import read_table

# One of a table.
Case = dict[str, Any]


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


# Generated for each kernel, as Triton's own binder is, since they run in every launch. Only the
# kernel's own names go into the text as code.
_LOOK_UP = """
def function({parameters}*, grid, warmup=False, **_options):
    try:
        _found = _get(((None, {sizes}) if callable(grid) else tuple(grid), {key}))
    except (AttributeError, TypeError):  # Other kinds of arguments than were tuned.
        _found = None
    if _found is not None:
        {tuned}_tuned_options, _case = _found
        _options.update(_tuned_options)
"""
_PAST_THE_WRAPPERS = """
    else:
        return _UNTUNED
    _given = {{{given}**_options}}
    for _autotuner, _best in _chosen[_case] if _case in _chosen else _end_searches(_case, _given):
        _autotuner.best_config = _best
"""
_HEURISTIC = "    {target} = _given[{name!r}] = _rules[{place}](_given)\n"
_LAUNCH = "    return _launch({arguments}grid=grid, warmup=warmup, **_options)\n"
_UNTUNED = object()


def _generate(kernel: Kernel, cases: list[Case], middle: str, scope: dict[str, Any]) -> Run:
    """A function with the kernel's parameters: it looks its case up, runs `middle` and launches."""
    parts = [
        _key_part(name, [case["signature"].get(name) for case in cases])
        for name in kernel.parameters
    ]
    sizes = [case["signature"].get(SIZES, {}) for case in cases]
    sized = [name for name in kernel.parameters if any(name in one for one in sizes)]
    grids = [
        tuple(case["signature"].get(GRID) or (None, *map(one.get, sized)))
        for case, one in zip(cases, sizes)
    ]
    keys = zip(grids, *(values for _, values in parts))
    tuned = [name for name in kernel.parameters if any(name in case["config"] for case in cases)]
    found = [
        (
            *({**case["signature"], **case["config"]}.get(name) for name in tuned),
            {name: value for name, value in case["config"].items() if name not in tuned},
            place,
        )
        for place, case in enumerate(cases)
    ]
    scope.update(_get=dict(zip(keys, found)).get, _text_of=_text_of, _defaults=kernel.defaults)
    look_up = _LOOK_UP.format(
        parameters="".join(f"{name}=_defaults.get({name!r}), " for name in kernel.parameters),
        sizes=", ".join(f"None if {name} is None else {name}.numel()" for name in sized),
        key=", ".join(text for text, _ in parts),
        tuned="".join(f"{name}, " for name in tuned),
    )
    launch = _LAUNCH.format(arguments="".join(f"{name}, " for name in kernel.parameters))
    exec(look_up + middle + launch, scope)
    function: Run = scope["function"]
    return function


def _tuned_run(kernel: Kernel, run: Run, cases: list[Case]) -> Run:
    if len(kernel.layers) > 1:
        return _past_the_wrappers(kernel, run, cases)
    return _generate(kernel, cases, "", {"_launch": run})


def _past_the_wrappers(kernel: Kernel, run: Run, cases: list[Case]) -> Run:
    """A tuned launch skips the autotuner's search, and its heuristics see the tuned values."""
    chosen: dict[int, list[tuple[Any, Any]]] = {}

    def end_searches(place: int, given: dict[str, Any]) -> list[tuple[Any, Any]]:
        config = cases[place]["config"]
        chosen[place] = [(one, _end_search(one, config, given)) for one in kernel.autotuners]
        return chosen[place]

    named = [*kernel.parameters, "grid", "warmup"]
    middle = _PAST_THE_WRAPPERS.format(given="".join(f"{name!r}: {name}, " for name in named))
    for place, (name, _) in enumerate(kernel.heuristics):
        target = name if name in kernel.parameters else f"_options[{name!r}]"
        middle += _HEURISTIC.format(target=target, name=name, place=place)
    scope = {"_launch": kernel.jit.run, "_rules": [rule for _, rule in kernel.heuristics]}
    scope.update(_UNTUNED=_UNTUNED, _chosen=chosen, _end_searches=end_searches)
    launch_if_tuned = _generate(kernel, cases, middle, scope)

    def tuned_run(*arguments: Any, **keywords: Any) -> Any:
        launched = launch_if_tuned(*arguments, **keywords)
        return run(*arguments, **keywords) if launched is _UNTUNED else launched

    return tuned_run


def _end_search(autotuner: Any, config: dict[str, Any], given: dict[str, Any]) -> Any:
    """Does what programs rely on after a search, such as `reset_to_zero`. Gives `best_config`."""
    if len(autotuner.configs) > 1 and (hook := getattr(autotuner, "pre_hook", None)):
        hook(given, reset_only=True)
    best = copy.copy(autotuner.configs[0])
    best.kwargs = {name: config.get(name, value) for name, value in best.kwargs.items()}
    vars(best).update((name, config[name]) for name in vars(best).keys() & config.keys())
    return best
