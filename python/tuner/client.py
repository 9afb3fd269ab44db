"""Asks a local or served database through the `tuner` program, so the answers are the same."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Union, cast

Value = Union[bool, int, float, str, Sequence[int]]
Path = Union[str, "os.PathLike[str]"]


class Choice(TypedDict):
    config: dict[str, Any]
    time_us: float | None
    verified: bool


class Neighbour(TypedDict):
    case: dict[str, Any]
    distance: float
    configurations: int
    time_us: float | None


class Answer(Choice):
    """What `tuner best --json` prints."""

    confirmed: bool
    baseline_time_us: float | None
    speedup: float | None
    speedup_interval: list[float] | None
    reference_time_us: float | None
    reference_ratio: float | None
    match: Literal["exact", "inferred"]
    stale: bool
    case: dict[str, Any]
    device: str
    revision: str
    toolchain: str
    release: str | None
    neighbours: list[Neighbour]
    top: list[Choice]


class _OfSomeTrials(TypedDict, total=False):
    samples_us: list[float]
    step: dict[str, Any]


class Trial(Choice, _OfSomeTrials):
    """A line of `tuner trials --json`."""

    id: str
    case: dict[str, Any]
    outcome: str
    purpose: str
    baseline: bool
    reason: str
    label: str
    round: int
    device: str
    device_id: str
    runner: str
    revision: str
    toolchain: str
    timing_method: str
    search: str
    finished: str
    wall_seconds: float
    build_cached: bool
    profile_files: int
    metrics: dict[str, float]


class Error(Exception):
    """The command's message. Its exit `status` is 1 for no result, and 2 for bad input."""

    def __init__(self, message: str, status: int = 2) -> None:
        super().__init__(message)
        self.status = status


def best(
    name: str,
    db: Path | None = None,
    *,
    case: str | Mapping[str, Value] | None = None,
    device: str | None = None,
    top: int | None = None,
    exact: bool = False,
    study: Path | None = None,
    release: str | None = None,
    latest: bool = False,
    token_file: Path | None = None,
    tls_ca: Path | None = None,
    insecure: bool = False,
    **values: Value,
) -> Answer:
    """The best configuration for a case, as in `best("matmul", m=1000, n=512, k=512)`.

    `case` is a case's name, or holds the values whose names are options here.
    """
    flags = {"device": device, "top": top, "exact": exact, "study": study}
    flags.update(release=release, latest=latest)
    access = {"db": db, "db-token-file": token_file, "tls-ca": tls_ca, "insecure": insecure}
    words = [case] if isinstance(case, str) else _pairs(case or {})
    (answer,) = _ask("best", {**flags, **access}, [name, *words, *_pairs(values)])
    return cast(Answer, answer)


def trials(
    name: str,
    db: Path | None = None,
    *,
    case: Mapping[str, Value] | None = None,
    device: str | None = None,
    outcome: str | None = None,
    purpose: str | None = None,
    revision: str | None = None,
    label: str | None = None,
    fastest: int | None = None,
    samples: bool = False,
    token_file: Path | None = None,
    tls_ca: Path | None = None,
    insecure: bool = False,
    **values: Value,
) -> list[Trial]:
    """A study's trials, oldest first: only those with these values of the case or parameters."""
    filters = {"device": device, "outcome": outcome, "purpose": purpose, "revision": revision}
    flags = {"label": label, "fastest": fastest, "samples": samples}
    access = {"db": db, "db-token-file": token_file, "tls-ca": tls_ca, "insecure": insecure}
    words = [name, *_pairs(case or {}), *_pairs(values)]
    return _ask("trials", {**filters, **flags, **access}, words)


def _pairs(values: Mapping[str, Value]) -> list[str]:
    return [f"{name}={_spelling(value)}" for name, value in values.items()]


def _spelling(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(str, value))
    # Always in quotes, so that the text "1.10" does not become a number.
    return "'" + value.replace("'", r"'\''") + "'" if isinstance(value, str) else str(value)


def _program() -> str:
    """The one that came in the same wheel, or else the one on the PATH."""
    packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    ours = os.path.join(packages, "tuner_programs/bin/tuner")
    return ours if os.path.exists(ours) else "tuner"


def _ask(command: str, flags: Mapping[str, object], words: list[str]) -> list[Any]:
    import subprocess  # Here, since it would double the time of `import tuner`.

    arguments = [_program(), command, "--json"]
    for flag, value in flags.items():
        if value is True:
            arguments.append(f"--{flag}")
        elif value is not None and value is not False:
            text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
            arguments += [f"--{flag}", text]
    result = subprocess.run(
        [*arguments, "--", *words], stdin=subprocess.DEVNULL, capture_output=True
    )
    if result.returncode != 0:
        message = result.stderr.decode(errors="replace").strip()
        raise Error(message.removeprefix("tuner: "), result.returncode)
    return [json.loads(line) for line in result.stdout.splitlines()]
