"""The ready Catlass, Ascend C and PyTorch extension studies: their rules, and runs on stand-ins."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from ascend_host import CONFIGS, copy_ready, on_ascend_host, rewrite, set_case, set_values

A2 = "Ascend910B3"
SMALL = "m=32 n=48 k=64"
# All but the tiles, as the ready study's source has them.
PLAIN = {
    "swizzle_offset": [3],
    "swizzle_direction": [0],
    "policy": ["pingpong"],
    "unit_flag": [True],
    "shuffle_k": [False],
}


def tried(bench, *values, status=0):
    return bench.json("try", "config.pb", *values, status=status)


def init_catlass(bench, policy, element):
    """What `tuner init` writes for the ready study's source with another policy and type."""
    copy_ready(bench, "catlass").unlink()
    source = bench.source / "basic.cpp"
    rewrite(source, r"MmadAtlasA2Pingpong<true>", f"MmadAtlasA2{policy}")
    rewrite(source, r"<half,", f"<{element},")
    bench.run("init", "catlass", "--only", "basic.cpp")
    return bench.source / "config.pb"


L1, L0B, L0C, ALIGNMENT = "hw.l1_bytes", "hw.l0b_bytes", "hw.l0c_bytes", "tile_m * a_bytes % 32"


# The tile is M, N, L1's K and L0's K. No study can give the two levels another M or N.
@pytest.mark.parametrize(
    ("policy", "element", "tile", "device", "broken"),
    [
        ("Pingpong<true>", "half", (128, 256, 256, 64), A2, None),
        ("Pingpong<true>", "float", (128, 128, 256, 64), A2, None),
        ("Preload<true, true>", "half", (32, 320, 128, 32), A2, None),
        ("Pingpong<true>", "half", (128, 256, 512, 64), A2, L1),
        ("Pingpong<true>", "half", (128, 256, 256, 128), A2, L0B),
        ("Pingpong<true>", "half", (256, 256, 128, 32), A2, L0C),
        ("Pingpong<true>", "half", (256, 256, 128, 32), "Ascend950PR_9589", None),
        ("Pingpong<false>", "int8_t", (48, 256, 512, 128), A2, ALIGNMENT),
        ("PreloadAsync<1, 2, 4, 2, 1, true, true>", "half", (128, 256, 256, 64), A2, None),
        ("PreloadAsync<1, 2, 2, 4, 1, true, true>", "half", (128, 256, 256, 64), A2, L0B),
    ],
)
def test_the_catlass_rules_judge_the_worked_examples(bench, policy, element, tile, device, broken):
    study = init_catlass(bench, policy, element)
    now = dict(re.findall(r"(\w+)=(\w+)", re.search(r'baseline:(\s*".*")+', study.read_text())[0]))
    values = {name: [json.loads(now[name])] for name in now if name != "policy"}
    values.update(zip(("tile_m", "tile_n", "tile_k", "l0_k"), ([side] for side in tile)))
    set_values(study, **values, **({"policy": [now["policy"]]} if "policy" in now else {}))
    space = bench.json("space", "config.pb", "--device", device, status=2 if broken else 0)
    breaking = [rule["constraint"] for rule in space["constraints"] if rule["removes"]]
    assert space["legal"] == (0 if broken else 1)
    assert [broken in rule for rule in breaking] == ([True] if broken else [])


def test_the_catlass_rules_count_1701_on_the_default_grid_of_mstuner(bench):
    ranges = {"tile_m": (32, 128), "tile_n": (128, 256), "tile_k": (128, 256), "l0_k": (32, 64)}
    grid = {name: list(range(low, high + 1, 16)) for name, (low, high) in ranges.items()}
    set_values(copy_ready(bench, "catlass"), **grid, **PLAIN)
    assert bench.json("space", "config.pb", "--device", A2)["legal"] == 1701


@pytest.mark.parametrize(
    ("policy", "element", "tile"),
    [
        ("Preload<true, true>", "half", "tile_m=256 tile_n=128 tile_k=256 l0_k=64"),
        ("Preload<true, true>", "half", "tile_m=32 tile_n=320 tile_k=128 l0_k=32"),
        ("Pingpong<true>", "float", "tile_m=16 tile_n=32 tile_k=1024 l0_k=256"),
    ],
)
def test_the_tiles_that_win_in_the_guide_of_catlass_are_in_the_space(bench, policy, element, tile):
    study = init_catlass(bench, policy, element)
    pinned = " and ".join(pair.replace("=", " == ") for pair in tile.split())
    study.write_text(study.read_text() + f'constraints: "{pinned}"\n')
    assert bench.json("space", "config.pb", "--device", A2)["legal"] > 0


