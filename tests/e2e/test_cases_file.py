"""Cases from JSONL."""

import json

import pytest

FROM_FILE = 'cases_file: "cases.jsonl"\n'


def line(shape, *more):
    tensor = {"name": "a", "type": "tensor", "required": True, "dtype": "float16", "shape": shape}
    return json.dumps({"inputs": [tensor, *more]})


def cases(bench):
    return [counted["case"] for counted in bench.json("space", "config.pb")["cases"]]


def test_shapes_dtypes_and_attributes_become_case_values(bench):
    tensors = {
        "name": "b",
        "type": "Tensor_List",
        "dtype": "int8",
        "shapes": [[2, 3], [4]],
        "dim": 0,
    }
    lines = [line([7], {"name": "eps", "type": "attr", "value": 1e-5}), "", line([2, 4], tensors)]
    bench.write("cases.jsonl", "\ufeff" + "\r\n".join([*lines, lines[0], '{"a_shape": [9]}']))
    bench.study(FROM_FILE + 'constraints: "x <= a_shape[-1]"')
    common = {"a_dtype": "float16", "dtype": "float16"}
    assert cases(bench) == [
        {"a_shape": [7], "eps": 1e-5, **common},
        {"a_shape": [2, 4], "b_shapes": "2,3;4", "b_dtype": "int8", "b_dim": 0, **common},
        {"a_shape": [9]},
    ]


def test_commands_get_their_line_and_a_new_case_keeps_the_trials(bench):
    bench.write("cases.jsonl", line([7]))
    bench.study(FROM_FILE, check="echo $TUNER_CASE_INDEX $(cat $TUNER_CASE_FILE) >> $NOTES/lines")
    bench.search("--trials", 2)
    first = bench.trials()
    bench.write("cases.jsonl", f"{line([7])}\n{line([7])}\n{line([8, 8])}\n")
    bench.search("--trials", 2)
    assert bench.trials("a_shape=7") == first
    assert set(bench.noted("lines")) == {f"0 {line([7])}", f"2 {line([8, 8])}"}
    assert not bench.best("a_shape=8,8", "a_dtype=float16", "dtype=float16")["stale"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"inputs": [', "not JSON"),
        ("[1]", "one JSON object"),
        (line("big"), "needs a shape"),
        (line([1], {"name": "a", "type": "tensor", "shape": []}), "twice"),
        (line([1], {"name": "s", "type": "scalar"}), "tensor, tensor_list or attr"),
        (line([1], {"name": "PATH", "type": "attr", "value": 1}), "reserved"),
        ('{"a": ' + "[" * 5000 + "]" * 5000 + "}", "limit"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named(bench, bad, cause):
    bench.write("cases.jsonl", f"{line([1])}\n\n{bad}\n")
    bench.study(FROM_FILE)
    message = bench.run("search", "config.pb", status=2).stderr
    assert "cases.jsonl:3: " in message and cause in message


def test_a_real_file(bench, shared):
    real = shared / "ascend/samples/cases/layer-norm/layer_norm_perf_cases.jsonl"
    bench.study(f'cases_file: "{real}"', space='parameters { name: "x" ints: [1] }')
    read = cases(bench)
    assert len(read) == 17 and {case["dtype"] for case in read} == {"float16"}
    assert (read[0]["x_shape"], read[-1]["x_shape"]) == ([1], [1, 1, 197, 768])
