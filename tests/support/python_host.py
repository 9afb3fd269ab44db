"""The environment of a host with PyTorch and a stand-in accelerator."""

import os
import sys
from pathlib import Path

from workbench import ROOT

STAND_INS = ROOT / "tests/stand_ins"


def python_host(kind):
    """`kind` is "npu" or "gpu". `python3` is the one that runs the tests, since it has PyTorch."""
    folders = [STAND_INS / "python"]
    variables = {
        "PATH": f"{STAND_INS / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    if kind == "npu":
        variables["ASCEND_HOME_PATH"] = str(STAND_INS)
    else:
        folders.append(STAND_INS / "python/gpu_host")
        variables.update(STAND_IN_NPUS="0", STAND_IN_GPUS="2")
    return {**variables, "PYTHONPATH": ":".join(map(str, folders))}
