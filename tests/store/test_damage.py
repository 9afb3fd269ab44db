"""A database with a missing, cut or garbled file is refused untouched, and `repair` saves it."""

import shutil

import pytest
from workbench import wait_until

SPACE = 'parameters { name: "x" range { min: 1 max: 99 } }'


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def newest(database, pattern):
    return max(database.glob(pattern))


def cut(file, size):
    file.write_bytes(file.read_bytes()[:size])


def garble(file, offset, fill=b"\xa5" * 16):
    data = file.read_bytes()
    file.write_bytes(data[:offset] + fill + data[offset + len(fill) :])


def kill_a_search_at(bench, x):
    """Leaves the trials before x in the write-ahead log alone."""
    (bench.notes / "stop").write_text(str(x))
    search = bench.start("search", "config.pb", "--strategy", "exhaustive")
    wait_until(lambda: bench.noted(f"reached-{x}"))
    search.kill()
    search.wait()
    (bench.notes / "stop").unlink()


@pytest.fixture(params=["this release", "the first release"])
def database(bench, request):
    """Two searches' tables. The first release differs only in that it wrote no LAST_WRITE."""
    stop = '[ "$(cat $NOTES/stop)" != $x ] || { echo > $NOTES/reached-$x; sleep 600; }'
    bench.study(space=SPACE, measure=f"{stop}; echo time_us=$((100 - x))")
    for trials in (5, 10):
        bench.search("--trials", trials)
    bench.is_old = request.param == "the first release"
    return bench.source / "tuner.db"


def ids(bench, *flags):
    return {trial["id"] for trial in bench.trials(*flags)}


def refused_and_repaired(bench, database, commands=(["trials", "toy"], ["search", "config.pb"])):
    """The ids of the trials that were saved."""
    if bench.is_old:
        (database / "LAST_WRITE").unlink(missing_ok=True)
    before = contents(database)
    for command in commands:
        message = bench.run(*command, status=1).stderr
        assert "is damaged" in message and "tuner repair" in message
    shutil.rmtree(bench.folder / "saved", ignore_errors=True)
    summary = bench.json("repair", "../saved")
    assert contents(database) == before
    saved = ids(bench, "--db", "../saved")
    assert summary["trials_saved"] == len(saved)
    return saved


def each_time_anew(database, damages):
    whole = database.parent.parent / "whole"
    shutil.copytree(database, whole)
    for damage in damages:
        shutil.rmtree(database)
        shutil.copytree(whole, database)
        yield damage


def test_every_command_says_so(bench, database):
    everything, best = ids(bench), bench.best()
    cut(newest(database, "records/MANIFEST-*"), -100)
    commands = [
        *(["best", "toy"], ["studies"], ["export", "toy", "--json"], ["backup", "../copy"]),
        *(["try", "config.pb"], ["space", "config.pb"], ["delete", "toy"]),
        ["merge", database, "--db", "../other"],
        ["import", bench.write("../sheet.csv", "x,time_us\n1,2\n"), "--name", "toy"],
    ]
    assert refused_and_repaired(bench, database, commands) == everything
    assert bench.best("--db", "../saved") == best
    assert bench.search("--trials", 12, "--db", "../saved")["config"] == {"x": 12}


def test_the_small_files_cost_no_trial(bench, database):
    kill_a_search_at(bench, 14)
    everything = ids(bench)
    files = ["TUNER_DATABASE", "records/CURRENT", "records/MANIFEST-*"]
    harms = [lambda f: f.unlink(), lambda f: cut(f, -3), lambda f: garble(f, 8)]
    for name, harm in each_time_anew(database, [(n, h) for n in files for h in harms]):
        file = newest(database, name)
        harm(file)
        if "MANIFEST" in name and harm is harms[1]:
            # Its last record only says that a writer has opened.
            assert ids(bench) == everything
        else:
            assert refused_and_repaired(bench, database) == everything


def test_a_manifest_that_is_cut_further_costs_no_trial(bench, database):
    everything = ids(bench)
    size = newest(database, "records/MANIFEST-*").stat().st_size
    for length in each_time_anew(database, range(size - 100, -1, -97)):
        cut(newest(database, "records/MANIFEST-*"), length)
        assert refused_and_repaired(bench, database) == everything


