"""The manual works as written."""

import contextlib
import os
import re
import signal
import socket
import subprocess

import pytest
from workbench import BUILD, PATIENCE_SECONDS, ROOT

DOCS = ROOT / "docs"
# Their examples use the tutorial's folder, in this order.
AFTER_THE_TUTORIAL = [
    "answers.md",
    "shipping.md",
    "releases.md",
    "database.md",
    "server.md",
    "fleet.md",
]
FROM_AN_EMPTY_FOLDER = ["import.md", "advice.md", "workers.md"]
RUN_BY_OTHER_TESTS = {
    "rounds.md": "test_rounds_of_kernels.py",
    "reports.md": "test_report_verdicts.py",
}
# Their commands need a device, or build the programs.
NOT_RUN = [
    "ascend-c.md",
    "benchmarks.md",
    "catlass.md",
    "doctor.md",
    "install.md",
    "programs.md",
    "pypto.md",
    "torch-extension.md",
    "triton.md",
]


def blocks(page, language):
    text = (DOCS / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def files_to_save(page):
    """The blocks that follow a sentence such as "Save this as `name`", by that name."""
    pattern = r"Save\s+(?:this|it)\s+as\s+`([^`]+)`.*?^```\w+\n(.*?)^```"
    return dict(re.findall(pattern, (DOCS / page).read_text(), re.MULTILINE | re.DOTALL))


def with_free_ports(script):
    with contextlib.ExitStack() as probes:
        for address in set(re.findall(r"127\.0\.0\.1:\d+", script)):
            probe = probes.enter_context(socket.create_server(("127.0.0.1", 0)))
            script = re.sub(rf"{address}\b", f"127.0.0.1:{probe.getsockname()[1]}", script)
    return script


def run_examples(bench, page, replacing=()):
    """Saves the page's files, with each (old, new) of `replacing`, and runs its `sh` blocks."""
    for name, text in files_to_save(page).items():
        for old, new in replacing:
            text = text.replace(old, new)
        bench.write(name, text)
    script = with_free_ports("".join(blocks(page, "sh")))
    assert script, f"{page} has no commands"
    path = f"{bench.program.parent}:{bench.environment['PATH']}"
    environment = {**bench.environment, "PATH": path, "no_proxy": "127.0.0.1"}
    command = ["bash", "-exo", "pipefail", "-c", script]
    with subprocess.Popen(command, cwd=bench.source, env=environment, process_group=0) as shell:
        try:
            assert shell.wait(PATIENCE_SECONDS) == 0, f"a command of {page} failed"
        finally:
            # Ends the servers that the page has started.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def test_the_tutorial(bench):
    run_examples(bench, "tutorial.md")
    answer = bench.json("best", "transpose")
    assert answer["confirmed"] and answer["release"] == "first"


def test_the_guides_that_continue_the_tutorial(bench):
    # Steady times, so that a busy machine makes no regression.
    steady = ("./transpose time $n", "echo time_us=$((n * (rows + n / columns)))")
    run_examples(bench, "tutorial.md", replacing=[steady, ("-O2", "-O0")])
    for page in AFTER_THE_TUTORIAL:
        run_examples(bench, page)
    assert bench.json("best", "transpose", "n=256")["match"] == "exact"
    assert not bench.json("best", "transpose", "n=256", "--study", bench.folder / "tuned")["stale"]


@pytest.mark.parametrize("page", FROM_AN_EMPTY_FOLDER)
def test_the_guides_that_bring_their_own_files(bench, page):
    run_examples(bench, page)


def test_no_page_with_commands_is_forgotten():
    pages = {page.name for page in DOCS.glob("*.md") if blocks(page.name, "sh")}
    run = {"tutorial.md", *AFTER_THE_TUTORIAL, *FROM_AN_EMPTY_FOLDER, *RUN_BY_OTHER_TESTS}
    assert pages - run - set(NOT_RUN) == set()
    for page, test in RUN_BY_OTHER_TESTS.items():
        assert f'run_examples(bench, "{page}")' in (ROOT / "tests/e2e" / test).read_text()


def test_the_reference_names_every_field_of_a_study():
    proto = (ROOT / "proto/tuner/v1/study.proto").read_text()
    fields = set(re.findall(r"(\w+) = \d+;", proto))
    # Only code counts, because many fields are common words.
    code = re.findall(r"(?s)```.*?```|`[^`]+`", (DOCS / "study.md").read_text())
    assert fields - set(re.findall(r"\w+", " ".join(code))) == set()
    written = re.findall(r"""(?<![\w"'])([a-z_]+)(?:: | \{)""", " ".join(code))
    # The entries of a map have these two fields.
    assert set(written) - fields == {"key", "value"}


def test_the_reference_names_every_command(bench):
    listing = bench.run("--help").stdout.partition("Subcommands")[2].partition("Example:")[0]
    commands = set(re.findall(r"(?m)^  ([a-z]+) ", listing))
    assert len(commands) > 25
    assert set(re.findall(r"`tuner ([a-z]+)", (DOCS / "commands.md").read_text())) == commands


def test_the_page_of_options_is_what_the_programs_print(bench):
    command = [ROOT / "scripts/list-options", bench.program.parent]
    printed = subprocess.check_output(command, env=bench.environment, text=True)
    advice = "run scripts/list-options build/bin > docs/options.md"
    assert (DOCS / "options.md").read_text().splitlines() == printed.splitlines(), advice


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    titles = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(pages):
    for page in pages:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name}: {link}"


def test_every_link_leads_somewhere(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    # Moved, so that a link which leaves the manual finds nothing.
    installed = (tmp_path / "share/doc/tuner").rename(tmp_path / "manual")
    pages = {page.relative_to(installed) for page in installed.rglob("*.md")}
    assert pages == {page.relative_to(DOCS) for page in DOCS.rglob("*.md")}
    assert list(broken_links([*ROOT.glob("*.md"), *installed.rglob("*.md")])) == []


def numbers_by_row(page, heading):
    section = page.read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\|.*", section)
    assert rows, f"{page} has no table under '{heading}'"
    return [set(re.findall(r"\d+(?:[.,]\d+)*", row)) for row in rows]


def test_the_chinese_pages_have_the_code_and_the_figures_of_the_english():
    readme = DOCS / "zh/README.md"
    assert numbers_by_row(readme, "实测数据") == numbers_by_row(ROOT / "README.md", "Figures")
    code = re.compile(r"(?ms)^```.*?^```")
    for chinese in (DOCS / "zh").glob("*.md"):
        english = (ROOT if chinese == readme else DOCS) / chinese.name
        assert code.findall(chinese.read_text()) == code.findall(english.read_text()), chinese
        assert f"zh/{chinese.name})" in english.read_text(), f"{english} lacks a link to it"


def test_every_page_that_the_source_names_exists():
    folders = (
        ".ci common configs packaging proto python resources runners scripts search store tuner"
    )
    command = ["grep", "-rIohE", r"(docs|doc/tuner)/[a-z-]+\.md", *folders.split()]
    named = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert [name for name in named if not (DOCS / name.rpartition("/")[2]).exists()] == []
