"""The part of `tuner init` that reads Python: init REQUEST FOLDER [+|-]FILE...

Tuning sites are looked for in the files marked +, and the program that runs them in all. The reply
is the Findings, or {"error": why}.
"""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

from tuner.scan.reading.files import read_files
from tuner.scan.studies.findings import Findings, NothingToTune, Request
from tuner.scan.studies.pypto_study import write_pypto
from tuner.scan.studies.triton_study import write_triton

KINDS = {"pypto": write_pypto, "triton": write_triton}


def init(request_json: str, folder: str, *marked_paths: str) -> dict[str, Any]:
    request = Request(**json.loads(request_json))
    files, problems = read_files(Path(folder), (marked[1:] for marked in marked_paths))
    chosen = [file for file in files if f"+{file.path}" in marked_paths]
    findings = Findings(to_do=list(problems))
    try:
        KINDS[request.kind](request, files, chosen, findings)
        findings.found = list(dict.fromkeys(findings.found))
        findings.to_do = list(dict.fromkeys(findings.to_do))
        return dataclasses.asdict(findings)
    except NothingToTune as error:
        left = ["{place}: not tuned: {name}: {reason}".format(**one) for one in findings.left]
        return {"error": "\n  ".join([f"{folder}: {error}", *left, *findings.to_do])}
