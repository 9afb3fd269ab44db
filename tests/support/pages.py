"""Reads a report as a browser shows it. Markdown goes through GitHub's own converter first."""

import subprocess
from html.parser import HTMLParser

BLOCKS = {"h1", "h2", "h3", "p", "li", "pre", "figcaption", "th", "td"}


class Page(HTMLParser):
    def __init__(self, path=None, markdown=None):
        super().__init__()
        self.source = markdown or path.read_text()
        self.tags = []
        self.links = []
        self.blocks = []
        self.grids = []
        self.open_text = None
        html = self.source
        if markdown or path.suffix == ".md":
            command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough"]
            html = subprocess.check_output(command, input=self.source, text=True)
        self.feed(html)
        self.text = "\n".join(text for _, text in self.blocks)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        if tag == "table":
            self.grids.append([])
        if tag == "tr":
            self.grids[-1].append([])
        if tag in BLOCKS:
            self.open_text = ""

    def handle_data(self, data):
        if self.open_text is not None:
            self.open_text += data

    def handle_endtag(self, tag):
        if tag in BLOCKS and self.open_text is not None:
            self.blocks.append((tag, self.open_text))
            if tag in ("th", "td"):
                self.grids[-1][-1].append(self.open_text)
            self.open_text = None

    def all(self, tag):
        return [text for name, text in self.blocks if name == tag]

    def tables(self, column):
        """The rows of each table that has this column, as dictionaries."""
        grids = (grid for grid in self.grids if column in grid[0])
        return [[dict(zip(header, row)) for row in rows] for header, *rows in grids]

    def rows(self, *columns):
        """These columns of the first table that has the first of them."""
        return [tuple(row[name] for name in columns) for row in self.tables(columns[0])[0]]


def report(bench, *arguments, name="toy", extension="md"):
    path = bench.folder / f"report.{extension}"
    bench.run("report", name, "--output", path, *arguments)
    return Page(path)
