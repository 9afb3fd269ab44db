"""A workbench with the stand-ins for CANN and Catlass, and copies of the ready studies."""

import re
import shutil

from python_host import python_host
from workbench import ROOT, STAND_INS

CONFIGS = ROOT / "configs"


def on_ascend_host(bench, **settings):
    """`bench.noted("device")` then lists what the devices did."""
    bench.environment.update(python_host("npu"), CATLASS_HOME=str(STAND_INS / "catlass"))
    bench.use_stand_ins(**{"npus": 1, "device_log": bench.notes / "device", **settings})


def copy_ready(bench, name, source=None):
    """Puts the ready study and its source in the workbench, and gives the study's path."""
    shutil.copytree(CONFIGS / (source or name), bench.source, dirs_exist_ok=True)
    text = (CONFIGS / name / "config.pb").read_text()
    return bench.write("config.pb", re.sub(r"(?m)^source_dir:.*", "", text))


def rewrite(path, pattern, replacement):
    text, count = re.subn(pattern, lambda _: replacement, path.read_text(), flags=re.MULTILINE)
    assert count > 0, pattern
    path.write_text(text)


def set_case(study, values):
    rewrite(study, r"(^cases .*\n)+", f'cases {{ values: "{values}" }}\n')


def set_values(study, **parameters):
    """Each parameter gets these values alone."""
    for name, values in parameters.items():
        kind = {bool: "bools", int: "ints", str: "strings"}[type(values[0])]
        listed = ", ".join(f'"{one}"' if kind == "strings" else str(one).lower() for one in values)
        line = f'parameters {{ name: "{name}" {kind}: [{listed}] }}'
        rewrite(study, rf'^parameters {{ name: "{name}" .*', line)
