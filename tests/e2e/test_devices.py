"""Finding, describing and sharing accelerators, against stand-ins for their drivers' tools."""

import pytest
from workbench import BOWL, wait_until

NOTE_DEVICE = f'echo "$TUNER_DEVICE" >>$NOTES/devices; {BOWL}'


def used(bench):
    return sorted(set(bench.noted("devices")))


def test_a_search_uses_every_npu_by_its_runtime_id(bench):
    bench.use_stand_ins(npus=2, first_npu=4)
    bench.study('constraints: "x <= hw.cube_cores // 4"', measure=NOTE_DEVICE)
    result = bench.search()
    assert (result["device"], result["config"], result["trials"]) == ("Ascend910B3", {"x": 5}, 5)
    assert used(bench) == ["0", "1"]


@pytest.mark.parametrize(
    "accelerators", [{"npus": 3}, {"npus": 3, "soc": "Ascend950PR_9589"}, {"npus": 0, "gpus": 3}]
)
def test_busy_and_unhealthy_chips_are_left_alone_unless_allowed(bench, accelerators):
    bench.use_stand_ins(busy="0", unhealthy="1", **accelerators)
    bench.study(measure=NOTE_DEVICE)
    said = bench.run("search", "config.pb", "--trials", 3).stderr
    assert used(bench) == ["2"]
    assert said.count("process 4242 (python) uses it") == said.count("its health is") == 1

    for device, flag in (("0", "--allow-busy"), ("1", "--allow-unhealthy")):
        assert flag in bench.run("try", "config.pb", "--devices", device, status=1).stderr
        assert bench.json("try", "config.pb", "--devices", device, flag)["device_id"] == device
        daemon = bench.start_runner("--devices", device, flag)
        assert bench.json("try", "config.pb", *daemon.flags)["device_id"] == device


def test_a_real_table_with_two_chips_on_a_card(bench, shared):
    table = shared / "ascend/samples/npu-smi/a3-two-chips-busy/npu-smi-info.txt"
    bench.use_stand_ins(npus=4, first_npu=0, soc="Ascend910_9392", npu_table=table)
    bench.study()
    result = bench.run("try", "config.pb")
    assert "leaves device 3 (Ascend910_9392) alone: process 990711" in result.stderr


def test_a_chip_that_is_busy_with_a_tuner_job_is_waited_for(bench):
    bench.use_stand_ins(npus=1)
    bench.study(
        measure=f"touch $NOTES/held; until [ -e $NOTES/go ]; do sleep 0.02; done; {BOWL}",
    )
    first = bench.start("try", "config.pb", "--db", bench.folder / "first.db")
    wait_until((bench.notes / "held").exists)
    bench.use_stand_ins(busy="0")
    second = bench.start("try", "config.pb", "--db", bench.folder / "second.db")
    wait_until(lambda: second.poll() is not None or "waiting for" in second.log.read_text())
    (bench.notes / "go").touch()
    assert (first.wait(), second.wait()) == (0, 0), second.log.read_text()
    assert "waiting for device 0, held by study toy" in second.log.read_text()


def test_builds_run_ahead_while_one_trial_has_the_device(bench):
    bench.use_stand_ins(npus=1)
    # x=2 keeps the device until another configuration has been built meanwhile.
    bench.study(
        build="[ $x -lt 3 ] || until [ -e $NOTES/held ]; do sleep 0.02; done; touch $NOTES/built$x",
        measure="mkdir $NOTES/alone || exit 1; if [ $x = 2 ]; then touch $NOTES/held; "
        "until [ -e $NOTES/built3 ]; do sleep 0.02; done; fi; "
        f"sleep 0.02; rmdir $NOTES/alone; {BOWL}",
    )
    assert bench.search("--jobs-per-device", 3)["outcomes"] == {"ok": 8}
    assert {trial["outcome"] for trial in bench.trials()} == {"ok"}


def test_a_build_in_use_on_a_device_is_not_made_again(bench):
    bench.use_stand_ins(npus=2)
    bench.study(
        space='parameters { name: "x" range { min: 1 max: 8 } run_time: true }',
        build="echo built >>$NOTES/builds",
        measure=f"sleep 0.1; {BOWL}",
    )
    assert bench.search("--jobs-per-device", 4)["outcomes"] == {"ok": 8}
    # One for each device, not for each of the eight jobs.
    assert len(bench.noted("builds")) <= 2


def test_device_kind_chooses_among_a_hosts_devices(bench):
    bench.use_stand_ins(npus=1, gpus=1)
    daemon = bench.start_runner()
    for flags in ([], daemon.flags):
        models = []
        for kind in ("npu", "gpu", "cpu"):
            bench.study(
                f'device_kind: "{kind}" constraints: "hw.kind == \'{kind}\'"', measure=NOTE_DEVICE
            )
            models.append(bench.json("try", "config.pb", *flags)["device"])
            assert bench.json("space", "config.pb")["device"] == models[-1]
        assert models[:2] == ["Ascend910B3", "NVIDIA H100 80GB HBM3"]
    assert used(bench) == ["0"]


