"""How quick `tuner serve --http` is on a large database, while a search writes to it."""

import itertools
import random
import re
import shutil
import subprocess
import time
from pathlib import Path

from web import open_browser, start_web_server
from workbench import BUILD, wait_until

SECONDS_A_RUN = 5
DRAWN = "return document.querySelector('main').dataset.shows && performance.now()"


def _serve_and_search(bench, *sizes):
    """The search is of the same study, under a revision of its own."""
    shutil.rmtree(bench.folder / "served", ignore_errors=True)
    fill = [BUILD / "tests/bin/fill_database", bench.folder / "served", *sizes]
    subprocess.run(list(map(str, fill)), check=True)
    server = start_web_server(bench)
    bench.study(
        'cases { values: "m=16" }',
        space='parameters { name: "x" range { min: 1 max: 100000 } }',
        measure="sleep 0.05; echo time_us=$x",
    )
    flags = ["--strategy", "random", "--trials", 100000, *server.flags]
    search = bench.start("search", "config.pb", *flags)
    wait_until(lambda: "[2/" in search.log.read_text())
    return server, search


def _rate(server, sizes):
    """Answers a second to one client, on one connection."""
    connection = server.web.connect()
    start = time.perf_counter()
    for count, m in enumerate(sizes, 1):
        target = f"/api/best?study=toy&device=benchmark&m={m}"
        connection.request("GET", target, headers=server.web.headers)
        response = connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        if (taken := time.perf_counter() - start) > SECONDS_A_RUN:
            return count / taken
    return None


def _mib(process):
    return (
        int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) >> 10
    )


def http_answers(bench):
    for cases, trials_per_case, shift in ((3, 8, 0), (18, 20, 15), (10, 100, 0), (100, 1000, 0)):
        server, search = _serve_and_search(bench, cases, trials_per_case, shift)
        chance = random.Random(1)
        tuned = [16 * (1 + index) for index in range(cases)]
        untuned = [1 + 2 * chance.randrange(8 * cases) for _ in range(20)]
        for m in tuned + untuned:
            server.web.get("best", study="toy", device="benchmark", m=m)
        print(f"{cases} cases of {trials_per_case} trials")
        print(f"  tuned: {_rate(server, itertools.cycle(tuned)):.0f} a second")
        print(f"  20 untuned, again and again: {_rate(server, itertools.cycle(untuned)):.0f}")
        new = (chance.randrange(1, 16 * cases) + chance.random() for _ in itertools.count())
        runs = [(_rate(server, new), _mib(server)) for _ in range(6)]
        print("  each one new: " + ", ".join(f"{rate:.0f} at {mib} MiB" for rate, mib in runs))
        assert search.poll() is None
        bench.close()


def page(bench):
    for cases, trials_per_case in ((1, 100_000), (100, 1000)):
        server, _ = _serve_and_search(bench, cases, trials_per_case)
        trial = server.web.get("trials", study="toy", limit=1)[0]["id"]
        views = ["studies?", "fleet?", "answers?device=benchmark", "charts?device=benchmark"]
        views += [
            "trials?",
            "trials?outcome=run_failed",
            f"trial?id={trial}",
            "releases?",
            "rounds?",
        ]
        print(f"{cases} cases of {trials_per_case} trials")
        with open_browser() as browser:
            browser.get(f"{server.url}#token={server.token}")
            for view in views:
                browser.get("about:blank")
                browser.get(f"{server.url}#/{view}&study=toy")
                print(f"  {view}: {wait_until(lambda: browser.execute_script(DRAWN)):.0f} ms")
        bench.close()
