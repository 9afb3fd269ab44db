"""Publishing answers, and what then leaves them alone."""

import json
import signal

import pytest
from shapes import SPACE, TIME, cases, tune
from workbench import step, wait_until

CASES = cases("m=32", "m=200", "m=1024")
TOOLCHAIN = step("toolchain", "cat $NOTES/compiler")
SMALL_WINS = "echo time_us=$tile"
QUESTIONS = [
    ("best", "toy", "m=1024", "--top", 4),
    ("best", "toy", "m=700", "--top", 2),
    ("portfolio", "toy", "--size", 2),
    ("export", "toy", "--size", 1),
    *(("export", "toy", "--format", name) for name in ("json", "cpp", "python", "csv", "t4")),
]


def answers(bench, *flags):
    return [bench.run(*question, "--json", *flags).stdout for question in QUESTIONS]


def releases(bench, *flags):
    lines = bench.run("releases", "toy", "--json", *flags).stdout.splitlines()
    return [json.loads(line) for line in lines]


def abort_a_search(bench, more, hangs="[ $tile = 64 ]"):
    """Small tiles win in it, and it is stopped before its end."""
    (bench.notes / "hangs").unlink(missing_ok=True)
    measure = f"if {hangs}; then echo > $NOTES/hangs; sleep 600; fi; {SMALL_WINS}"
    bench.study(more, space=SPACE, baseline="tile=16", measure=measure)
    search = bench.start("search", "config.pb", "--strategy", "exhaustive")
    wait_until(lambda: bench.noted("hangs"))
    search.send_signal(signal.SIGINT)
    assert search.wait() == 130


def test_no_later_search_changes_a_published_answer(bench):
    # Its times change with no change of the revision.
    settings = {"measure": f"[ -e $NOTES/other ] && {SMALL_WINS} || {TIME}"}
    settings["check"] = "[ ! -e $NOTES/wrong-$tile ]"
    tune(bench, CASES, **settings)
    unpublished = [bench.best(case, "--top", 4) for case in ("m=1024", "m=700")]
    assert bench.json("publish", "config.pb")["release"] == "r1"
    for before in unpublished:
        assert before["release"] is None
        assert bench.best(f"m={before['case']['m']}", "--top", 4) == {**before, "release": "r1"}
    published = answers(bench)
    assert json.loads(published[4])["release"] == "r1" and '"r1"' in published[5]

    (bench.notes / "other").touch()
    (bench.notes / "wrong-128").touch()
    bench.run("try", "config.pb", "tile=128", status=1)
    tune(bench, CASES + cases("m=700"), **settings)
    assert answers(bench) == published
    abort_a_search(bench, CASES)
    assert answers(bench) == published
    bench.study(CASES, space=SPACE, baseline="tile=16", check="false")
    bench.run("search", "config.pb", status=2)
    assert answers(bench) == published
    tune(bench, CASES, measure=SMALL_WINS)
    assert answers(bench) == published

    for flags in (["--latest"], ["--study", "config.pb"]):
        latest = bench.best("m=1024", *flags)
        assert (latest["config"], latest["release"]) == ({"tile": 16}, None)
        assert "release" not in bench.json("export", "toy", *flags)


def test_a_search_that_confirmed_nothing_displaces_no_answer(bench):
    tune(bench, CASES)
    before = answers(bench)
    abort_a_search(bench, CASES + cases("m=700", "m=690"))
    assert bench.trials("m=700") != []
    assert answers(bench) == before
    bench.study(CASES, space=SPACE, baseline="tile=16", check="false")
    bench.run("search", "config.pb", status=2)
    assert answers(bench) == before

    # With one case confirmed it is the current source, and the rest are stale.
    abort_a_search(bench, CASES, hangs="[ $m = 1024 -a $tile = 64 ]")
    bench.search("--case", "m=32")
    assert (bench.best("m=32")["time_us"], bench.best("m=32")["stale"]) == (16, False)
    kept = bench.best("m=1024")
    assert (kept["config"], kept["confirmed"], kept["stale"]) == ({"tile": 128}, True, True)
    assert bench.best("m=1024", "--study", "config.pb")["config"] == {"tile": 16}


def test_releases_are_listed_compared_and_made_current_again(bench):
    bench.environment["USER"] = "ana"
    tune(bench, CASES)
    bench.run("publish", "config.pb", "--as", "v1 <三月>", "--note", "first")
    tune(bench, cases("m=8", "m=32", "m=1024"), measure=SMALL_WINS)
    assert (
        "never used again"
        in bench.run("publish", "config.pb", "--as", "v1 <三月>", status=2).stderr
    )
    bench.run("publish", "config.pb")
    new, old = releases(bench)
    assert (new["release"], new["current"], old["current"]) == ("r2", True, False)
    assert (old["note"], old["cases"], old["source"]) == ("first", 3, str(bench.source))
    assert old["by"].startswith("ana@") and old["revision"] != new["revision"]
    difference = bench.json("releases", "toy", "--diff", "v1 <三月>", "r2")["cases"]
    changes = {one["case"]["m"]: one["change"] for one in difference}
    assert changes == {8: "added", 32: "changed", 200: "removed", 1024: "changed"}
    assert "tile=128" in bench.run("releases", "toy", "--diff", "v1 <三月>", "r2").stdout
    assert bench.best("m=1024")["config"] == {"tile": 16}
    assert bench.best("m=1024", "--release", "v1 <三月>")["config"] == {"tile": 128}

    bench.environment["USER"] = "bo"
    bench.run("releases", "toy", "--make-current", "v1 <三月>")
    assert bench.best("m=1024")["release"] == bench.json("studies")["release"] == "v1 <三月>"
    assert [(one["restored_by"] or "")[:3] for one in releases(bench)] == ["", "bo@"]
    assert "'r2'" in bench.run("best", "toy", "m=32", "--release", "r9", status=2).stderr
    for name in ("", " v3", "a\nb", "x" * 101):
        bench.run("publish", "config.pb", "--as", name, status=2)
    assert bench.json("delete", "toy")["releases"] == 2


