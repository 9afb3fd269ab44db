"""`tuner serve --http`, as a script meets it."""

import json
import signal
from pathlib import Path

from shapes import cases, tune
from web import Client, start_web_server, url_of
from workbench import wait_until

CASES = cases("m=32", "m=200", "m=1024")
PATHS = ["best", "answers", "studies", "cases", "trials", "trial", "releases", "releases/diff"]
PATHS += ["rounds", "charts", "status"]


def lines(bench, *command):
    return [json.loads(line) for line in bench.run(*command, "--json").stdout.splitlines()]


def test_http_gives_what_the_commands_print_and_follows_each_change(bench):
    server = start_web_server(bench)
    web, database = server.web, server.flags
    assert web.get("studies") == []
    tune(bench, CASES, *database)
    for m in (1024, 700, 40, 700):
        assert web.get("best", study="toy", m=m, top=2) == bench.best(
            f"m={m}", "--top", 2, *database
        )
    assert web.ask("/api/best?study=toy&case=m=32") == web.ask("/api/best?m=32&study=toy")

    bench.run("publish", "config.pb", "--as", 'v"1', *database)
    published = [web.get("best", study="toy", m=m) for m in (1024, 700)]
    assert [answer["release"] for answer in published] == ['v"1'] * 2
    tune(bench, CASES, *database, measure="echo time_us=$tile")
    assert [web.get("best", study="toy", m=m) for m in (1024, 700)] == published
    assert web.get("best", study="toy", m=1024, latest=1)["config"] == {"tile": 16}
    bench.run("publish", "config.pb", *database)
    assert web.get("best", study="toy", m=1024)["release"] == "r2"
    assert web.get("best", study="toy", m=1024, release='v"1') == published[0]
    bench.run("releases", "toy", "--make-current", 'v"1', *database)
    assert web.get("best", study="toy", m=700) == published[1]

    assert web.get("studies") == lines(bench, "studies", *database)
    assert web.get("releases", study="toy") == lines(bench, "releases", "toy", *database)
    difference = bench.json("releases", "toy", "--diff", 'v"1', "r2", *database)
    assert web.get("releases/diff", study="toy", before='v"1', after="r2") == difference
    assert web.get("status") == bench.json("status", *database)
    trials = bench.trials(*database)
    assert web.get("trials", study="toy", limit=10000) == trials
    assert web.get("trials", study="toy", limit=3, after=trials[4]["id"]) == trials[5:8]
    assert web.get("trials", study="toy", newest=1, after=trials[4]["id"]) == trials[3::-1]
    confirming = [one for one in trials[:-3] if one["purpose"] == "confirm"][::-1]
    older = {"newest": 1, "limit": 40, "after": trials[-3]["id"]}
    assert web.get("trials", study="toy", purpose="confirm", **older) == confirming[:40]
    fastest = bench.trials("tile=64", "--case", "m=32", "--fastest", 2, *database)
    assert web.get("trials", study="toy", tile=64, case="m=32", fastest=2) == fastest
    assert "time_us=" in web.get("trial", study="toy", id=trials[0]["id"][:8])["log"]
    metrics = web.ask("/metrics")[1].splitlines()
    assert f'tuner_study_trials{{study="toy"}} {len(trials)}' in metrics
    assert r'tuner_study_release_info{study="toy",release="v\"1"} 1' in metrics
    assert 'tuner_searches{state="running"} 0' in metrics

    bench.run("delete", "toy", *database)
    assert web.ask("/api/best?study=toy&m=700")[0] == 404
    server.send_signal(signal.SIGTERM)
    assert server.wait() == 0


def test_a_bad_request_gets_its_cause_and_a_stranger_gets_nothing(bench):
    server = start_web_server(bench)
    tune(bench, CASES, *server.flags)
    for target, status, cause in [
        ("/api/best?study=tyo&m=32", 404, "'toy'"),
        ("/api/trials?study=tyo", 404, "no study"),
        ("/api/best?m=32", 400, "'study' is required"),
        ("/api/best?study=toy&study=toy", 400, "more than once"),
        ("/api/best?study=toy&n=32", 400, "no case has a value 'n'"),
        ("/api/best?study=toy&m=", 400, "no value"),
        ("/api/best?study=toy&m=33&exact", 404, "not tuned"),
        ("/api/best?study=toy&m=32&exact=perhaps", 400, "neither true nor false"),
        ("/api/best?study=toy&m=32&top=101", 400, "1 to 100"),
        ("/api/best?study=toy&m=32&release=v9", 400, "no release 'v9'"),
        ("/api/best?study=toy&m=3%2", 400, "hex digits"),
        ("/api/best?study=%ff", 400, "UTF-8"),
        ("/api/trials?study=toy&limit=10001", 400, "1 to 10000"),
        ("/api/trials?study=toy&outcome=fine", 400, "fine"),
        ("/api/trial?study=toy&id=zz", 404, "no trial"),
        ("/api/studies?sort=name", 400, "unknown parameter 'sort'"),
        ("/api/bets", 404, "/api/best"),
        ("/api/best?study=" + "x" * 9000, 414, "8192"),
    ]:
        got, text = server.web.ask(target)
        assert got == status and cause in json.loads(text)["error"], (target[:50], got, text)

    writer = Client(server.url, Path(bench.keys()["database_token"]).read_text().strip())
    assert writer.get("studies")[0]["name"] == "toy"
    assert {writer.ask("/api/releases", method)[0] for method in ("POST", "DELETE")} == {405}
    for stranger in (Client(server.url), Client(server.url, "guess")):
        for target in ["/metrics", *(f"/api/{path}?study=toy" for path in PATHS)]:
            status, text = stranger.ask(target)
            assert status == 401 and "toy" not in text


def test_http_has_the_tls_rules_of_grpc(bench):
    keys = bench.keys()
    tls = ["--tls-cert", keys["certificate"], "--tls-key", keys["private_key"]]
    server = start_web_server(bench, *tls)
    assert server.url.startswith("https://") and server.web.get("studies") == []
    folder = ["serve", "--db", bench.folder / "served"]
    token = ["--token-file", keys["database_token"]]
    for flags, cause in [
        (["--http", "0.0.0.0:0", *token], "--tls-cert"),
        (["--http", "0.0.0.0:0", *tls], "--token-file"),
        (["--http", server.web.place.netloc, *token], "in use"),
        (["--http", "127.0.0.1:0", *token, *tls[:3], keys["certificate"]], "PEM"),
        (token, "--listen, --http"),
    ]:
        assert cause in bench.run(*folder, *flags, status=2).stderr


def test_one_command_serves_a_folder_that_searches_go_on_writing_to(bench):
    tune(bench, cases("m=32"))
    url, _, token = url_of(bench.start("serve", "--http", "127.0.0.1:0")).partition("#token=")
    assert Client(url).ask("/api/studies")[0] == 401
    web = Client(url, token)
    assert web.get("best", study="toy", m=1024)["match"] == "inferred"
    tune(bench, CASES)
    wait_until(lambda: web.get("best", study="toy", m=1024) == bench.best("m=1024"))
