"""The part of `tuner init` that reads Python: init KIND FOLDER NAME [+|-]FILE...

Tuning sites are looked for in the files marked +, and the program that runs them in all. The reply
is a Scaffold, or {"error": why}.
"""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from tuner.scan.reading.files import read_files
from tuner.scan.studies.draft import NothingToTune, Scaffold
from tuner.scan.studies.pypto_study import write_pypto
from tuner.scan.studies.triton_study import write_triton

KINDS = {"pypto": write_pypto, "triton": write_triton}


def init(kind: str, folder: str, name: str, *marked_paths: str) -> dict[str, Any]:
    files, problems = read_files(Path(folder), (marked[1:] for marked in marked_paths))
    chosen = [file for file in files if f"+{file.path}" in marked_paths]
    scaffold = Scaffold(to_do=list(problems))
    try:
        KINDS[kind](name, files, chosen, scaffold)
        scaffold.found = list(dict.fromkeys(scaffold.found))
        scaffold.to_do = list(dict.fromkeys(scaffold.to_do))
        return dataclasses.asdict(scaffold)
    except NothingToTune as error:
        return {"error": "\n  ".join([f"{folder}: {error}", *scaffold.to_do])}
