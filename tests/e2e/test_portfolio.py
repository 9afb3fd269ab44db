"""`tuner portfolio`: a few configurations for many cases."""

from shapes import cases, time_us, tune

CASES = cases("m=16", "m=32") + 'cases { values: "m=1024" weight: 8 }'


def tiles(portfolio):
    return [one["tile"] for one in portfolio["configs"]]


def test_weights_decide_and_each_further_configuration_shows_its_gain(bench):
    tune(bench, CASES)
    one = bench.json("portfolio", "toy")
    assert tiles(one) == [128]
    assert one["regressions"] == [{"m": 16}, {"m": 32}]
    fractions = [size["fraction_of_best"] for size in one["sizes"]]
    assert len(fractions) == 3 and fractions == sorted(fractions) and fractions[-1] > 0.999
    assert abs(fractions[0] - (24 / 136 + 40 / 136 + 8) / 10) < 1e-9
    assert tiles(bench.json("portfolio", "toy", "--case", "m=16", "--case", "m=32")) == [16]
    assert "REGRESSES" in bench.run("portfolio", "toy").stdout

    two = bench.json("portfolio", "toy", "--size", 2)
    assert tiles(two) == [128, 16] and two["regressions"] == []
    assert tiles(bench.json("portfolio", "toy", "--size", 50)) == [128, 16, 32]


def test_with_the_study_no_entry_is_a_guess(bench):
    tune(bench, cases("m=1024", "m=2048"), "--case", "m=1024", check='[ "$m $tile" != "2048 128" ]')
    bench.search("--case", "m=2048", "--trials", 1)
    guess = bench.json("portfolio", "toy")
    assert tiles(guess) == [128] and guess["cases"][1]["time_us"] is None
    assert (
        "portfolio toy --size 1 --study"
        in bench.run("export", "toy", "--json", "--size", 1, status=1).stderr
    )

    sure = bench.json("portfolio", "toy", "--study", "config.pb")
    assert tiles(sure) == [64]
    assert [(one["time_us"], one["verified"]) for one in sure["cases"]] == [
        (time_us(m, 64), True) for m in (1024, 2048)
    ]
    assert bench.best("m=1024")["config"] == {"tile": 128}
    assert [row["config"] for row in bench.json("export", "toy", "--size", 1)["cases"]] == [
        {"tile": 64}
    ] * 2

    count = len(bench.trials())
    assert bench.json("portfolio", "toy", "--study", "config.pb") == sure
    assert len(bench.trials()) == count
    assert len(bench.trials("--purpose", "search", "m=2048")) == 1


def test_cases_that_share_no_legal_configuration_need_one_each(bench):
    tune(bench, cases("m=32", "m=128") + 'constraints: "tile == m"', baseline="")
    assert bench.json("portfolio", "toy", status=1)["sizes"][0]["unserved"] == 1
    assert "larger" in bench.run("export", "toy", "--json", "--size", 1, status=1).stderr
    assert sorted(tiles(bench.json("portfolio", "toy", "--size", 2))) == [32, 128]
