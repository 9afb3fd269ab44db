"""`tuner inspect` on real profiler files, and on damaged copies of them."""

import json
import shutil

import pytest


def near(value, within=5e-5):
    return pytest.approx(value, abs=within)


@pytest.fixture
def samples(shared):
    return shared / "ascend/samples"


@pytest.fixture
def swimlane(shared):
    return shared / "ascend/pypto-samples/mla-prolog"


def copy(folder, destination):
    return shutil.copytree(folder, destination, copy_function=shutil.copyfile)


OPPROF = {
    "mix-gemv-2025": (
        ("FP32CMGemvAiv", "mix", 494.239990, 20, 40, "6", 60),
        {
            "aiv_vec_ratio": 0.1533,
            "aiv_mte2_ratio": 0.2521,
            "aiv_scalar_ratio": 0.1529,
            "aic_cube_ratio": 0,
            "aiv_total_hit_rate(%)": 84.2598,
            "aiv_vec_total_cflt_ratio": 0.0297,
            "aiv_time_min(us)": 2.773889,
            "aiv_time_max(us)": 490.170013,
            "aiv_time_spread": 1 - 2.773889 / 490.170013,
        },
    ),
    "cube-spmm": (
        (
            "BcsrSpmmCustom_9ff1211f5d2f805e7cbc506cc6f53b15_0",
            "cube",
            413.988281,
            24,
            None,
            "0",
            24,
        ),
        {
            "aic_cube_ratio": 0.0286,
            "aic_mte2_ratio": 0.9834,
            "aic_scalar_ratio": 0.4505,
            "aic_fixpipe_ratio": 0.2616,
            "aic_time_min(us)": 23.107222,
            "aic_time_max(us)": 412.345551,
        },
    ),
    "vector-cann852": (
        ("biu_native_vector_kernel", "vector", 181.660004, 48, None, "3", 48),
        {"aiv_vec_ratio": 0.7014, "aiv_scalar_ratio": 0.1825, "aiv_mte2_ratio": 0.0144},
    ),
    "mix-matmul-cann852": (
        ("biu_cube_matmul_kernel_mix_aic", "mix", 160.399994, 24, 48, "3", 72),
        {
            "aic_cube_ratio": 0.1329,
            "aic_mte2_ratio": 0.6437,
            "aic_scalar_ratio": 0.0446,
            "aiv_vec_ratio": 0.0001,
        },
    ),
}


@pytest.mark.parametrize("name", OPPROF)
def test_msprof_op(bench, samples, name):
    (kernel, kind, duration, blocks, mix_blocks, device, rows), means = OPPROF[name]
    read = bench.json("inspect", samples / "opprof" / name)
    metrics = read["metrics"]
    assert (read["kernel"], read["kernels"][0]["core_type"]) == (kernel, kind)
    assert (read["duration_us"], read["device_ids"]) == (duration, [device])
    assert (metrics["block_dim"], metrics.get("mix_block_dim")) == (blocks, mix_blocks)
    assert metrics.get("aic_cores", 0) + metrics.get("aiv_cores", 0) == rows
    assert {name: metrics[name] for name in means} == near(means)


def test_a_missing_value_is_never_zero(bench, samples):
    mixed = bench.json("inspect", samples / "opprof/mix-gemv-2025")["metrics"]
    assert "current_mhz" not in mixed and mixed["rated_mhz"] == 1800
    assert {"GM_to_UB_datas(KB)", "aiv_main_mem_read_bw(GB/s)"} <= set(mixed)
    assert mixed["aic_read_main_memory_datas(KB)"] < mixed["aiv_read_main_memory_datas(KB)"]
    vector = bench.json("inspect", samples / "opprof/vector-cann852")["metrics"]
    assert [name for name in vector if name.startswith("aic_")] == []


def launch(bench, folder, kernel, time_us, device=0):
    """Constructed: no real folder with several launches has been published."""
    header = "Op Name,Op Type,Task Duration(us),Block Dim,Device Id,\n"
    bench.write(
        f"OPPROF_1/{folder}/OpBasicInfo_20260101000000000.csv",
        f"{header}{kernel},cube,{time_us},20,{device},\n",
    )
    bench.write(
        f"OPPROF_1/{folder}/PipeUtilization_20260101000000000.csv",
        f"block_id,sub_block_id,aic_cube_ratio,\n0,cube0,{0.2 if kernel == 'gemm' else 0.8},\n",
    )


