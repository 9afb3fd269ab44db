"""The manual works as written."""

import re
import subprocess

from workbench import ROOT


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_tutorial(bench):
    bench.write("transpose.c", *blocks("tutorial.md", "c"))
    bench.write("config.pb", *blocks("tutorial.md", "textproto"))
    bench.environment["PATH"] = f"{bench.program.parent}:{bench.environment['PATH']}"
    script = "".join(blocks("tutorial.md", "sh"))
    subprocess.run(
        ["bash", "-e", "-c", script], cwd=bench.source, env=bench.environment, check=True
    )
    assert bench.json("best", "transpose")["confirmed"]


def test_the_reference_names_every_field_of_a_study():
    page = (ROOT / "docs/study.md").read_text()
    proto = (ROOT / "proto/tuner/v1/study.proto").read_text()
    fields = re.findall(r"(\w+) = \d+;", proto)
    assert [field for field in fields if not re.search(rf"\b{field}\b", page)] == []
