"""The structure check, on a copy of itself beside a few files."""

import shutil
import subprocess
import sys

import pytest
from workbench import ROOT


@pytest.mark.parametrize(
    ("includes", "complaint"),
    [
        ({"tuner/workflows/a.h": "tuner/init/b.h", "tuner/init/b.h": "tuner/study/c.h"}, ""),
        ({"tuner/advice/a.cc": "tuner/init/b.h"}, "tuner/advice/ may not use tuner/init/b.h"),
        ({"tuner/study/a.cc": "tuner/cli/b.h"}, "tuner/study/ may not use tuner/cli/b.h"),
        ({"search/space/a.cc": "store/service/b.h"}, "search/ may not use store"),
        ({"search/a/a.h": "search/b/b.h", "search/b/c.h": "search/a/a.h"}, "include each other"),
    ],
)
def test_only_includes_that_point_down_pass(tmp_path, includes, complaint):
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    for name, included in includes.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    check = [sys.executable, tmp_path / ".ci/check_structure.py"]
    result = subprocess.run(check, capture_output=True, text=True)
    assert result.returncode == bool(complaint)
    assert complaint in result.stdout
