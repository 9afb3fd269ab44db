"""`tuner judge`, `rollback` and `rounds`, on a kernel that is a shell script."""

import json
import shutil

import pytest
from workbench import step, wait_until

STUDY = 'name: "toy"\n' + step("check", "bash test.sh") + step("measure", "bash time.sh")
TUNED = """
parameters { name: "tile" range { min: 1 max: 8 } }
baseline: "tile=2"
baseline_as_is: true
edits { file: "kernel.sh" pattern: "TILE=2" replacement: "TILE=${tile}" }
"""


def project(bench, kernel="us=100", more=""):
    bench.write(
        "test.sh", "error=1; . ./kernel.sh || exit; echo metric.error=$error; test -z $wrong"
    )
    bench.write("time.sh", ". ./kernel.sh; echo time_us=$us")
    bench.write("config.pb", STUDY + more)
    return judge(bench, kernel, "original")


def judge(bench, kernel, verdict, *flags):
    if kernel is not None:
        bench.write("kernel.sh", kernel)
    result = bench.json(
        "judge", "config.pb", *flags, status=int(verdict not in ("original", "keep"))
    )
    assert result["verdict"] == verdict, result
    return result


def rounds(bench, *flags):
    lines = bench.run("rounds", "config.pb", "--json", *flags).stdout.splitlines()
    return [json.loads(line) for line in lines]


def kernel_of(bench):
    return (bench.source / "kernel.sh").read_text()


def bowl(best, least):
    return f"TILE=2\nus=$(({least} + 10 * (TILE - {best}) ** 2))"


def test_each_verdict_and_the_table(bench):
    project(bench)
    kept = judge(bench, "us=50", "keep", "--label", "<fused> 融合")
    assert (kept["speedup"], kept["rounds_without_gain"]) == (2, 0)
    assert judge(bench, "us=25", "keep")["speedup_over_original"] == pytest.approx(4)
    assert judge(bench, "us=25 # tidier", "same")["speedup"] == 1
    assert judge(bench, "us=40", "slower")["speedup"] == pytest.approx(0.625)
    assert judge(bench, "us=1 wrong=1", "wrong")["speedup"] is None
    assert not judge(bench, "us=0", "failed")["stop"]
    last = judge(bench, "us=24.9", "same")
    assert last["rounds_without_gain"] == 5 and last["stop"]
    assert "no gain" in last["next"][-1]
    table = rounds(bench)
    assert [line["round"] for line in table] == list(range(8))
    assert (table[1]["label"], table[1]["verdict"]) == ("<fused> 融合", "keep")
    assert "round 2, at 4.00x" in bench.run("rounds", ".").stdout
    best = bench.best()
    assert (best["time_us"], best["stale"], best["confirmed"]) == (25, False, True)
    assert bench.best("--study", "config.pb")["time_us"] == 25


@pytest.mark.parametrize(
    ("kernel", "outcome", "logged"),
    [
        ("if then", "build_failed", "syntax error"),
        ('[[ $0 != time.sh ]] || { echo "it broke"; kill -SEGV $$; }', "run_failed", "it broke"),
        ("echo waiting; sleep 600", "run_timeout", "waiting"),
    ],
)
def test_a_broken_rewrite_is_a_failed_round_with_its_log(bench, kernel, outcome, logged):
    project(bench, more=step("build", "bash -n kernel.sh"))
    if outcome == "run_timeout":
        study = bench.source / "config.pb"
        study.write_text(study.read_text().replace('test.sh"', 'test.sh" timeout_seconds: 2'))
    result = judge(bench, kernel, "failed")
    assert result["cases"][0]["outcome"] == outcome and logged in result["log"]
    assert logged in bench.run("trials", "toy", "--log", result["cases"][0]["trial"]).stdout


def test_source_that_fails_is_no_original(bench):
    bench.write("config.pb", STUDY)
    judge(bench, "us=1", "wrong")
    assert "no rounds" in bench.run("rounds", "config.pb", status=1).stderr
    assert project(bench)["round"] == 0


def test_cases_are_weighed_and_none_may_pass_the_limit(bench):
    cases = """cases { values: "n=1" weight: 3 } cases { values: "n=2" }
               cases { values: "n=3" regression_only: true }"""
    times = "all=(0 {} {} {}); us=${{all[n]}}".format
    project(bench, times(160, 100, 100), cases)
    slower = judge(bench, times(10, 100, 110), "slower")
    assert "10.0% longer on n=3" in slower["reason"]
    assert [case["verdict"] for case in slower["cases"]] == ["keep", "same", "slower"]
    assert judge(bench, times(10, 100, 104), "keep")["speedup"] == pytest.approx(8)
    wrong = judge(bench, "us=1; [[ $n != 2 ]] || wrong=1", "wrong")
    assert [case["outcome"] for case in wrong["cases"]] == ["ok", "wrong_result", "ok"]


def test_no_slower_keeps_an_equal_rewrite_and_counts_no_gain(bench):
    project(bench)
    assert judge(bench, "us=100.6", "keep", "--keep-no-slower")["rounds_without_gain"] == 1
    judge(bench, "us=101.2", "same", "--keep-no-slower")
    judge(bench, "us=110", "slower", "--keep-no-slower")


