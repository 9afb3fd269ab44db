"""The server's page in a real browser, while a search runs."""

import os
import signal

from selenium.webdriver.common.by import By
from shapes import cases
from web import requests, start_web_server
from workbench import wait_until

MARKUP = "<b id=injected>粗</b>"
SPACE = (
    'parameters { name: "tile" ints: [16, 32, 64, 128] } parameters { name: "x" ints: [1, 2, 3] }'
)
EDIT = 'edits { file: "kernel.c" pattern: "TILE 16" replacement: "TILE ${tile}" }'
STUDY = cases("m=32", "m=1024") + EDIT + " skip_edit_probe: true"
TIME = f"echo '{MARKUP}'; echo time_us=$(( (m + tile - 1) / tile * (tile + 8) + x ))"
HELD = "while [ $tile = 128 -a ! -e $NOTES/go-$x ]; do sleep 0.05; done; "
# For each view: what it shows in any language, and then in English and in Chinese.
VIEWS = {
    "studies?": (["toy", "r2"], "running", "运行中"),
    "answers?study=toy": (["tile=16 x=1", "r2"], "confirmed", "已确认"),
    "answers?study=toy&release=v1&ask=m%3D900": (["tile=128 x=1"], "inferred", "推断"),
    "charts?study=toy&case=m%3D32": ([], "Revision", "源码版本"),
    "trials?study=toy&purpose=try": ([MARKUP], "Outcome", "结果"),
    "releases?study=toy": ([MARKUP, "tile=128 x=1", "ana@"], "changed", "已改变"),
    "rounds?study=toy": ([MARKUP], "original", "原始"),
    "fleet?": (["ana@", "toy ("], "working", "工作中"),
}


def text_of(browser, selector="main"):
    return (
        browser.execute_script("return document.querySelector(arguments[0])?.innerText", selector)
        or ""
    )


def wait_for(browser, *texts):
    wait_until(lambda: all(text in text_of(browser) for text in texts))
    assert browser.find_elements(By.ID, "injected") == []


def click(browser, text):
    script = """const link = [...document.links].find((one) => one.text == arguments[0]);
                link?.click(); return Boolean(link)"""
    wait_until(lambda: browser.execute_script(script, text))


def fill(bench, database):
    bench.environment["USER"] = "ana"
    bench.write("kernel.c", f"#define TILE 16\n// {MARKUP}\n")
    for measure, name in ((TIME, ["--as", "v1"]), ("echo time_us=$((tile + x))", [])):
        bench.study(STUDY, space=SPACE, baseline="tile=16 x=1", measure=measure)
        bench.search(*database)
        bench.run("publish", "config.pb", "--note", MARKUP, *name, *database)
    bench.run("judge", "config.pb", "--label", MARKUP, *database)
    bench.study(STUDY, space=SPACE, baseline="tile=16 x=1", measure=HELD + TIME)
    bench.run("try", "config.pb", "tile=64", "--case", "m=32", "--label", MARKUP, *database)


def test_every_view_in_both_languages_during_a_search(bench, browser):
    server = start_web_server(bench)
    fill(bench, server.flags)
    search = bench.start(
        "search", "config.pb", "--case", "m=32", "--strategy", "exhaustive", *server.flags
    )
    browser.set_window_size(1280, 860)

    # A link that someone shared leads to its view after the token.
    browser.get(f"{server.url}#/fleet")
    wait_for(browser, "Sign in")
    assert "toy" not in browser.page_source
    browser.find_element(By.ID, "token").send_keys(server.token + "\n")
    wait_for(browser, "9 / 12")

    for place, language in enumerate(("en", "zh")):
        for view, (texts, *words) in VIEWS.items():
            browser.get("about:blank")
            browser.get(f"{server.url}#/{view}&lang={language}")
            wait_for(browser, *texts, words[place])
            if view.startswith("charts"):
                wait_until(lambda: len(browser.find_elements(By.TAG_NAME, "svg")) >= 4)
            if folder := os.environ.get("SCREENSHOTS"):
                browser.save_screenshot(f"{folder}/{language}-{view.replace('?', '-')}.png")
        browser.get(f"{server.url}#/trials?study=toy&purpose=try&lang={language}")
        click(browser, server.web.get("trials", study="toy", purpose="try")[0]["id"][:8])
        wait_for(browser, ("Change to the source", "源码改动")[place], "+#define TILE 64")
        assert MARKUP in text_of(browser, "#log") and MARKUP in text_of(browser, "#diff")

    click(browser, "English")
    click(browser, "Studies")
    wait_for(browser, "Updated")
    browser.find_element(By.ID, "filter").send_keys("gemm")
    wait_for(browser, "No study fits")
    assert "filter=gemm" in browser.current_url

    browser.get(f"{server.url}#/charts?study=toy&case=m%3D32&lang=en")
    wait_for(browser, "9 / 12", "Revision")
    chart = "return document.querySelector('#progress svg').innerHTML"
    before = browser.execute_script(chart)
    (bench.notes / "go-1").touch()
    wait_until(lambda: browser.execute_script(chart) != before)
    bench.run("cancel", "toy", *server.flags)
    assert search.wait() == 130
    wait_until(lambda: "running" not in text_of(browser))

    assert browser.get_log("browser") == []
    elsewhere = [
        url for url in requests(browser) if not url.startswith((server.url, "data:", "about:"))
    ]
    assert elsewhere == []
    server.send_signal(signal.SIGTERM)
    wait_until(lambda: "does not answer" in text_of(browser, "#trouble"))
