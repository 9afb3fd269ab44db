"""What goes wrong beside a search must not decide its result."""

from workbench import BOWL


def test_a_host_fault_in_the_edit_probe_proves_nothing(bench):
    bench.write("kernel", "tile=1")
    bench.study("""
        edits { file: "kernel" pattern: "tile=1" replacement: "tile=${x}" }
        setup: "grep -q tile= kernel || ! mkdir $NOTES/failed-once"
    """)
    daemon = bench.start_runner()
    assert "syntax error" in bench.run("search", "config.pb", *daemon.flags, status=2).stderr
    assert (bench.notes / "failed-once").exists()


def test_a_retry_replaces_a_time_from_a_busy_host(bench):
    bench.study(measure=f"if [ $x = 5 -a ! -e $NOTES/quiet ]; then echo time_us=90; else {BOWL}; fi")
    assert bench.search()["config"] != {"x": 5}
    (bench.notes / "quiet").touch()
    assert bench.search("--retry", "ok")["config"] == bench.best()["config"] == {"x": 5}


def test_a_winner_that_fails_a_regression_case_fails_the_search(bench):
    cases = 'cases { values: "n=1" } cases { values: "n=2" regression_only: true }'
    bench.study(cases, check='[ "$x $n" != "5 2" ]')
    for _ in ("first", "resumed"):
        said = bench.run("search", "config.pb", status=1).stderr
        assert "the winner x=5 fails on the regression case 'n=2'" in said
