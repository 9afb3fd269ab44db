"""The part of `tuner record` that reads a recording, and decides each kernel's study."""

from __future__ import annotations

import hashlib
import json
import math
import re
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from tuner.scan.studies.recorded_space import RecordedSpace

MOST_CASES = 6
MOST_CASE_VALUES = 6
_UNSAVED = "it was launched only inside a graph, or the program ended during its first launch"


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _cases_by_kernel(folder: Path) -> list[list[dict[str, Any]]]:
    """Over all processes. The case that takes the most time comes first."""
    cases: dict[str, dict[str, Any]] = {}
    for path in sorted(folder.glob("calls-*.json")):
        for name, case in _read(path).items():
            whole = cases.setdefault(name, {**case, "id": name, "calls": 0, "times_us": []})
            whole["calls"] += case["calls"]
            whole["times_us"] += filter(math.isfinite, case["times_us"])
            whole["trouble"] = whole["trouble"] or case["trouble"]
    kernels = defaultdict(list)
    for case in cases.values():
        case["total_us"] = case["calls"] * min(case["times_us"], default=1.0)
        kernels[case["digest"]].append(case)
    return [sorted(each, key=lambda case: -_total_us([case])) for each in kernels.values()]


def _total_us(cases: list[dict[str, Any]]) -> float:
    return math.fsum(case["total_us"] for case in cases)


def _study_name(kernel: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "", kernel).strip("_")[:48]


def _content_hash(folder: Path, launch: dict[str, Any]) -> str:
    """Earlier trials count only for the same launch. The values of floats change no verdict."""
    storages = launch["storages"]
    facts = {**launch, "storages": [(one["dtype"], one["count"]) for one in storages]}
    content = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for one in storages:
        if "float" not in one["dtype"]:
            content.update((folder / one["file"]).read_bytes())
    return content.hexdigest()[:8]


def studies(recording: str) -> dict[str, Any]:
    folder = Path(recording)
    kernels = sorted(_cases_by_kernel(folder), key=_total_us, reverse=True)
    total_us = sum(map(_total_us, kernels)) or 1
    names = [_study_name(cases[0]["kernel"]) for cases in kernels]
    replies = []
    for cases in kernels:
        name, digest = cases[0]["kernel"], cases[0]["digest"]
        study = _study_name(name)
        reply = {
            "name": name,
            "study": study if study and names.count(study) == 1 else f"{study}{digest[:6]}",
            "share": _total_us(cases) / total_us,
            "calls": sum(case["calls"] for case in cases),
        }
        saved = [case for case in cases if (folder / case["id"] / "launch.json").is_file()]
        if saved:
            reply.update(_study(folder, saved[:MOST_CASES], digest))
        else:
            reply["skipped"] = next(filter(None, (case["trouble"] for case in cases)), _UNSAVED)
        replies.append(reply)
    return {"kernels": replies}


def _pairs(values: dict[str, Any]) -> str:
    return " ".join(f"{name}={json.dumps(value)}" for name, value in values.items())


def _study(folder: Path, cases: list[dict[str, Any]], digest: str) -> dict[str, Any]:
    kernel = _read(folder / f"kernel-{digest}.json")
    launches = [_read(folder / case["id"] / "launch.json") for case in cases]
    with tempfile.TemporaryDirectory() as source:
        for path, text in kernel["files"].items():
            Path(source, path).write_text(text, "utf-8")
        space = RecordedSpace(Path(source), kernel, launches)
    sizes = [
        name
        for name in launches[0]["signature"]
        if name not in space.values and name.isascii() and name.isidentifier()
        if all(isinstance(one["signature"][name], int) for one in launches)
    ]
    seen = {name: {one["signature"][name] for one in launches} for name in sizes}
    # Those that tell the cases apart come first. Of the others, switches and strides say little.
    sizes = [name for name in sizes if len(seen[name]) > 1 or max(seen[name]) > 1]
    sizes.sort(key=lambda name: ("stride" in name, -len(seen[name])))
    sizes = [name for name in sizes if len(seen[name]) > 1 or "stride" not in name]
    written, entries = [], []
    for case, launch in zip(cases, launches):
        baseline = space.baseline(launch)
        shown = {name: launch["signature"][name] for name in sizes[:MOST_CASE_VALUES]}
        values = {
            "launch": case["id"],
            "content": _content_hash(folder / case["id"], launch),
            # A parameter's name could also be that of a variable, such as PATH.
            **{f"arg_{name}": size for name, size in shown.items()},
            **{f"recorded_{name}": baseline[name] for name in space.near_recorded},
        }
        weight = f"{case['total_us'] / _total_us(cases) or 1:.3g}"
        written.append({"values": _pairs(values), "baseline": _pairs(baseline), "weight": weight})
        entries.append(
            {
                "label": _pairs(shown),
                "calls": case["calls"],
                "signature": launch["signature"],
                # What the autotuner chose and the study does not, since a tuned launch skips it.
                "fixed": launch["autotuned"],
            }
        )
    fields = {
        "function": kernel["name"],
        "place": kernel["place"],
        "python": kernel["python"],
        "kind": kernel["kind"],
        "device_kind": "gpu" if kernel["kind"] == "cuda" else "npu",
        "tuned": " ".join(space.values),
        "parameters": [
            {
                "parameter": name,
                "type": f"{type(values[0]).__name__}s",
                "values": json.dumps(values),
            }
            for name, values in space.values.items()
        ],
        "constraints": [{"constraint": rule} for rule in space.constraints],
        "precision": space.precision,
        "estimate": space.estimate,
        "left": [{"constant": name, "reason": reason} for name, reason in space.left.items()],
        "baseline": written[0]["baseline"],
        "cases": written,
    }
    identity = {"digest": digest, "device": kernel["device"], "toolchain": kernel["toolchain"]}
    return {"fields": fields, "files": kernel["files"], "identity": identity, "cases": entries}
