"""`tuner recheck` after a new toolchain or revision."""

import signal

from shapes import cases, tune
from workbench import wait_until

STUDY = cases("m=32", "m=1024") + 'toolchain { command: "cat $NOTES/compiler" }'
MEASURE = (
    "echo time_us=$(( (m + tile - 1) / tile * (tile + 8) * $(cat $NOTES/$tile || echo 100) / 100 ))"
)


def tuned(bench):
    (bench.notes / "compiler").write_text("1.0")
    tune(bench, STUDY, measure=MEASURE, check="[ ! -e $NOTES/wrong-$tile ]")


def regressed(result):
    return [one["case"]["m"] for one in result["cases"] if one["regressed"]]


def test_a_new_toolchain_makes_results_stale_until_they_are_rechecked(bench):
    tuned(bench)
    (bench.notes / "compiler").write_text("2.0")
    (bench.notes / "128").write_text("110")
    assert regressed(bench.json("recheck", "config.pb", "--case", "m=32")) == []
    assert [bench.best(case)["stale"] for case in ("m=32", "m=1024", "m=900")] == [
        False,
        True,
        True,
    ]
    assert "--allow-stale" in bench.run("export", "toy", "--json", status=1).stderr
    assert [row["stale"] for row in bench.json("export", "toy", "--allow-stale")["cases"]] == [
        False,
        True,
    ]

    # It stays a regression however often it is asked.
    for _ in range(2):
        result = bench.json("recheck", "config.pb", status=1)
        assert regressed(result) == [1024]
        assert (result["cases"][1]["before_time_us"], result["cases"][1]["time_us"]) == (1088, 1196)
    assert "+9.9%" in bench.run("recheck", "config.pb", "--threshold", 15).stdout
    best = bench.best("m=1024")
    assert (best["stale"], best["time_us"], best["confirmed"]) == (False, 1196, True)
    assert {trial["purpose"] for trial in bench.trials() if trial["toolchain"] == "2.0"} == {
        "recheck"
    }

    bench.search()
    assert bench.best("m=1024")["config"] == {"tile": 64}
    assert regressed(bench.json("recheck", "config.pb")) == []


def test_a_winner_that_stops_being_the_answer_is_named(bench):
    bench.study(measure="echo time_us=$(cat $NOTES/$x || echo 100)")
    (bench.notes / "2").write_text("97")
    bench.search()
    (bench.notes / "2").write_text("100")
    assert "x=2 is no longer proven" in bench.run("recheck", "config.pb").stderr


def test_a_winner_that_is_now_wrong_fails_the_recheck_and_is_served_no_more(bench):
    tuned(bench)
    bench.write("kernel.c", "a new revision")
    (bench.notes / "wrong-128").touch()
    assert bench.json("recheck", "config.pb", status=1)["cases"][1]["outcome"] == "wrong_result"
    assert bench.best("m=1024")["config"] == {"tile": 16}
    assert regressed(bench.json("recheck", "config.pb", status=1)) == [1024]


def test_imported_winners_become_verified(bench):
    bench.study()
    bench.run("recheck", "config.pb", status=1)
    device = bench.json("space", "config.pb")["device"]
    bench.write("../sheet.csv", "x,time_us\n4,0.1\n7,0.2\n")
    bench.run("import", "../sheet.csv", "--name", "toy", "--device", device)
    assert bench.json("recheck", "config.pb")["cases"][0]["before_time_us"] is None
    best = bench.best()
    assert (best["config"], best["time_us"], best["verified"]) == ({"x": 4}, 11, True)


def test_an_interrupted_recheck_leaves_the_winners_stale_and_not_lost(bench):
    hang = "[ ! -e $NOTES/hang ] || [ $tile = 16 ] || { touch $NOTES/hanging; sleep 600; }"
    tune(bench, cases("m=1024"), check=hang)
    bench.write("kernel.c", "a new revision")
    (bench.notes / "hang").touch()
    recheck = bench.start("recheck", "config.pb")
    wait_until((bench.notes / "hanging").exists)
    recheck.send_signal(signal.SIGINT)
    assert recheck.wait() == 130
    for case in ("m=1024", "m=1000"):
        assert (bench.best(case)["config"], bench.best(case)["stale"]) == ({"tile": 128}, True)


def test_every_winner_is_rechecked_on_a_regression_case(bench):
    guard = 'cases { values: "m=1000" regression_only: true }'
    tune(bench, cases("m=64", "m=1024") + guard, check="[ ! -e $NOTES/wrong-$tile-$m ]")
    (bench.notes / "wrong-64-1000").touch()
    assert regressed(bench.json("recheck", "config.pb", status=1)) == [1000]
    bench.run("apply", "config.pb")
    assert regressed(bench.json("recheck", "config.pb", status=1)) == [1000]


def test_a_colleagues_search_of_slower_source_hides_no_regression(bench):
    def checkout(folder, cost):
        bench.write(f"../{folder}/config.pb", study)
        bench.write(f"../{folder}/cost", f"{cost}\n")
        return f"../{folder}"

    def compared(folder, *flags, status=0):
        [case] = bench.json("recheck", folder, *flags, status=status)["cases"]
        return case["before_time_us"], case["time_us"]

    space = 'parameters { name: "x" ints: [1] }'
    measure = "echo time_us=$(($(cat cost) + $(cat $NOTES/more || echo 0)))"
    study = bench.study(space=space, measure=measure).read_text()
    bench.run("search", checkout("mine", 100))
    theirs = bench.json("search", checkout("theirs", 140))["revision"]

    (bench.notes / "more").write_text("30")
    assert compared("../mine", status=1) == (100, 130)
    (bench.notes / "more").unlink()
    assert compared(checkout("mine", 130), status=1) == (100, 130)
    assert compared(checkout("theirs", 141)) == (140, 141)
    # A new folder could come from either.
    assert compared(checkout("new", 131), status=1) == (100, 131)
    assert compared("../new", "--against", theirs[:8]) == (140, 131)
    assert theirs in bench.run("recheck", "../new", "--against", "xyz", status=2).stderr
    # A search accepts the slower source, also for the changes that follow.
    bench.run("search", "../mine")
    assert compared(checkout("mine", 132)) == (130, 132)