@pytest.mark.parametrize("flaw", ["unconfirmed", "stale", "failing", "never checked"])
def test_a_flawed_case_is_named_and_nothing_is_published(bench, flaw):
    more = CASES + ("check { skip: true }" if flaw == "never checked" else "")
    check = None if flaw == "never checked" else "[ ! -e $NOTES/wrong-$m-$tile ]"
    if flaw == "unconfirmed":
        abort_a_search(bench, CASES, hangs="[ $m = 1024 -a $tile = 64 ]")
    else:
        tune(bench, more, check=check)
    if flaw == "stale":
        bench.write("kernel.c", "changed")
    if flaw in ("stale", "unconfirmed"):
        bench.search("--case", "m=32", "--case", "m=200")
    if flaw == "failing":
        (bench.notes / "wrong-1024-128").touch()
        bench.run("try", "config.pb", "tile=128", "--case", "m=1024", status=1)

    refusal = bench.run("publish", "config.pb", status=1).stderr
    assert flaw in refusal and "'m=1024'" in refusal
    assert releases(bench) == []
    if flaw == "never checked":
        bench.run("publish", "config.pb", "--allow-unverified")
        assert not bench.best("m=1024")["verified"]
    else:
        assert "'m=32'" not in refusal
        assert bench.json("publish", "config.pb", "--case", "m=32")["cases"] == 1


def test_a_release_holds_each_toolchain_and_is_rechecked_on_today_s(bench):
    compiler = bench.notes / "compiler"
    measure = f"[ -e $NOTES/slow-$m-$tile ] && echo time_us=9999 || {TIME}"
    for version in ("cc 1", "cc 2"):
        compiler.write_text(version)
        tune(bench, cases("m=32", "m=1024") + TOOLCHAIN, measure=measure)
    targets = bench.json("publish", "config.pb")["targets"]
    assert [target["toolchain"] for target in targets] == ["cc 2", "cc 1"]
    assert bench.best("m=32", "--toolchain", "1")["toolchain"] == "cc 1"
    bench.run("best", "toy", "m=32", "--toolchain", "cc 7", status=1)

    shipped = bench.json("export", "toy", "--size", 1)["cases"][0]["config"]["tile"]
    guest = next(m for m in (32, 1024) if bench.best(f"m={m}")["config"]["tile"] != shipped)
    compiler.write_text("cc 3")
    (bench.notes / f"slow-{guest}-{shipped}").touch()
    assert bench.json("recheck", "config.pb")["release"] == "r1"
    lines = bench.json("recheck", "config.pb", "--size", 1, status=1)["cases"]
    regressed = [(one["case"]["m"], one["config"]["tile"]) for one in lines if one["regressed"]]
    assert regressed == [(guest, shipped)]
    assert (bench.best("m=32")["toolchain"], bench.best("m=32")["stale"]) == ("cc 2", False)


def test_several_publish_at_once_and_copies_carry_releases_and_rounds(bench):
    server = bench.start_server()
    tune(bench, CASES, *server.flags)
    publishers = [bench.start("publish", "config.pb", *server.flags) for _ in range(4)]
    assert [one.wait() for one in publishers] == [0] * 4
    assert [one["release"] for one in releases(bench, *server.flags)] == ["r4", "r3", "r2", "r1"]
    bench.run("releases", "toy", "--make-current", "r2", *server.flags)
    reader = ["--db", server.address, "--db-token-file", bench.keys()["read_only_token"]]
    for change in (["publish", "config.pb"], ["releases", "toy", "--make-current", "r1"]):
        assert "read-only" in bench.run(*change, *reader, status=2).stderr
    bench.run("judge", "config.pb", *server.flags)
    rounds = bench.run("rounds", "config.pb", "--json", *server.flags).stdout

    bench.run("backup", "../saved", *reader)
    assert releases(bench, "--db", "../saved") == releases(bench, *reader)
    assert answers(bench, "--db", "../saved") == answers(bench, *reader)

    tune(bench, CASES, measure=SMALL_WINS)
    bench.run("publish", "config.pb")
    for _ in range(2):
        bench.run("merge", "../saved")
    names = [one["release"] for one in releases(bench)]
    assert names[:4] == ["r1", "r4", "r3", "r2"] and len(names) == 5
    assert bench.best("m=1024")["config"] == {"tile": 16}
    assert bench.best("m=1024", "--release", names[4])["config"] == {"tile": 128}
    assert bench.run("rounds", "config.pb", "--json").stdout == rounds != ""


def test_a_second_device_model_counts_once_it_is_confirmed(bench):
    tune(bench, cases("m=1024"))
    first = bench.best()
    bench.use_stand_ins(npus=1)
    abort_a_search(bench, cases("m=1024"))
    assert len(bench.json("studies")["devices"]) == 2
    assert bench.best() == first

    tune(bench, cases("m=1024"))
    assert len(bench.json("publish", "config.pb")["targets"]) == 2
    assert "--device" in bench.run("best", "toy", status=2).stderr
    assert bench.best("--device", first["device"]) == {**first, "release": "r1"}
    # New files that ran on one model only must not take the other's answers away unasked.
    tune(bench, cases("m=1024"), measure=SMALL_WINS)
    assert first["device"] in bench.run("publish", "config.pb", status=1).stderr