@pytest.mark.parametrize("parent", ["", "device3/"])
def test_the_kernels_of_a_call_are_summed_and_never_guessed(bench, parent):
    for number in range(11):
        launch(bench, f"{parent}gemm/{number}", "gemm", 300 + number)
        launch(bench, f"{parent}reduce/{number}", "reduce", 100 - number)
    unnamed = bench.json("inspect", "OPPROF_1")
    assert unnamed["duration_us"] is None and "gemm, reduce" in unnamed["reason"]
    assert [kernel["launches"] for kernel in unnamed["kernels"]] == [11, 11]

    one = bench.json("inspect", "OPPROF_1", "--kernel", "ge*", "--skip-calls", 2)
    assert (one["samples_us"], one["duration_us"]) == (list(range(302, 311)), 306)
    both = bench.json("inspect", "OPPROF_1", "--kernel", "gemm", "--kernel", "reduce")
    assert (both["samples_us"], both["kernel"]) == ([400] * 11, "gemm + reduce")
    assert both["metrics"]["aic_cube_ratio"] == near((305 * 0.2 + 95 * 0.8) / 400)

    absent = bench.run("inspect", "OPPROF_1", "--kernel", "gemm", "--kernel", "add", status=1)
    assert "no kernel matches 'add'; the profile has gemm, reduce" in absent.stderr
    shutil.rmtree(bench.source / f"OPPROF_1/{parent}reduce/10")
    assert "do not divide" in bench.run("inspect", "OPPROF_1", "--kernel", "*", status=1).stderr


def test_the_simulator(bench, samples):
    read = bench.json("inspect", samples / "simulator/gemv-one-core")
    assert (read["format"], read["duration_us"]) == ("msprof_simulator", None)
    assert read["metrics"]["aic_instructions"] == 206
    assert read["metrics"]["aic_scalar_cycles"] == 15487


def test_the_simulators_saved_table(bench):
    table = (
        "2026-01-01 10:00:00 [INFO]  Core operator results run in simulator as follow:\n"
        "core_name           duration_time(us)   running_time(us)\n"
        "core0.veccore0      1.57                1.51\n"
        "core1.veccore0      2.25                1.02\n"
    )
    assert bench.json("inspect", bench.write("run.log", table))["duration_us"] == 2.25
    bench.write("run.log", table * 2)
    assert bench.json("inspect", "run.log")["duration_us"] is None
    assert bench.json("inspect", "run.log", "--kernel", "*")["duration_us"] == 4.5
    assert "cut off" in bench.run("inspect", bench.write("run.log", table[:-23]), status=2).stderr


def total_us(read):
    return sum(kernel["total_us"] for kernel in read["kernels"])


def test_op_statistic(bench, samples):
    file = samples / "torch-profiler/level1-training/ASCEND_PROFILER_OUTPUT/op_statistic.csv"
    read = bench.json("inspect", file, "--kernel", "*")
    assert (len(read["kernels"]), total_us(read), read["device_ids"]) == (33, near(8873.751), [])
    assert read["duration_us"] == near(8873.751 / 5)
    first = read["kernels"][0]
    assert (first["name"], first["total_us"]) == ("ForeachAddList", 1959.079)


def test_a_helper_kernel_is_not_taken_for_the_operator(bench, samples):
    folder = samples / "torch-profiler/add-with-cache-clean"
    read = bench.json("inspect", folder)
    assert (read["duration_us"], len(read["kernels"]), total_us(read)) == (None, 2, near(2512.26))
    read = bench.json("inspect", folder, "--kernel", "*add_custom*", "--active-steps", 20)
    assert (read["kernel"], read["duration_us"]) == ("_Z10add_customPfS_S_", near(88.003 / 20))
    assert read["kernels"][1]["launches"] == 20
    too_many = bench.run("inspect", folder, "--kernel", "*", "--active-steps", 21, status=1)
    assert "active_steps" in too_many.stderr


def test_kernel_details(bench, samples):
    folder = samples / "torch-profiler/level1-training"
    read = bench.json("inspect", folder, "--format", "kernel_details", "--kernel", "*")
    assert sum(kernel["launches"] for kernel in read["kernels"]) == 191
    assert read["samples_us"] == [near(114865.613)]
    first = read["kernels"][0]
    assert (first["name"], first["first_us"], first["block_dim"]) == (
        "trans_TransData_0",
        53.741,
        32,
    )
    one = bench.json("inspect", folder, "--format", "kernel_details", "--kernel", first["name"])
    assert one["metrics"]["aiv_vec_ratio"] == 0.186 and "aic_mac_ratio" not in one["metrics"]


def test_launches_without_steps_are_shared_among_the_active_steps(bench):
    rows = [f"add,{time}\n" for time in range(1, 11)]
    file = bench.write("kernel_details.csv", "Name,Duration(us)\n" + "".join(rows))
    assert bench.json("inspect", file)["samples_us"] == [3, 7, 11, 15, 19]
    assert "do not divide" in bench.run("inspect", file, "--active-steps", 3, status=1).stderr


