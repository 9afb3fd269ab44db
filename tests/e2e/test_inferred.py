"""`tuner best` for cases that nobody tuned."""

import json

import pytest
from shapes import SPACE, TIME, cases, tune

CASES = cases(*(f"m={m} dtype=fp16" for m in (16, 32, 256, 1024)), "m=40 dtype=fp32")


def test_an_untuned_case_gets_a_choice_that_names_its_neighbours(bench):
    tune(bench, CASES + 'cases { name: "odd" values: "m=96 dtype=fp32" }')
    answer = bench.best("m=512", "dtype=fp16")
    assert (answer["config"], answer["match"]) == ({"tile": 128}, "inferred")
    assert (answer["time_us"], answer["verified"], answer["stale"]) == (None, True, False)
    drawn = [(one["case"]["m"], one["distance"]) for one in answer["neighbours"]]
    assert sorted(drawn) == [(16, 5), (32, 4), (256, 1), (1024, 1)]
    assert "m=256 dtype=fp16: 1.0 doublings" in bench.run("best", "toy", "m=512 dtype=fp16").stdout
    assert bench.best("m=30 dtype=fp16")["config"] == {"tile": 32}

    assert bench.best("odd")["match"] == "exact"
    top = bench.best("m=1024 dtype=fp16", "--top", 3)["top"]
    assert [(one["config"]["tile"], one["time_us"]) for one in top] == [
        (128, 1088),
        (64, 1152),
        (32, 1280),
    ]
    assert len(bench.best("m=512 dtype=fp16", "--top", 9)["top"]) == 4

    for arguments, status, words in [
        (["m=512 dtype=fp16", "--exact"], 1, "was not tuned"),
        (["m=512 dtype=int8"], 1, "'dtype=fp16', 'dtype=fp32'"),
        (["m=large dtype=fp16"], 1, "must match"),
        (["m=512"], 2, "(m, dtype)"),
        (["m=512 dtyp=fp16"], 2, "no case has a value 'dtyp'"),
        (["even"], 2, "it has 'odd'"),
    ]:
        assert words in bench.run("best", "toy", *arguments, status=status).stderr


def test_the_answer_obeys_the_constraints_of_the_asked_case(bench):
    tune(bench, cases("m=256", "m=1024") + 'constraints: "m % tile == 0"')
    answer = bench.best("m=288")
    assert answer["config"] == {"tile": 32}
    assert answer["neighbours"][0]["case"] == {"m": 256}
    assert "m % tile == 0" in bench.run("best", "toy", "m=100", status=1).stderr


def test_what_failed_a_check_on_any_case_is_never_inferred(bench):
    wrong_far_away = '[ "$tile $dtype" != "128 fp32" ]'
    tune(bench, CASES, check=wrong_far_away)
    assert bench.best("m=1024 dtype=fp16")["config"] == {"tile": 128}
    offered = bench.best("m=2048 dtype=fp16", "--top", 4)["top"]
    assert [one["config"]["tile"] for one in offered] == [64, 32, 16]


def test_unchecked_results_never_outrank_checked_ones(bench):
    tune(bench, cases("m=256"), space=SPACE + 'constraints: "tile < 128 or m > 256"')
    bench.write("sheet.csv", "m,tile,time_us\n256,64,1\n256,32,0.5\n512,128,1\n512,64,900\n")
    bench.run("import", "sheet.csv", "--name", "toy")
    assert bench.best("m=256")["time_us"] == 288
    borrowed = bench.best("m=500")
    assert (borrowed["config"]["tile"] < 128, borrowed["verified"], borrowed["stale"]) == (
        True,
    ) * 3
    imported = bench.best("m=512")
    assert (imported["match"], imported["verified"]) == ("exact", False)

    # Among stale results too, though the import is newer.
    bench.write("kernel.c", "changed")
    assert bench.best("m=256", "--study", "config.pb")["time_us"] == 288


def test_the_study_s_estimate_is_used(bench):
    # Nothing in one case's times, or in the names, says that m=1000 changes the order.
    flip = "echo time_us=$(( m < 500 ? 100 + x : 1000 - 100 * x ))"
    for estimate, expected in (
        ("", 1),
        ('estimate { expression: "100 + x if m < 500 else 1000 - 100 * x" }', 8),
    ):
        bench.study(cases("m=100") + estimate, measure=flip)
        bench.search()
        assert bench.best("m=1000")["config"] == {"x": expected}


@pytest.mark.parametrize(
    "text",
    [
        "# shapes\nm=512 dtype=fp16\n\nm=16 dtype=fp16\nm=8 dtype=int8\n",
        '{"m": 512, "dtype": "fp16"}\n{"m": 16, "dtype": "fp16"}\n{"m": 8, "dtype": "int8"}',
        "\ufeffM;DType\r\n512.0;fp16\r\n;\r\n16;fp16\r\n8;int8\r\n",
    ],
)
def test_many_cases_at_once_and_from_a_server(bench, text):
    flags = bench.start_server().flags
    tune(bench, cases("m=16 dtype=fp16", "m=256 dtype=fp16"), *flags, measure=TIME)
    bench.write("../asked", text)
    result = bench.run("best", "toy", "--cases", "../asked", "--json", *flags, status=1)
    far, tuned, other = map(json.loads, result.stdout.splitlines())
    assert (far["match"], far["config"], tuned["match"]) == ("inferred", {"tile": 128}, "exact")
    assert isinstance(far["case"]["m"], int)
    assert other["config"] is None and "must match" in other["error"]


def test_answers_follow_a_narrowed_study(bench):
    tune(bench, cases("m=32", "m=1024"))
    tune(bench, cases("m=32", "m=1024") + 'constraints: "tile <= 64"', "--case", "m=32")
    assert [one["config"]["tile"] for one in bench.best("m=1024", "--top", 2)["top"]] == [64, 32]
    tune(
        bench,
        cases("m=32", "m=1024"),
        "--case",
        "m=32",
        space='parameters { name: "tile" ints: [16, 32] }',
    )
    assert bench.best("m=1000")["config"] == {"tile": 32}


def test_a_shape_of_one_dimension_stays_a_list(bench):
    bench.write("cases.jsonl", '{"m": 256, "shape": [256]}')
    tune(bench, 'cases_file: "cases.jsonl" constraints: "shape[-1] % tile == 0"')
    assert bench.best("m=320 shape=320")["config"] == {"tile": 64}
    assert bench.json("export", "toy")["cases"][0]["case"]["shape"] == [256]