def shared_lines(path):
    """All but what `tuner init` leaves to its user."""
    own = ("#", "name:", "source_dir:", "cases ", "build ", "variables ", "setup:", "toolchain ")
    own += ('derived { name: "npu_arch"',)
    return [line for line in path.read_text().splitlines() if line and not line.startswith(own)]


@pytest.mark.parametrize(
    ("name", "kind", "only"),
    [
        ("catlass", "catlass", ["basic.cpp", "driver.h"]),
        ("catlass-splitk", "catlass", ["splitk.cpp", "driver.h"]),
        ("catlass-tla", "catlass", ["tla.cpp", "driver.h"]),
        ("ascend-c", "ascend-c", []),
        ("torch-extension", "torch-extension", []),
    ],
)
def test_a_ready_study_is_what_init_writes(bench, name, kind, only):
    copy_ready(bench, name, kind).unlink()
    result = bench.json("init", kind, *(f"--only={path}" for path in only))
    assert result["valid"]
    assert result["written"] == ["config.pb"]
    assert shared_lines(bench.source / "config.pb") == shared_lines(CONFIGS / name / "config.pb")


def test_catlass_is_tuned_and_its_reference_is_made_once_off_the_device(bench):
    on_ascend_host(bench)
    study = copy_ready(bench, "catlass")
    set_case(study, SMALL)
    tiles = {"tile_m": [128], "tile_n": [256], "tile_k": [256], "l0_k": [64]}
    set_values(study, **tiles, **{**PLAIN, "policy": ["pingpong", "preload"]})
    summary = bench.search()
    assert summary["config"]["policy"] == "preload"
    assert summary["confirmed"] and summary["verified"]
    assert (summary["baseline_time_us"], summary["time_us"]) == pytest.approx((12.83, 11.83), 1e-3)
    assert set(bench.noted("device")) == {"reference, device free", "open 0"}
    assert bench.noted("device").count("reference, device free") == 1


@pytest.mark.parametrize("name", ["catlass-splitk", "catlass-tla"])
def test_the_variants_of_catlass_run_with_another_tile(bench, name):
    on_ascend_host(bench, npus=2, busy=0)
    set_case(copy_ready(bench, name, "catlass"), SMALL)
    trial = tried(bench, "tile_m=32", "tile_n=48", "tile_k=64", "unit_flag=false")
    assert trial["time_us"] == pytest.approx(3 + (32 + 48) * 64 / 1e4)
    assert set(bench.noted("device")) == {"reference, device free", "open 1"}


@pytest.mark.parametrize(
    ("values", "fault", "outcome", "reason"),
    [
        ("tile_k=512", "", "build_failed", "exceeding the L1 space!"),
        ("tile_m=64", "64 0", "wrong_result", "NaN or never written: 768"),
        ("tile_m=64", "64 507014", "run_timeout", "aclError:507014"),
        ("tile_m=64", "64 507015", "run_failed", "aclError:507015"),
    ],
)
def test_what_goes_wrong_in_catlass_gets_its_outcome(bench, values, fault, outcome, reason):
    on_ascend_host(bench, fault=fault)
    set_case(copy_ready(bench, "catlass"), SMALL)
    trial = tried(bench, values, status=1)
    assert trial["outcome"] == outcome
    assert reason in trial["reason"]


@pytest.mark.parametrize(
    ("name", "unset", "advice"),
    [
        ("ascend-c", "ASCEND_HOME_PATH", "source its set_env.sh"),
        ("catlass", "ASCEND_HOME_PATH", "source its set_env.sh"),
        ("catlass", "CATLASS_HOME", "export CATLASS_HOME="),
        ("torch-extension", "ASCEND_HOME_PATH", "source its set_env.sh"),
    ],
)
def test_a_host_that_is_not_set_up_is_told_what_to_do(bench, name, unset, advice):
    on_ascend_host(bench)
    del bench.environment[unset]
    assert advice in bench.run("search", name, status=1).stderr


def test_one_command_checks_a_new_host(bench):
    on_ascend_host(bench)
    (summary,) = bench.json("search", "ascend-c", "--trials", 3)["cases"]
    assert summary["outcomes"] == {"ok": 3}
    assert summary["confirmed"] and summary["verified"]