def test_a_cut_manifest_whose_table_is_missing_too(bench, database):
    everything = ids(bench)
    cut(newest(database, "records/MANIFEST-*"), -100)
    newest(database, "records/*.sst").unlink()
    assert set() < refused_and_repaired(bench, database) < everything


def test_a_missing_table_costs_its_own_trials(bench, database):
    last_search = bench.trials()[-1]["search"]
    earlier = {trial["id"] for trial in bench.trials() if trial["search"] != last_search}
    newest(database, "records/*.sst").unlink()
    assert refused_and_repaired(bench, database) == earlier


def test_a_cut_table_costs_the_trials_after_the_cut(bench):
    bench.is_old = False
    # Random bytes make blocks that are not compressed.
    bench.study(measure="head -c 20000 /dev/urandom > $TUNER_OUTPUT/file; echo time_us=$x")
    bench.search()
    rows = "".join(f"{x},{x + 20}\n" for x in range(2000))
    bench.run("import", bench.write("sheet.csv", "x,time_us\n" + rows), "--name", "toy")
    bench.run("prune", "--older-than", 0, "--keep-profiles")
    database, everything = bench.source / "tuner.db", bench.trials()
    [table] = database.glob("records/*.sst")
    cut(table, -3000)
    refused_and_repaired(bench, database)
    assert bench.trials("--db", "../saved") == everything
    cut(table, table.stat().st_size * 9 // 10)
    assert 500 < len(refused_and_repaired(bench, database)) < 2000


def test_garbled_blocks_of_a_table_cost_their_own_trials(bench):
    bench.is_old = False
    rows = "".join(f"{x},{x * 7919 % 1009 + 1}\n" for x in range(2000))
    bench.run("import", bench.write("sheet.csv", "x,time_us\n" + rows), "--name", "toy")
    database = bench.source / "tuner.db"
    bench.run("backup", "../backup")
    table = newest(database, "records/*.sst")
    for share in (0, 0.3, 0.85, 0.9):
        garble(table, int(table.stat().st_size * share))
    saved = refused_and_repaired(bench, database, [["studies"], ["backup", "../backup"]])
    assert 1900 < len(saved) < 2000
    summary = bench.json("repair", "../backup")
    assert (summary["trials_lost"], summary["damaged_files"]) == (2000 - len(saved), [table.name])
    assert len(ids(bench, "--db", "../backup")) == 2000


def test_a_log_that_is_garbled_in_its_middle_or_missing(bench, database):
    in_tables = ids(bench)
    kill_a_search_at(bench, 20)
    everything = ids(bench)
    middle = newest(database, "records/*.log").stat().st_size // 2
    # At 4 is the length of the first write.
    for offset, fill in each_time_anew(database, [(middle, b"\0" * 16), (4, b"\xf0\x7f")]):
        garble(newest(database, "records/*.log"), offset, fill)
        assert len(everything - refused_and_repaired(bench, database)) <= 2
    newest(database, "records/*.log").unlink()
    assert refused_and_repaired(bench, database) == in_tables


def test_a_cut_log_is_told_from_a_write_that_a_kill_cut_off(bench, database):
    kill_a_search_at(bench, 20)
    everything = ids(bench)
    log = newest(database, "records/*.log")
    whole = log.read_bytes()
    if bench.is_old:
        (database / "LAST_WRITE").unlink()
    else:
        cut(log, -5)
        assert len(everything - refused_and_repaired(bench, database)) == 1
    log.write_bytes(whole + whole[:20])
    assert ids(bench) == everything
    assert bench.search("--trials", 22)["config"] == {"x": 22}


def test_repair_refuses_what_it_cannot_do(bench):
    bench.study()
    assert "there is no database" in bench.run("repair", "../saved", status=1).stderr
    bench.search()
    assert "name a new folder" in bench.run("repair", "tuner.db", status=2).stderr
    assert "not a tuner database" in bench.run("repair", "../saved", "--db", ".", status=2).stderr
    assert "not a tuner database" in bench.run("repair", ".", status=2).stderr
    assert not (bench.folder / "saved").exists()