def test_a_kind_that_the_host_lacks(bench):
    bench.study('device_kind: "npu"')
    for command in ("search", "try"):
        assert "has no NPU: npu-smi" in bench.run(command, "config.pb", status=1).stderr
    assert "--device Ascend910B3" in bench.run("space", "config.pb", status=2).stderr
    assert "device_kind" in bench.run("space", "config.pb", "--device", "H200", status=2).stderr
    bench.use_stand_ins(npus=0)
    assert "npu-smi: exit status 1" in bench.run("search", "config.pb", status=1).stderr
    bench.study('device_kind: "tpu"')
    assert "device_kind" in bench.run("space", "config.pb", status=2).stderr


def test_devices_are_picked_among_the_visible_ones(bench):
    bench.use_stand_ins(npus=4, busy="0 1")
    bench.study(measure=NOTE_DEVICE)
    assert "there are 0, 1, 2, 3" in bench.run("try", "config.pb", "--devices", 4, status=2).stderr
    bench.environment["ASCEND_RT_VISIBLE_DEVICES"] = "1,3"
    bench.search("--trials", 3)
    assert used(bench) == ["1"]


@pytest.mark.parametrize("visible", ["3,1", "1,1", "0,2,1"])
def test_visible_npus_must_ascend(bench, visible):
    bench.use_stand_ins(npus=4)
    bench.study('device_kind: "npu"')
    bench.environment["ASCEND_RT_VISIBLE_DEVICES"] = visible
    assert "the ids must ascend" in bench.run("try", "config.pb", status=1).stderr


@pytest.mark.parametrize(
    ("soc", "model", "cores", "mhz"),
    [
        ("A2G3", "Ascend910B1", 24, 1850),
        ("Ascend910B4-1", "Ascend910B4-1", 20, 1500),
        ("Ascend910_9372", "Ascend910_9372", 20, 1800),
        ("Ascend910_9391", "Ascend910_9391", 24, 1850),
        ("Ascend950PR_9579", "Ascend950PR_9579", 28, 1650),
    ],
)
def test_a_chip_is_named_and_described(bench, soc, model, cores, mhz):
    bench.use_stand_ins(npus=2, soc=soc)
    bench.study()
    space = bench.json("space", "config.pb")
    figures = [space["hardware"][name] for name in ("cube_cores", "vector_cores", "mhz")]
    assert (space["device"], figures) == (model, [cores, 2 * cores, mhz])


def test_an_old_driver_is_used_and_a_missing_one_explained(bench):
    bench.use_stand_ins(npus=0, gpus=1, driver=470)
    bench.study('device_kind: "gpu" constraints: "hw.multiprocessors == 132"')
    assert bench.json("try", "config.pb")["device"] == "NVIDIA H100 80GB HBM3"
    bench.use_stand_ins(driver="none")
    assert "couldn't communicate" in bench.run("try", "config.pb", status=1).stderr


def test_a_mig_slice_is_a_device_of_its_own_model(bench):
    # The GPU's process runs on another slice.
    bench.use_stand_ins(npus=0, gpus=2, mig="3g.40gb 1g.10gb", busy="1")
    bench.environment["CUDA_VISIBLE_DEVICES"] = "MIG-00000001-1-bbbb,MIG-00000001-0-bbbb"
    bench.study('device_kind: "gpu"', measure=NOTE_DEVICE)
    assert bench.search("--trials", 2)["device"] == "NVIDIA H100 80GB HBM3 MIG 1g.10gb"
    assert used(bench) == ["0"]
    hardware = bench.json("space", "config.pb")["hardware"]
    assert hardware == {"kind": "gpu", "arch": "cuda", "shared_bytes": 232448}


def test_space_needs_no_device(bench):
    bench.study('constraints: "x * 5 <= hw.cube_cores"')
    space = bench.json("space", "config.pb", "--device", "Ascend910B3")
    assert (space["legal"], space["hardware"]["arch"]) == (4, "AtlasA2")
    assert space["hardware"]["l0c_bytes"] == 131072
    newer = bench.json("space", "config.pb", "--device", "950pr_9589")
    assert (newer["device"], newer["hardware"]["l0c_bytes"]) == ("Ascend950PR_9589", 262144)
    assert "Ascend910B4" in bench.run("space", "config.pb", "--device", "910X", status=2).stderr


def test_cann_wins_over_our_data_and_the_study_over_both(bench):
    rule = 'constraints: "x * 5 <= hw.cube_cores"'
    bench.study('constraints: "hw.memory_tb_per_s > 1"')
    arguments = ("space", "config.pb", "--device", "Ascend910_9392")
    complaint = bench.run(*arguments, status=2).stderr
    assert "hw.memory_tb_per_s" in complaint and "`hardware`" in complaint
    bench.study(rule)
    assert bench.json(*arguments)["legal"] == 4

    platform = bench.folder / "cann/aarch64-linux/data/platform_config/Ascend910_9392.ini"
    platform.parent.mkdir(parents=True)
    platform.write_bytes(b"[SoCInfo]\r\ncube_core_cnt=25\r\n[AICoreSpec]\r\nub_size = 1024\r\n")
    bench.environment["ASCEND_HOME_PATH"] = str(bench.folder / "cann")
    space = bench.json(*arguments)
    assert (space["legal"], space["hardware"]["ub_bytes"]) == (5, 1024)
    bench.study(f'{rule} hardware: "cube_cores=10"')
    assert bench.json(*arguments)["legal"] == 2
