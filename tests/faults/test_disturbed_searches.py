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
    bench.study(measure=f"[ $x = 5 -a ! -e $NOTES/quiet ] && echo time_us=90 || {BOWL}")
    assert bench.search()["config"] != {"x": 5}
    (bench.notes / "quiet").touch()
    assert bench.search("--retry", "ok")["config"] == bench.best()["config"] == {"x": 5}