def test_op_summary(bench, samples):
    read = bench.json("inspect", samples / "torch-profiler/op-summary-matmul")
    assert (read["kernel"], len(read["samples_us"])) == ("matmul_kernel", 55)
    assert (read["samples_us"][0], read["duration_us"]) == (80884.240, 80548.620)
    assert read["metrics"]["block_dim"] == 0


@pytest.mark.parametrize("name", ["", "merged_swimlane.json", "bubble_analysis.log"])
def test_swimlane(bench, swimlane, name):
    read = bench.json("inspect", swimlane / name)
    expected = {
        "cores": 52,
        "aic_cores": 20,
        "aiv_cores": 32,
        "tasks": 233,
        "busy_time(us)": 31541.060,
        "aicore_utilization(%)": 25.416,
        "core_utilization(%)": 30.367,
        "aic_core_utilization(%)": 77.620,
        "aiv_core_utilization(%)": 0.834,
        "bubble_ratio(%)": 16.681,
        "aic_bubble_ratio(%)": 0.442,
        "aiv_bubble_ratio(%)": 26.830,
        "aic_load_balance(%)": 73.355,
    }
    assert {key: read["metrics"][key] for key in expected} == near(expected, 1e-3)
    assert read["duration_us"] == near(2386.5, 1e-3)
    assert max(read["cores"], key=lambda core: core["work_us"])["name"] == "AIV_42"
    name_of_core, *figures = read["cores"][0].values()
    assert (name_of_core, figures) == ("AIC_1", near([4, 2319.82, 623.1, 9.18, 613.92], 1e-3))
    if name != "bubble_analysis.log":
        longest = read["longest_tasks"][0]
        assert (longest["name"], longest["duration_us"]) == ("0-0-3--1-3()", near(1183.5, 1e-3))


def test_overlapping_tasks_keep_their_core(bench):
    lanes = [
        {"ph": "M", "name": "thread_name", "tid": tid, "args": {"name": "AIC_1"}}
        for tid in (1002, 1003)
    ]
    tasks = [{"ph": "X", "tid": 1002 + i, "ts": 2e12 + 4 * i, "dur": 10} for i in (0, 1)]
    bench.write("merged_swimlane.json", json.dumps({"traceEvents": lanes + tasks}))
    bench.write(
        "bubble_analysis.log",
        "[AIC_1] Execute task num:2\n Core Total Work Time: 14\n Total Wait Time: -6.0\n"
        " Wait Schedule Time: -6e-05\n Wait Predecessor Time: 0\n",
    )
    read = bench.json("inspect", ".")
    assert (read["duration_us"], len(read["cores"])) == (14, 1)
    assert (read["cores"][0]["wait_us"], read["cores"][0]["schedule_wait_us"]) == (-6, -6e-05)


def column(read, key):
    return [device[key] for device in read["devices"]]


def test_npu_smi(bench, samples):
    a2, a3, duo = (
        bench.json("inspect", samples / "npu-smi" / name / "npu-smi-info.txt")
        for name in ("910b2-ids-from-4", "a3-two-chips-busy", "310p3-duo")
    )
    assert [read["version"] for read in (a2, a3, duo)] == ["25.5.6", "25.2.0", "25.2.0"]
    assert (column(a2, "model"), column(a2, "npu_id")) == (["910B2"] * 4, [4, 5, 6, 7])
    assert (column(a2, "health"), column(a2, "busy")) == (["Alarm", "OK", "OK", "OK"], [False] * 4)
    assert column(a2, "memory_used_mb") == [3715, 3411, 3701, 3698]
    assert column(a2, "memory_total_mb") == [65536] * 4

    assert (column(a3, "model"), column(a3, "health")) == (["Ascend910"] * 4, ["OK"] * 4)
    assert (column(a3, "npu_id"), column(a3, "physical_id")) == ([0, 0, 1, 1], [0, 1, 2, 3])
    assert column(a3, "busy") == [False, False, False, True]
    assert a3["devices"][3]["processes"] == [{"pid": 990711, "name": "python", "memory_mb": 7746}]

    assert (column(duo, "model"), column(duo, "health")) == (["310P3"] * 2, ["OK"] * 2)
    assert (column(duo, "npu_id"), column(duo, "physical_id")) == ([2, 2], [0, 1])
    assert column(duo, "memory_used_mb") == [1529, 1412]
    assert column(duo, "memory_total_mb") == [44280, 43693]