def test_the_unified_buffer_overflows_where_the_ascend_c_rule_says(bench):
    on_ascend_host(bench)
    set_values(copy_ready(bench, "ascend-c"), block_dim=[8], tile_length=[8192], buffer_num=[2, 3])
    assert bench.json("space", "config.pb", "--device", A2)["legal"] == 1
    assert tried(bench, "tile_length=8192", "buffer_num=2")["outcome"] == "ok"
    trial = tried(bench, "tile_length=8192", "buffer_num=3", status=1)
    assert (trial["outcome"], "507035" in trial["reason"]) == ("run_failed", True)


def test_the_simulator_times_ascend_c_as_the_guide_says(bench):
    on_ascend_host(bench)
    guide = (CONFIGS.parent / "docs/ascend-c.md").read_text()
    (measure,) = re.findall(r"(?ms)^measure \{\n[^`]*simulator.*?^\}", guide)
    rewrite(copy_ready(bench, "ascend-c"), r"(?s:^measure \{.*?^\})", measure)
    trial = tried(bench)
    assert trial["outcome"] == "ok"
    assert "simulator" in trial["timing_method"]


@pytest.fixture
def extension(bench):
    """The ready study on one small case, with the unedited wheel installed. Gives where."""
    on_ascend_host(bench, npus=2, busy=0)
    copy_ready(bench, "torch-extension")
    cases = bench.source / "leaky_relu_perf_cases.jsonl"
    cases.write_text(cases.read_text().splitlines()[0])
    old, installed = bench.folder / "old", bench.folder / "site-packages"
    shutil.copytree(bench.source, old)
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    pip = [sys.executable, "-m", "pip", "install", *options, "--target", installed, old]
    subprocess.run(pip, env=bench.environment, check=True, capture_output=True)
    bench.environment["PYTHONPATH"] += f":{installed}"
    return installed


def test_the_edited_extension_is_tuned_though_an_older_wheel_is_installed(bench, extension):
    (library,) = extension.rglob("*.so")
    before = library.read_bytes()
    # A whole search would start PyTorch two dozen times. The installed kernel takes 13.95 us.
    trial = tried(bench, "block_dim=40")
    assert (trial["outcome"], trial["time_us"]) == ("ok", pytest.approx(3.59, abs=0.01))
    assert trial["case"]["x_shape"] == [128, 4096]
    assert library.read_bytes() == before
    launches = {line for line in bench.noted("device") if "leaky_relu" in line}
    assert launches == {"launch leaky_relu on npu:1"}


def test_an_extension_that_loads_its_library_from_elsewhere_fails(bench, extension):
    rewrite(bench.source / "leaky/__init__.py", r"__file__", repr(f"{extension}/leaky/__init__.py"))
    trial = tried(bench, status=1)
    assert trial["outcome"] == "wrong_result"
    assert f"leaky loaded {extension}/leaky/kernel" in trial["reason"]


@pytest.mark.parametrize("name", ["Layout", "Shape", "Mmad", "Copy"])
def test_a_global_name_that_catlass_takes_does_not_compile(bench, name):
    on_ascend_host(bench)
    set_case(copy_ready(bench, "catlass"), SMALL)
    clash = f"using {name} = int;\n{name} taken;\nint main"
    rewrite(bench.source / "basic.cpp", r"^int main", clash)
    trial = tried(bench, status=1)
    assert trial["outcome"] == "build_failed"
    assert "ambiguous" in trial["reason"]


@pytest.mark.parametrize(
    ("arch", "flags", "others"),
    [
        ("AtlasA2", ["dav-2201", "ARCH=2201", "record-overflow=true", "scalar=false"], "3510"),
        ("Ascend950", ["dav-3510", "ARCH=3510"], "-mllvm"),
    ],
)
def test_catlass_is_compiled_for_the_chip_with_the_flags_of_its_examples(
    bench, arch, flags, others
):
    on_ascend_host(bench)
    study = copy_ready(bench, "catlass-tla", "catlass")
    study.write_text(study.read_text() + f'hardware: "arch={arch}"\n')
    rewrite(bench.source / "build.sh", r"^bisheng", 'echo >"$NOTES/flags"')
    tried(bench, status=1)
    (line,) = bench.noted("flags")
    assert all(flag in line for flag in flags)
    assert others not in line
