"""The report of a real search of the CPU matmul, in a real browser."""

import json
import shutil
import subprocess

from selenium.webdriver.common.by import By
from web import requests
from workbench import BUILD, ROOT, wait_until

SHOWN = """return Array.from(document.querySelectorAll(".interactive tbody tr"),
                            (row) => Array.from(row.cells, (cell) => cell.textContent))"""
TIME, PURPOSE = 2, 4


def test_the_page_works_offline_and_reads_without_scripts(bench, browser):
    shutil.copytree(ROOT / "configs/cpu-matmul", bench.source, dirs_exist_ok=True)
    study = bench.source / "config.pb"
    study.write_text(study.read_text().replace("m=1024 n=1024 k=1024", "m=96 n=96 k=96"))
    bench.search("--trials", 8, strategy="bayesian")
    trials = [
        json.loads(line) for line in bench.run("trials", "matmul", "--json").stdout.splitlines()
    ]
    browser.get("about:blank")

    for language, heading in (("en", "Conclusion"), ("zh", "结论")):
        page = bench.folder / f"{language}.html"
        bench.run("report", "matmul", "--output", page, "--lang", language)
        requests(browser)
        browser.get(page.as_uri())
        assert browser.find_element(By.TAG_NAME, "h2").text == heading

        header = browser.find_elements(By.CSS_SELECTOR, ".interactive th")[TIME]
        times = [row[TIME] for row in browser.execute_script(SHOWN)]
        ascending = sorted(float(time.lstrip("> ")) for time in times)
        assert len(times) == len(trials)
        for expected in (ascending, ascending[::-1]):
            header.click()
            rows = browser.execute_script(SHOWN)
            assert [float(row[TIME].lstrip("> ")) for row in rows] == expected
        browser.find_element(By.TAG_NAME, "input").send_keys("search tile_m=64")
        wanted = [t for t in trials if t["purpose"] == "search" and t["config"]["tile_m"] == 64]
        assert [row[PURPOSE] for row in browser.execute_script(SHOWN)] == ["search"] * len(wanted)

        assert browser.get_log("browser") == []
        assert requests(browser) == [page.as_uri()]

    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    browser.refresh()
    assert browser.find_elements(By.TAG_NAME, "input") == []
    assert len(browser.find_elements(By.CSS_SELECTOR, ".interactive tbody tr")) == len(trials)
    charts = browser.find_elements(By.TAG_NAME, "svg")
    assert len(charts) >= 5 and all(chart.size["height"] > 20 for chart in charts)


def test_a_long_table_sorts_all_its_rows_and_shows_more_on_scrolling(bench, browser):
    subprocess.run(
        [BUILD / "tests/bin/fill_database", bench.source / "tuner.db", "1", "1200"], check=True
    )
    bench.run("report", "toy", "--output", "long.html")
    browser.get((bench.source / "long.html").as_uri())
    browser.find_elements(By.CSS_SELECTOR, ".interactive th")[TIME].click()

    def scrolled_to_the_end():
        browser.execute_script('document.querySelector(".interactive").scrollBy(0, 1e6)')
        return len(browser.execute_script(SHOWN)) == 1200

    wait_until(scrolled_to_the_end)
    times = [float(row[TIME]) for row in browser.execute_script(SHOWN)]
    assert times == sorted(times)
