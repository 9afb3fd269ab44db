"""Builds that run far ahead of the device, and builds that are shared."""

import pytest
from workbench import BOWL

WIDE = 'parameters { name: "x" range { min: 1 max: 40 } }'


@pytest.mark.parametrize("npus", [0, 1])
def test_as_many_builds_are_in_flight_as_asked_for(bench, npus):
    bench.use_stand_ins(npus=npus)
    # None ends before twelve have been there together.
    build = """mkdir -p $NOTES/in; touch $NOTES/in/$x; ls $NOTES/in | wc -l >>$NOTES/counts
        until grep -qx 12 $NOTES/counts; do ls $NOTES/in | wc -l >>$NOTES/counts; sleep 0.1; done
        rm $NOTES/in/$x"""
    bench.study(space=WIDE, build=build)
    result = bench.search("--build-jobs", 12, "--trials", 30, strategy="bayesian")
    assert (result["config"], result["outcomes"]) == ({"x": 5}, {"ok": 30})
    assert max(map(int, bench.noted("counts"))) == 12


def test_no_build_runs_beside_a_timing_on_the_cpu(bench):
    bench.study(
        space=WIDE,
        build="touch $NOTES/$x; sleep 0.05; rm $NOTES/$x",
        measure=f'[ -z "$(ls $NOTES)" ] && {BOWL}',
    )
    assert bench.search("--build-jobs", 8)["outcomes"] == {"ok": 40}


def test_a_build_that_is_slow_only_beside_others_is_no_timeout(bench):
    bench.use_stand_ins(npus=1)
    # x=3 hangs the first time, until its deadline, and x=4 begins meanwhile. x=6 always hangs.
    build = """[ $x = 6 ] && sleep 1000
        [ $x = 4 ] && until [ -e $NOTES/crowded ]; do sleep 0.02; done
        [ $x = 3 ] && mkdir $NOTES/crowded && sleep 1000; true"""
    bench.study(build=build, timeout=3)
    bench.search("--build-jobs", 4)
    assert (bench.outcomes()[3], bench.outcomes()[6]) == (["ok"], ["build_timeout"])


def test_all_cases_share_one_compile_cache(bench):
    compile_once = "mkdir $TUNER_BUILD_CACHE/$x && echo $x >>$NOTES/compiled; true"
    cases = 'cases { values: "n=1" } cases { values: "n=2" }'
    bench.study(f'prepare {{ command: "{compile_once}" }} {cases}')
    bench.search()
    assert sorted(bench.noted("compiled")) == list("12345678")
