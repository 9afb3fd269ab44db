"""The part of `tuner init` that reads Python: init REQUEST FOLDER [+|-]FILE...

REQUEST is a Request as JSON. Tuning sites are looked for in the files marked +, and the program
that runs them in all. The reply is the Findings, or {"error": why}.
"""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

from tuner.scan.reading.project import Project
from tuner.scan.studies.findings import NothingToTune, Request
from tuner.scan.studies.pypto_study import write_pypto
from tuner.scan.studies.triton_study import write_triton

KINDS = {"pypto": write_pypto, "triton": write_triton}
# Up to so many chosen files are all parsed, so that each one that is broken is named.
FEW_FILES = 16


def init(request_json: str, folder: str, *marked_paths: str) -> dict[str, Any]:
    request = Request(**json.loads(request_json))
    project = Project(Path(folder), [marked[1:] for marked in marked_paths])
    chosen = [marked[1:] for marked in marked_paths if marked[0] == "+"]
    if len(chosen) <= FEW_FILES:
        project.files(chosen)
    try:
        findings = KINDS[request.kind](request, project, chosen)
    except NothingToTune as error:
        findings = error.findings
        left = ["{place}: not tuned: {name}: {reason}".format(**one) for one in findings.left]
        lines = [f"{folder}: {error}", *left, *project.problems.values(), *findings.to_do]
        return {"error": "\n  ".join(lines)}
    findings.found = list(dict.fromkeys(findings.found))
    findings.to_do = list(dict.fromkeys([*project.problems.values(), *findings.to_do]))
    return dataclasses.asdict(findings)
