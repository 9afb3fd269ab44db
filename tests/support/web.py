"""A server with an HTTP port, a plain client for it, and a browser."""

import http.client
import json
import re
import ssl
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from workbench import wait_until


def url_of(daemon):
    def announced():
        found = re.search(r"listening on (http\S+)\n", daemon.output.read_text())
        assert found or daemon.poll() is None, daemon.log.read_text()
        return found

    return wait_until(announced)[1]


def start_web_server(bench, *arguments):
    """Gives the daemon with its `url`, a reader's `token`, and a `web` client that has it."""
    server = bench.start_server("--http", "127.0.0.1:0", *arguments)
    server.url = url_of(server)
    server.token = Path(bench.keys()["read_only_token"]).read_text().strip()
    server.web = Client(server.url, server.token, bench.keys()["certificate"])
    return server


class Client:
    def __init__(self, url, token=None, certificate=None):
        self.place = urlsplit(url)
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.certificate = certificate

    def connect(self):
        if self.place.scheme == "http":
            return http.client.HTTPConnection(self.place.netloc, timeout=60)
        trust = ssl.create_default_context(cafile=self.certificate)
        return http.client.HTTPSConnection(self.place.netloc, timeout=60, context=trust)

    def ask(self, target, method="GET"):
        """The status and the text."""
        connection = self.connect()
        try:
            connection.request(method, target, headers=self.headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def get(self, path, **values):
        status, text = self.ask(f"/api/{path}?{urlencode(values)}")
        assert status == 200, text
        return json.loads(text)


def open_browser():
    # Here, so that the other benchmarks run without Selenium.
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    # Root, as in a container, gets no sandbox. No name resolves, so nothing leaves this host.
    names = "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for flag in ("headless", "no-sandbox", "no-proxy-server", "disable-gpu", names):
        options.add_argument(f"--{flag}")
    options.add_argument("--disable-dev-shm-usage")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


def requests(browser):
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
    return [event["params"]["request"]["url"] for event in sent]