def test_text_output(bench, samples, swimlane):
    assert "494.2 us" in bench.run("inspect", samples / "opprof/mix-gemv-2025").stdout
    assert "0-0-3--1-3()" in bench.run("inspect", swimlane).stdout
    table = samples / "npu-smi/a3-two-chips-busy/npu-smi-info.txt"
    assert "990711 (python)" in bench.run("inspect", table).stdout


RESAVED = {
    "BOM and CRLF": lambda lines: "\ufeff" + "\r\n".join(lines),
    "blank lines": lambda lines: "\n" + "\n\n".join(lines) + "\n,,,\n",
    "upper case header": lambda lines: "\n".join([lines[0].upper(), *lines[1:]]),
    "unknown column": lambda lines: "".join(f'"a, b",{line}\n' for line in lines),
    "other order": lambda lines: "".join(
        ",".join(line.split(",")[-2::-1]) + "\n" for line in lines
    ),
}


@pytest.mark.parametrize("change", RESAVED)
def test_a_resaved_profile_reads_alike(bench, samples, change):
    folder = copy(samples / "opprof/mix-gemv-2025", bench.source / "profile")
    clean = bench.json("inspect", folder)
    for file in folder.rglob("*.csv"):
        file.write_bytes(RESAVED[change](file.read_text().splitlines()).encode())
    assert bench.json("inspect", folder) == clean


@pytest.mark.parametrize(
    ("sample", "name", "cut", "complaint"),
    [
        ("samples/opprof/cube-spmm", "OpBasicInfo.csv", 0, "is empty"),
        ("samples/opprof/cube-spmm", "OpBasicInfo.csv", -40, ":2: the line is cut off"),
        ("samples/opprof/cube-spmm", "PipeUtilization.csv", -60, ":25: the line is cut off"),
        ("samples/torch-profiler/add-with-cache-clean", "op_statistic.csv", -70, "cut off"),
        ("samples/torch-profiler/op-summary-matmul", "op_summary*", -100, ":56: the line is cut"),
        ("pypto-samples/mla-prolog", "merged_swimlane.json", 9000, "is cut off"),
        ("pypto-samples/mla-prolog", "bubble_analysis.log", 9000, "cut off"),
    ],
)
def test_a_damaged_profile_gives_no_time(bench, shared, sample, name, cut, complaint):
    folder = copy(shared / "ascend" / sample, bench.source / "profile")
    file = next(folder.rglob(name))
    file.write_bytes(file.read_bytes()[:cut])
    result = bench.run("inspect", folder, "--kernel", "*", "--json", status=2)
    assert result.stdout == "" and file.name in result.stderr and complaint in result.stderr


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("", "no rows"),
        ("add,5,NA,100\n", "is 'NA'"),
        ("add,5,-3,100\n", "is '-3'"),
        ("add,5,0,100\n", "no time"),
        ("add,5,30,60\n", "cut off"),
    ],
)
def test_a_table_without_a_usable_time(bench, rows, complaint):
    file = bench.write("op_statistic.csv", "OP Type,Count,Total Time(us),Ratio(%)\n" + rows)
    assert complaint in bench.run("inspect", file, status=2).stderr


def test_a_folder_is_read_by_the_table_that_has_the_steps(bench):
    launches = [f"{step},scale,20\n" for step in (7, 8) for _ in range(15)]
    bench.write("run/out/kernel_details.csv", "Step Id,Name,Duration(us)\n" + "".join(launches))
    bench.write("run/PROF/op_summary_1.csv", "Op Name,Task Duration(us)\n" + "scale,20\n" * 30)
    totals = bench.write("run/out/op_statistic.csv", "OP Type,Count,Total Time(us)\nscale,30,600\n")
    assert bench.json("inspect", "run")["samples_us"] == [300, 300]
    assert bench.run("inspect", "run").stderr == ""
    for command in ("inspect", "advise"):
        assert "divided by 5; --active-steps" in bench.run(command, totals).stderr
    assert bench.run("inspect", totals, "--active-steps", 2).stderr == ""


def test_a_row_of_totals_is_not_counted_again(bench):
    rows = "OP Type,Count,Total Time(us)\nadd,5,30\nmul,5,20\nTotal,10,50\n"
    file = bench.write("op_statistic.csv", rows)
    assert bench.json("inspect", file, "--kernel", "*")["duration_us"] == 10


def test_what_is_no_profile(bench):
    assert "holds no profile" in bench.run("inspect", ".", status=1).stderr
    assert "No such file" in bench.run("inspect", "absent", status=2).stderr
    assert "not a profile" in bench.run("inspect", bench.write("a.txt", "hello"), status=2).stderr
    assert "op_summary" in bench.run("inspect", ".", "--format", "summary", status=2).stderr