def test_an_error_that_creeps_up_is_stopped_at_the_limit_of_the_original(bench):
    project(bench)
    limit = 'limits { metric: "error" times_baseline: 2 }'
    bench.write("config.pb", STUDY.replace('test.sh"', f'test.sh" {limit}'))
    judge(bench, None, "original", "--restart")
    judge(bench, "us=80 error=1.4", "keep")
    judge(bench, "us=60 error=1.96", "keep")
    assert "error" in judge(bench, "us=40 error=2.1", "wrong")["reason"]


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("test.sh", "test -z", "echo", "changed test.sh"),
        ("config.pb", "bash test.sh", "true", "`check`"),
        ("config.pb", "bash time.sh", "echo time_us=1", "`measure`"),
        ("config.pb", "n=4", "n=1", "`cases`"),
        ("config.pb", 'frozen: "t*.sh"', "", "`frozen`"),
        ("config.pb", "frozen", 'setup: "true" frozen', "`setup`"),
        (
            "config.pb",
            "frozen",
            'edits { file: "./test.sh" pattern: "test -z" tuning_only: true } frozen',
            "new edit of ./test.sh",
        ),
    ],
)
def test_a_round_may_not_change_its_judges(bench, file, old, new, named):
    project(bench, more='cases { values: "n=4" } frozen: "t*.sh"')
    path = bench.source / file
    path.write_text(path.read_text().replace(old, new))
    refusal = bench.run("judge", "config.pb", status=2).stderr
    assert named in refusal and "--restart" in refusal
    assert judge(bench, None, "original", "--restart")["round"] == 1
    judge(bench, None, "same")


def test_a_name_in_place_of_a_file_is_explained_and_so_is_the_reverse(bench):
    project(bench)
    for command in ("rounds", "judge", "search"):
        assert "takes a file" in bench.run(command, "toy", status=2).stderr
    assert "takes a study's name" in bench.run("best", "config.pb", status=2).stderr


def test_only_judging_goes_without_parameters(bench):
    project(bench)
    assert "parameters" in bench.run("search", "config.pb", status=2).stderr
    assert "parameters" in bench.run("judge", "config.pb", "--tune", 3, status=2).stderr


def test_a_frozen_glob_must_match(bench):
    bench.write("config.pb", STUDY + 'frozen: "tests/"')
    assert "config.pb:4: frozen[0]" in bench.run("judge", "config.pb", status=2).stderr


def test_tuning_saves_a_rewrite_from_stale_values_and_later_rounds_inherit_them(bench):
    project(bench, bowl(2, 100), TUNED)
    judge(bench, bowl(6, 50), "slower")
    tuned = judge(bench, None, "keep", "--tune", 8)
    assert (tuned["speedup"], tuned["cases"][0]["config"]) == (2, {"tile": 6})
    judge(bench, None, "same")
    assert judge(bench, bowl(6, 40), "keep")["cases"][0]["config"] == {"tile": 6}
    judge(bench, bowl(4, 45), "slower", "--tune", 8)
    assert (bench.best()["config"], bench.best()["time_us"]) == ({"tile": 6}, 40)
    bench.run("rollback", "config.pb")
    bench.run("apply", "config.pb", "--in-place")
    applied = kernel_of(bench)
    assert "TILE=6" in applied
    assert judge(bench, applied.replace("40", "20"), "keep")["cases"][0]["config"] == {"tile": 6}


def test_a_rewrite_that_breaks_the_edits_is_judged_but_not_tuned(bench):
    project(bench, bowl(2, 100), TUNED)
    bench.write("kernel.sh", "us=50")
    assert "matches nothing" in bench.run("judge", "config.pb", "--tune", 4, status=2).stderr
    judge(bench, None, "keep")
    judge(bench, "TILE=2 us=1 wrong=1", "wrong", "--tune", 4)


def test_a_search_of_rejected_source_never_answers(bench):
    project(bench, bowl(3, 100), TUNED)
    bench.search()
    judge(bench, None, "same")
    assert bench.best()["config"] == {"tile": 3}
    bench.write("kernel.sh", bowl(7, 200))
    bench.search()
    judge(bench, None, "slower")
    assert (bench.best()["config"], bench.best()["stale"]) == ({"tile": 3}, False)
    assert "`tuner rollback`" in bench.run("publish", "config.pb", status=1).stderr


