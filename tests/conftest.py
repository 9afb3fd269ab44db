import os

import pytest

pytest.register_assert_rewrite("workbench")


@pytest.fixture
def bench(tmp_path):
    from workbench import Workbench

    workbench = Workbench(tmp_path)
    yield workbench
    workbench.close()


@pytest.fixture
def shared():
    """The folder of other people's data, which lies beside the repository."""
    from workbench import ROOT

    folder = ROOT.parent / "shared"
    if not (folder / "ascend").is_dir():
        reason = f"needs the real samples in {folder}/ascend"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return folder


@pytest.fixture
def browser():
    from web import open_browser

    with open_browser() as chromium:
        yield chromium
