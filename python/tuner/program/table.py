"""The table that `tuner tune` writes: for each kernel and case, the values to launch with."""

from __future__ import annotations

import json
import os
from typing import Any

_FORMAT = 1
_MOST_BYTES = 16 << 20
_KERNEL = {"name": str, "digest": str, "device": str, "toolchain": str, "cases": list}
_CASE = {"signature": dict, "config": dict}


def read_table(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """Its kernels. Raises ValueError, with the file, the place and the cause."""
    try:
        with open(path, "rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise ValueError(f"a table has at most {_MOST_BYTES >> 20} MiB")
        return _kernels_of(json.loads(content))
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def check_table(path: str) -> dict[str, str]:
    """For `tuner run`."""
    try:
        read_table(path)
    except ValueError as error:
        return {"error": str(error)}
    return {}


def _require(entry: Any, fields: dict[str, Any], place: str) -> None:
    for name, kind in fields.items():
        if not isinstance(entry, dict) or not isinstance(entry.get(name), kind):
            raise ValueError(f'{place} needs "{name}", of the type {kind.__name__}')


def _kernels_of(table: Any) -> list[dict[str, Any]]:
    _require(table, {"tuner_table": int, "kernels": list}, "a table of `tuner tune`")
    if table["tuner_table"] != _FORMAT:
        raise ValueError(f"it has format {table['tuner_table']}, and this tuner reads {_FORMAT}")
    for at, kernel in enumerate(table["kernels"]):
        _require(kernel, _KERNEL, f"kernels[{at}]")
        for number, case in enumerate(kernel["cases"]):
            _require(case, _CASE, place := f"kernels[{at}].cases[{number}]")
            for name, value in case["config"].items():
                if not name.isidentifier() or not isinstance(value, int):
                    raise ValueError(f"{place}.config: {name!r} must name an int or a bool")
    return list(table["kernels"])
