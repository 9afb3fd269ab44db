"""The manual works as written."""

import re
import shutil
import subprocess

from workbench import ROOT


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_examples(bench, *pages):
    bench.environment["PATH"] = f"{bench.program.parent}:{bench.environment['PATH']}"
    script = "".join(block for page in pages for block in blocks(page, "sh"))
    subprocess.run(
        ["bash", "-e", "-c", script], cwd=bench.source, env=bench.environment, check=True
    )


def test_the_tutorial(bench):
    bench.write("transpose.c", *blocks("tutorial.md", "c"))
    bench.write("config.pb", *blocks("tutorial.md", "textproto"))
    run_examples(bench, "tutorial.md")
    assert bench.json("best", "transpose")["confirmed"]


def test_the_examples_of_answers_and_shipping(bench):
    bench.write("transpose.c", *blocks("tutorial.md", "c"))
    [study] = blocks("tutorial.md", "textproto")
    # Steady times, so that a busy machine makes no regression.
    study = study.replace("./transpose time $n", "echo time_us=$((n * (rows + n / columns)))")
    bench.write("config.pb", study + 'cases { values: "n=256" } cases { values: "n=512" }')
    bench.run("search", "config.pb", "--trials", 4)
    run_examples(bench, "answers.md", "shipping.md", "releases.md")
    assert not bench.json("best", "transpose", "n=256", "--study", bench.folder / "tuned")["stale"]


def test_the_reference_names_every_field_of_a_study():
    page = (ROOT / "docs/study.md").read_text()
    proto = (ROOT / "proto/tuner/v1/study.proto").read_text()
    fields = re.findall(r"(\w+) = \d+;", proto)
    assert [field for field in fields if not re.search(rf"\b{field}\b", page)] == []


def test_the_reference_names_every_command_and_option(bench):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    commands = re.findall(
        r"(?m)^  ([a-z]+) ", bench.run("--help").stdout.partition("Subcommands")[2]
    )
    reference = (ROOT / "docs/commands.md").read_text()
    assert len(commands) > 25
    assert [name for name in commands if not re.search(rf"`(tuner )?{name}\b", reference)] == []
    options = {
        option
        for name in commands
        for option in re.findall(r"(?m)^ +(?:-\w,)?(--[a-z-]+)", bench.run(name, "--help").stdout)
    }
    assert sorted(one for one in options if not re.search(rf"{one}(?![\w-])", manual)) == []


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(pages):
    for page in pages:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name}: {link}"


def test_every_link_leads_somewhere(tmp_path):
    # An install has the manual alone, with no source beside it.
    installed = shutil.copytree(ROOT / "docs", tmp_path / "docs")
    assert list(broken_links([*ROOT.glob("*.md"), *installed.rglob("*.md")])) == []