def test_rollback_restores_every_kind_of_file_and_loses_nothing(bench):
    bench.write("lib/tool", "old").chmod(0o755)
    (bench.source / "link").symlink_to("lib/tool")
    project(bench)
    judge(bench, "us=200", "slower")
    shutil.rmtree(bench.source / "lib")
    (bench.source / "link").unlink()
    edits = {"kernel.sh": b"us=7\r\n", "lib": b"\xff", "new/a b.h": b"", "config.pb": b"broken {"}
    for name, content in edits.items():
        bench.write(name, content)
    bench.write("run.log", "no source")

    said = bench.run("rollback", "config.pb").stdout
    assert kernel_of(bench) == "us=100" and (bench.source / "link").read_text() == "old"
    assert (bench.source / "lib/tool").stat().st_mode & 0o100
    assert not (bench.source / "new").exists() and (bench.source / "run.log").exists()
    assert bench.json("rollback", "config.pb")["changes"] == []
    judge(bench, None, "same")

    bench.run(*said.partition("back: tuner ")[2].split())
    assert {name: (bench.source / name).read_bytes() for name in edits} == edits
    assert bench.json("rollback", "config.pb", "--to", 1)["replaced"] == "unjudged-1"
    assert kernel_of(bench) == "us=200"
    assert "no round '9'" in bench.run("rollback", "config.pb", "--to", 9, status=2).stderr
    assert len(rounds(bench)) == 3


def test_rounds_outlast_the_deletion_of_another_study(bench):
    project(bench)
    bench.write("other.pb", STUDY.replace("toy", "other"))
    bench.run("judge", "other.pb")
    bench.run("delete", "other")
    bench.write("kernel.sh", "us=1")
    bench.run("rollback", "config.pb")
    assert kernel_of(bench) == "us=100"


def test_a_kill_during_judge_loses_neither_version(bench):
    project(bench)
    hanging = 'us=50; echo >> "$NOTES/started"; sleep 600'
    bench.write("kernel.sh", hanging)
    process = bench.start("judge", "config.pb")
    wait_until(lambda: bench.noted("started"))
    process.kill()
    process.wait()
    assert len(rounds(bench)) == 1 and bench.best()["time_us"] == 100
    replaced = bench.json("rollback", "config.pb")["replaced"]
    judge(bench, None, "same")
    bench.run("rollback", "config.pb", "--to", replaced)
    assert kernel_of(bench) == hanging


def test_a_kill_during_rollback_loses_neither_version(bench):
    names = [f"part{number:03}" for number in range(200)]

    def contents():
        return {(bench.source / name).read_text() for name in names}

    for name in names:
        bench.write(name, "old")
    project(bench)
    for name in names:
        bench.write(name, "new")
    process = bench.start("rollback", "config.pb")
    while (bench.source / names[0]).read_text() == "new" and process.poll() is None:
        pass
    process.kill()
    process.wait()
    bench.run("rollback", "config.pb")
    assert contents() == {"old"}
    bench.run("rollback", "config.pb", "--to", "unjudged-1")
    assert contents() == {"new"}


def test_colleagues_share_a_server_and_a_runner_but_no_rounds(bench):
    server, runner = bench.start_server(), bench.start_runner()
    bench.environment.update(TUNER_DB=server.address, TUNER_DB_TOKEN_FILE=server.flags[-1])
    project(bench)
    shutil.copytree(bench.source, theirs := bench.folder / "theirs")
    (theirs / "config.pb.tuner-rounds").unlink()
    (theirs / "kernel.sh").write_text('us=10; echo >> "$NOTES/theirs"')
    assert bench.json("judge", theirs)["verdict"] == "original"
    runs = len(bench.noted("theirs"))
    assert judge(bench, "us=50", "keep", *runner.flags)["speedup"] == 2
    assert len(bench.noted("theirs")) == runs and len(rounds(bench)) == 2
    assert runner.address in {trial["runner"] for trial in bench.trials()}


def test_a_round_outlives_its_runner(bench):
    first = bench.start_runner()
    project(bench)
    bench.write("kernel.sh", 'us=50; echo >> "$NOTES/runs"; test -e "$NOTES/go" || sleep 600')
    process = bench.start("judge", "config.pb", *first.flags)
    wait_until(lambda: bench.noted("runs"))
    first.kill()
    first.wait()
    (bench.notes / "go").touch()
    bench.start_runner(address=first.address)
    assert process.wait(120) == 0, process.log.read_text()


def test_the_list_of_rounds_as_people_save_it_and_in_another_database(bench):
    project(bench)
    listed = bench.source / "config.pb.tuner-rounds"
    listed.write_bytes(
        b"\xef\xbb\xbf" + listed.read_bytes().upper().replace(b"\n", b"\r\n\r\n")[:-4]
    )
    judge(bench, "us=50", "keep")
    assert len(rounds(bench)) == 2
    other = ("--db", bench.folder / "other.db")
    assert "tuner-rounds:3" in bench.run("judge", "config.pb", *other, status=2).stderr
    judge(bench, None, "original", "--restart", *other)
    judge(bench, "us=25", "keep", *other)


def test_each_source_has_its_own_workers_and_meets_a_fresh_one(bench):
    bench.worker_study()
    judge(bench, None, "original")
    bench.write("hook.py", "time_us = 5; note('rewrite', os.getpid())")
    (bench.notes / "requests").unlink()
    judge(bench, None, "keep")
    own = set(bench.noted("rewrite"))
    assert len(own) == 2
    assert sum(line.split()[0] in own for line in bench.noted("requests")) == len(
        bench.noted("rewrite")
    )
