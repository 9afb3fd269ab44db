import pytest

pytest.register_assert_rewrite("workbench")


@pytest.fixture
def bench(tmp_path):
    from workbench import Workbench

    workbench = Workbench(tmp_path)
    yield workbench
    workbench.close()
