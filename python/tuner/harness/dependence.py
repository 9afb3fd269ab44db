"""What a user's function depends on, so that its result is kept only while none of that changes."""

from __future__ import annotations

import dis
import functools
import os
import sys
import types
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .workspace import comes_from, is_below

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range)
# Among attributes, it stands for every one.
_ALL = "*"
_opened_files: list[set[str]] = []


def is_plain(value: object) -> bool:
    """Whether its repr says all about it."""
    is_torch = type(value).__module__ == "torch" and type(value).__name__ in ("dtype", "device")
    return isinstance(value, _PLAIN) or is_torch


def fingerprint(thing: Any) -> Any:
    """Equal for the same code with the same globals, whichever workspace it was loaded from.

    Where that cannot be told, as for an object of the user's own class, it equals nothing else.
    """
    return _Fingerprints().of(thing, set())


class _Fingerprints:
    def __init__(self) -> None:
        self._folder = os.getcwd()
        self._seen: set[int] = set()

    def of(self, thing: Any, attributes: set[str]) -> Any:
        """`attributes` are the names that the code which uses `thing` may look up in it."""
        if is_plain(thing):
            return repr(thing)
        if isinstance(thing, (list, tuple)):
            return [self.of(item, attributes) for item in thing]
        if isinstance(thing, dict):
            return self.of(list(thing.items()), attributes)
        if isinstance(thing, functools.partial):
            return self.of([thing.func, thing.args, thing.keywords], attributes)
        if isinstance(thing, types.CodeType):
            return [thing.co_code, thing.co_names, self.of(thing.co_consts, attributes)]
        if isinstance(thing, types.ModuleType):
            return self._of_module(thing, attributes)
        if isinstance(thing, types.FunctionType) and is_below(
            thing.__code__.co_filename, self._folder
        ):
            return self._of_function(thing)
        # A library's function or class is the same object in every trial, and is held here.
        return _Same(thing)

    def _of_module(self, module: types.ModuleType, attributes: set[str]) -> Any:
        if not comes_from(module, self._folder):
            return module.__name__
        names = vars(module)
        if _ALL in attributes or "__dict__" in attributes:
            if id(module) in self._seen:
                return module.__name__
            self._seen.add(id(module))
            return [self.of(names[name], {_ALL}) for name in sorted(names) if name[:2] != "__"]
        used = sorted(attributes & names.keys())
        return [self.of(names[name], attributes - {name}) for name in used]

    def _of_function(self, function: types.FunctionType) -> Any:
        if id(function) in self._seen:
            return function.__qualname__
        self._seen.add(id(function))
        names = _names_in(function.__code__)
        # A function may also import a module by itself.
        used = [function.__globals__.get(name, sys.modules.get(name)) for name in sorted(names)]
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = [function.__defaults__, function.__kwdefaults__]
        handed_on = [
            function.__globals__.get(name, sys.modules.get(name))
            for name in _handed_on(function.__code__)
        ]
        modules = [one for one in handed_on if isinstance(one, types.ModuleType)]
        return [
            self.of([function.__code__, used], names),
            self.of([defaults, cells, modules], {_ALL}),
        ]


class _Same:
    def __init__(self, thing: object) -> None:
        self.thing = thing

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.thing is self.thing


def _names_in(code: types.CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


def _handed_on(code: types.CodeType) -> list[str]:
    """The names that are read for more than an attribute, as in `getattr(module, name)`."""
    steps = list(dis.get_instructions(code))
    names = [
        step.argval
        for step, following in zip(steps, steps[1:])
        if step.opname.startswith(("LOAD_GLOBAL", "LOAD_FAST")) and isinstance(step.argval, str)
        if following.opname not in ("LOAD_ATTR", "LOAD_METHOD")
    ]
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return names + [name for each in inner for name in _handed_on(each)]


class Readings:
    """The variables and the workspace's files that some code has read, with what they held."""

    def __init__(self) -> None:
        self._variables: dict[str, str | None] = {}
        self._files: dict[str, int | None] = {}

    def still_hold(self) -> bool:
        return all(os.environ.get(name) == text for name, text in self._variables.items()) and all(
            _content_of(path) == content for path, content in self._files.items()
        )

    @contextmanager
    def recording(self) -> Iterator[None]:
        _watch_open()
        kind: Any = type(os.environ)
        look_up = kind.__getitem__
        names: set[str] = set()

        def noting(variables: MutableMapping[str, str], name: str) -> Any:
            names.add(name)
            return look_up(variables, name)

        kind.__getitem__ = noting
        _opened_files.append(set())
        try:
            yield
        finally:
            kind.__getitem__ = look_up
            paths = [os.path.abspath(path) for path in _opened_files.pop()]
            ours = [os.path.relpath(path) for path in paths if is_below(path, os.getcwd())]
            self._files.update({path: _content_of(path) for path in ours})
            # The case's file has a new path in each trial, and the case's cache stands for it.
            if "TUNER_CASE_FILE" in names:
                names = names - {"TUNER_CASE_FILE"} | {"TUNER_CACHE"}
            texts = (name for name in names if isinstance(name, str))
            self._variables.update({name: os.environ.get(name) for name in texts})


def _content_of(path: str) -> int | None:
    with suppress(OSError):
        return hash(Path(path).read_bytes())
    return None


@functools.cache
def _watch_open() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if _opened_files and event == "open" and not isinstance(arguments[0], int):
            _opened_files[-1].add(os.fsdecode(arguments[0]))

    sys.addaudithook(note)
