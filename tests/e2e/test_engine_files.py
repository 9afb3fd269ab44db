"""The fused-MoE files of vLLM and SGLang, exported and imported."""

import gzip
import json
import re

import pytest
from workbench import step

SPACE = """
parameters { name: "block_m" ints: [16, 32, 64, 128] }
parameters { name: "BLOCK_SIZE_N" ints: 64 }
parameters { name: "tile_k" ints: 32 }
parameters { name: "group_m" ints: 8 }
parameters { name: "num_warps" ints: 4 }
parameters { name: "unroll" ints: 2 }
"""
BASELINE = "block_m=32 BLOCK_SIZE_N=64 tile_k=32 group_m=8 num_warps=4 unroll=2"
REST = {"BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 32, "GROUP_SIZE_M": 8, "num_warps": 4}
LAYER = "experts=8 n=1024 dtype=bf16 block_shape=0,0"
QUANTISED = "experts=256 n=128 dtype=fp8 block_shape=128,64"
NAME = "E=8,N=1024,device_name=Toy_GPU.json"


def study(bench, *cases, check="true"):
    """The best block_m is the number of tokens."""
    more = "".join(f'cases {{ values: "{one}" }}\n' for one in cases)
    more += step("toolchain", "echo torch 2.8.0; echo triton 3.4.0")
    measure = "echo time_us=$((100 + (block_m - tokens) * (block_m - tokens)))"
    bench.study(more, space=SPACE, baseline=BASELINE, measure=measure, check=check)


def entries(block_m_by_tokens):
    return {str(m): {"BLOCK_SIZE_M": size, **REST} for m, size in block_m_by_tokens.items()}


def exported(bench, engine, *options, name="toy"):
    folder = bench.folder / f"export-{len(list(bench.folder.iterdir()))}" / "new"
    said = bench.json("export", name, "--format", engine, "--output", folder, *options)
    paths = sorted(folder.rglob("*.json"))
    assert sorted(said["files"]) == list(map(str, paths))
    return {str(path.relative_to(folder)): json.loads(path.read_text()) for path in paths}


def refusal(bench, *arguments):
    return bench.run(*arguments, status=2).stderr


def test_each_engine_gets_a_file_for_each_layer_under_its_own_name(bench):
    study(bench, f"tokens=128 {LAYER}", f"tokens=16 {LAYER}", f"tokens=64 {QUANTISED}")
    bench.search()
    device = ("--set", "device_name='Toy GPU'")
    quantised = "E=256,N=128,device_name=Toy_GPU,dtype=fp8_w8a8,block_shape="
    assert exported(bench, "vllm", *device) == {
        NAME: entries({16: 16, 128: 128}),
        f"{quantised}[128,64].json": entries({64: 64}),
    }
    assert exported(bench, "sglang", *device) == {
        f"configs/triton_3_4_0/{NAME}": entries({16: 16, 128: 128}),
        f"configs/triton_3_4_0/{quantised}[128, 64].json": entries({64: 64}),
    }

    export = ("export", "toy", "--format", "vllm")
    printed = bench.run(*export, "--case", "experts=8", *device)
    assert list(json.loads(printed.stdout)) == ["16", "128"]
    assert NAME in printed.stderr and "'unroll'" in printed.stderr
    assert "make 2 files" in refusal(bench, *export)
    assert "must be a folder" in refusal(bench, *export, "--output", "moe.json")
    for pairs, message in {
        "M=1": "cannot tell it from",
        "E=0": "E must be a whole number above 0",
        "dtype=int8": "no dtype 'int8'",
        "block_shape=128": "two sizes",
        "topk=2": "--set names 'topk'",
    }.items():
        assert message in refusal(bench, *export, "--output", "out", "--set", pairs)
    assert not (bench.source / "out").exists()


def test_what_the_study_lacks_is_asked_for_and_a_choice_that_was_wrong_is_left_out(bench):
    study(bench, "tokens=16", "tokens=128", check="test $tokens$block_m != 12816")
    bench.search()
    assert "--set E=NUMBER" in refusal(bench, "export", "toy", "--format", "vllm")
    files = exported(bench, "vllm", "--set", "E=8 N=1024 device_name=Toy_GPU")
    assert files == {NAME: entries({128: 128})}


@pytest.mark.parametrize(
    ("name", "device", "for_vllm"),
    [
        (NAME, "Toy GPU", NAME),
        (
            "E=4,N=64,device_name=NVIDIA_H200_NVL,dtype=int8_w8a8,per_channel_quant=True.json",
            "NVIDIA H200 NVL",
            "E=4,N=64,device_name=NVIDIA_H200,dtype=int8_w8a8.json",
        ),
        (
            "E=4,N=64,device_name=A-1,dtype=fp8_w8a8,block_shape=[128, 64]_down.json",
            "A-1",
            "E=4,N=64,device_name=A-1,dtype=fp8_w8a8,block_shape=[128,64].json",
        ),
    ],
)
def test_an_imported_file_is_exported_for_either_engine(bench, name, device, for_vllm):
    content = entries({1: 16, 64: 32, 1024: 128})
    text = json.dumps({"triton_version": "3.3.1", **content}, indent=4)
    bench.write(name, "\ufeff" + text.replace("\n", "\r\n"))
    said = bench.json("import", name, "--name", "toy")
    assert (said["trials_added"], said["devices"]) == (3, [device])
    bench.write(f"{name}.gz", gzip.compress(text.encode()))
    assert bench.json("import", f"{name}.gz", "--name", "toy")["trials_added"] == 0

    assert exported(bench, "vllm", "--allow-unverified") == {for_vllm: content}
    options = ("--allow-unverified", "--set", "triton_version=3.3.1")
    assert exported(bench, "sglang", *options) == {f"configs/triton_3_3_1/{name}": content}
    assert "triton_version=" in refusal(bench, "export", "toy", "--format", "sglang", options[0])


def test_a_starting_point_has_no_time_and_is_never_ranked(bench):
    bench.write(NAME, json.dumps(entries({1: 16})))
    bench.run("import", NAME, "--name", "toy")
    answer = bench.best("M=1", "E=8", "N=1024")
    assert (answer["config"], answer["time_us"]) == (entries({1: 16})["1"], None)
    assert not answer["verified"]
    assert bench.trials("--fastest", 1) == []
    assert not re.search(r"\b(nan|inf|0(\.0*)? [nu]s)\b", bench.run("report", "toy").stdout)

    other = bench.write(NAME.replace(".json", ",dtype=fp8_w8a8.json"), json.dumps(entries({1: 64})))
    assert "dtype=fp8_w8a8, which the cases" in refusal(bench, "import", other, "--name", "toy")


@pytest.mark.parametrize("import_first", [True, False])
def test_a_search_tries_the_nearest_starting_point_first(bench, import_first):
    study(bench, f"tokens=16 {LAYER}", f"tokens=100 {LAYER}")
    if not import_first:
        bench.search("--trials", 1)
    file = bench.write(f"../{NAME}", json.dumps(entries({16: 64, 128: 256})))
    cases = bench.json("import", file, "--name", "toy")["cases"]
    if import_first:
        assert cases[0] == {"M": 16, "E": 8, "N": 1024}
    else:
        layer = {"experts": 8, "n": 1024, "dtype": "bf16", "block_shape": [0, 0]}
        assert cases[0] == {"tokens": 16, **layer}
    bench.search("--trials", 2)
    for tokens, expected in {16: [32, 64], 100: [32, 128]}.items():
        tried = bench.trials("--purpose", "search", f"tokens={tokens}")
        assert [trial["config"]["block_m"] for trial in tried] == expected


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"many": {}}, "the entry 'many' is not named by a number of tokens"),
        ({"2": 16}, "the entry '2' has no 'BLOCK_SIZE_M'"),
        ({"2": {"BLOCK_SIZE_M": "big"}}, "the entry '2': 'BLOCK_SIZE_M' is not a number"),
    ],
)
def test_a_damaged_file_is_named_and_nothing_is_stored(bench, more, message):
    bench.write(NAME, json.dumps(entries({1: 16}) | more))
    assert f"{NAME}: {message}" in refusal(bench, "import", NAME, "--name", "toy")
    assert not (bench.source / "tuner.db").exists()


def test_starting_points_keep_to_the_total_budget(bench):
    study(bench, *(f"tokens={tokens} {LAYER}" for tokens in (16, 64, 128)))
    bench.run("import", bench.write(f"../{NAME}", json.dumps(entries({16: 64}))), "--name", "toy")
    bench.search("--total-trials", 4)
    tried = [trial["config"]["block_m"] for trial in bench.trials("--purpose", "search")]
    assert sorted(tried) == [32, 32, 32, 64]


def test_starting_points_change_no_answer_that_a_search_gave(bench):
    study(bench, f"tokens=16 {LAYER}", f"tokens=128 {LAYER}")
    bench.search()
    asked = [f"tokens={tokens} {LAYER}" for tokens in (16, 50)]
    before = [bench.best(one) for one in asked], exported(bench, "vllm")
    file = bench.write(f"../{NAME}", json.dumps(entries(dict.fromkeys([16, *range(51, 90)], 64))))
    bench.run("import", file, "--name", "toy", "--device", before[0][0]["device"])
    assert ([bench.best(one) for one in asked], exported(bench, "vllm")) == before
