"""A search that tunes noise says so."""

import csv

import pytest
from workbench import BOWL


def test_only_the_parameter_that_changes_nothing_is_named(bench):
    bench.study('parameters { name: "idle" ints: [0, 1] }', baseline="", measure=BOWL)
    [warning] = bench.search()["warnings"]
    assert "parameter idle seems to change nothing" in warning


@pytest.mark.parametrize(
    ("workload", "is_flat"), [("external_v4_k_shallow", True), ("external_v4_dense_tall", False)]
)
def test_real_ascend_sweeps(bench, shared, workload, is_flat):
    with (shared / "ascend/sweeps/measured_observations_net_log21.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["workload_id"] == workload]
    times = [1000 * float(row["median_ms"]) for row in rows if row["median_ms"]]
    bench.write("times", "".join(f"time_us={time}\n" for time in times))
    bench.study(
        space=f'parameters {{ name: "x" range {{ min: 1 max: {len(times)} }} }}',
        measure='sed -n "${x}p" times',
    )
    result = bench.run("search", "config.pb", "--strategy", "random")
    assert ("time alike" in result.stderr) == ("time alike" in result.stdout) == is_flat
