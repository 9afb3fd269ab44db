"""The part of `tuner init` that reads Python: init_study.py KIND FOLDER NAME [+|-]FILE...

Tuning sites are looked for in the files marked +, and the program that runs them in all. Prints
one JSON object: a Scaffold, or {"error": why}. Nothing is written, and no user's code is run.
"""

from __future__ import annotations

import dataclasses
import json
import sys
from pathlib import Path

from reading.files import read_files
from studies.draft import NothingToTune, Scaffold
from studies.pypto_study import write_pypto
from studies.triton_study import write_triton

KINDS = {"pypto": write_pypto, "triton": write_triton}


def main(kind: str, folder: str, name: str, *marked_paths: str) -> None:
    files, problems = read_files(Path(folder), (marked[1:] for marked in marked_paths))
    chosen = [file for file in files if f"+{file.path}" in marked_paths]
    scaffold = Scaffold(to_do=list(problems))
    try:
        KINDS[kind](name, files, chosen, scaffold)
        scaffold.found = list(dict.fromkeys(scaffold.found))
        scaffold.to_do = list(dict.fromkeys(scaffold.to_do))
        reply = dataclasses.asdict(scaffold)
    except NothingToTune as error:
        reply = {"error": "\n  ".join([f"{folder}: {error}", *scaffold.to_do])}
    # A file's name need not be UTF-8, and JSON must be.
    sys.stdout.buffer.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace"))


if __name__ == "__main__":
    main(*sys.argv[1:])
