"""Makes a long-lived process run the code of each request's workspace, and no earlier one's."""

from __future__ import annotations

import hashlib
import importlib
import linecache
import os
import sys
from collections.abc import Mapping
from pathlib import Path

# These say nothing about what is compiled.
_NEW_IN_EACH_TRIAL = {
    *("PWD", "OLDPWD", "TUNER_BEST_US", "TUNER_CASE_FILE", "TUNER_DEVICE", "TUNER_OUTPUT"),
    *("TUNER_FORK_SOCKET", "TUNER_WORKER"),
}


def configuration_digest() -> str:
    """Equal for equal parameters and case values, since the variables hold them all."""
    lasting = sorted(item for item in os.environ.items() if item[0] not in _NEW_IN_EACH_TRIAL)
    return hashlib.sha256(repr((sys.argv, lasting)).encode()).hexdigest()


def is_below(path: object, folder: str) -> bool:
    return isinstance(path, str) and (path + "/").startswith(folder + "/")


def comes_from(module: object, folder: str) -> bool:
    # Not getattr, which some libraries' modules answer by importing more.
    names = getattr(module, "__dict__", {})
    if names.get("__file__"):
        return is_below(names["__file__"], folder)
    spec = names.get("__spec__")
    places = getattr(spec, "submodule_search_locations", None) or ()
    return any(is_below(place, folder) for place in getattr(places, "_path", places))


class Workspaces:
    def __init__(self) -> None:
        self._home = self._current = os.getcwd()
        self._search_path = list(sys.path)
        self._variables: dict[str, str] = {}
        self._libraries = set(sys.modules)

    def enter(self, workspace: str, variables: Mapping[str, str]) -> bool:
        """False if only a new process can run it: compiled code cannot be loaded twice."""
        earlier, self._variables = self._variables, dict(variables)
        for name in earlier.keys() - variables.keys():
            os.environ.pop(name, None)
        os.environ.update(variables)
        same_job = {**earlier, "TUNER_OUTPUT": ""} == {**variables, "TUNER_OUTPUT": ""}
        if same_job and workspace == self._current:
            return True
        if earlier and not self._unload():
            return False
        self._current = workspace
        os.chdir(workspace)
        # A setup line may have put folders of the source on $PYTHONPATH.
        sys.path[:] = [
            workspace + entry[len(self._home) :] if is_below(entry, self._home) else entry
            for entry in self._search_path
        ]
        return True

    def _unload(self) -> bool:
        if os.fsencode(f" {self._current}/") in _mapped_code():
            return False
        for name in sys.modules.keys() - self._libraries:
            if comes_from(sys.modules[name], self._current):
                del sys.modules[name]
            else:
                self._libraries.add(name)
        # The same path may hold another edit now, and Triton reads a kernel's source by its path.
        linecache.clearcache()
        importlib.invalidate_caches()
        return True


def _mapped_code() -> bytes:
    lines = Path("/proc/self/maps").read_bytes().splitlines()
    return b"\n".join(line for line in lines if b" r-xp " in line)
