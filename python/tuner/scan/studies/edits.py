"""Turns changes at places in the text into a study's edits, which find theirs by pattern."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from tuner.scan.reading.files import File, Node

# RE2 repeats nothing more often.
MAX_REPEAT = 1000


@dataclass(frozen=True)
class Change:
    """Puts `text`, in the syntax of a replacement, in place of the characters start to end."""

    # What the change is part of, such as a call. It starts before the change.
    site: Node
    start: int
    end: int
    text: str
    # Why the change serves tuning alone, if it does.
    tuning_only: str = ""
    # An expression; the change is made only where it holds.
    when: str = ""


def replace(node: Node, text: str, *, tuning_only: str = "", when: str = "") -> Change:
    return Change(_site_of(node), node.start, node.end, text, tuning_only, when)


def append(statement: Node, text: str, *, when: str = "") -> Change:
    """Puts another statement after a simple one, on its line."""
    return Change(statement, statement.end, statement.end, f"; {text}", when=when)


def add_entries(holder: Node, entries: dict[str, str]) -> Change:
    """Adds to a dict display, to a call's keywords, or to a decorator that has no brackets."""
    tree = holder.tree
    is_display = isinstance(tree, ast.Dict)
    form = '"{}": {}' if is_display else "{}={}"
    text = ", ".join(form.format(*entry) for entry in entries.items())
    if not isinstance(tree, (ast.Dict, ast.Call)):
        return Change(holder, holder.end, holder.end, f"({text})")
    if named := holder.children("keywords"):
        return Change(holder, named[-1].end, named[-1].end, f", {text}")
    if isinstance(tree, ast.Dict):
        place = holder.start + 1
        return Change(_site_of(holder), place, place, f"{text}, " if tree.keys else text)
    if not tree.args:
        return Change(holder, holder.end - 1, holder.end - 1, text)
    # A node leaves out the brackets round it.
    place = holder.children("args")[-1].end
    if closing := re.match(r"(\s*\))+", holder.file.text[place : holder.end - 1]):
        place += closing.end()
    return Change(holder, place, place, f", {text}")


def _site_of(node: Node) -> Node:
    for outer in node.ancestors():
        is_site = isinstance(outer.tree, (ast.Call, ast.keyword, ast.stmt))
        if is_site and outer.start < node.start:
            return outer
    return node


def to_edits(changes: list[Change]) -> list[dict[str, object]]:
    """Each file is edited from its end, so that the text before a site is always the original."""
    edits = []
    for file in dict.fromkeys(change.site.file for change in changes):
        own = [change for change in dict.fromkeys(changes) if change.site.file is file]
        groups: list[list[Change]] = []
        for change in sorted(own, key=lambda change: (change.start, change.end)):
            last = groups[-1][-1] if groups else None
            if last and change.start < last.end:
                continue
            alike = last and (change.tuning_only, change.when) == (last.tuning_only, last.when)
            if last and alike and change.site.start < last.end:
                groups[-1].append(change)
            else:
                groups.append([change])
        added = "\n".join(change.text for change in own)
        edits += [_edit(file, group, added) for group in reversed(groups)]
    return edits


def _edit(file: File, group: list[Change], added: str) -> dict[str, object]:
    first = group[0]
    pattern = f"({_locate(file, first, added)})"
    replacement = r"\1"
    captures = 1
    position = first.start
    for change in group:
        kept = file.text[position : change.start]
        if kept.isascii() or captures == 9:
            pattern += _literal(file, kept)
            replacement += kept.replace("$", "$$").replace("\\", "\\\\")
        else:
            # A study is UTF-8, and the file need not be.
            captures += 1
            pattern += f"({_literal(file, kept)})"
            replacement += f"\\{captures}"
        pattern += _literal(file, file.text[change.start : change.end])
        replacement += change.text
        position = change.end
    if re.match(r"\w", file.text[position - 1], re.ASCII):
        pattern += r"\b"
    return {
        "file": file.path,
        "line": first.site.line,
        "pattern": pattern,
        "replacement": replacement,
        "tuning_only": first.tuning_only,
        "when": first.when,
    }


def _locate(file: File, change: Change, added: str) -> str:
    """A pattern that matches once, and ends where the change starts."""
    head = file.text[change.site.start : change.start]
    if head and file.text.count(head) == 1 and head not in added:
        return _literal(file, head)
    # The nth such text after the nearest definition.
    anchor, after = r"\A", 0
    for definition in re.finditer(r"\b(def|class) \w+[(:]", file.text[: change.site.start]):
        if file.text.count(definition[0]) == 1:
            anchor, after = _literal(file, definition[0]), definition.end()
    count = file.text.count(head, after, change.start) if head else 0
    if not 0 < count <= MAX_REPEAT:
        return anchor + _literal(file, file.text[after : change.start])
    skip = f"(?s:.*?){_literal(file, head)}"
    return anchor + (skip if count == 1 else f"(?:{skip}){{{count}}}")


def _literal(file: File, text: str) -> str:
    """Patterns match byte by byte."""
    pattern = ""
    for byte in text.encode(file.encoding):
        if byte == ord("\n"):
            pattern += r"\r?\n"
        elif not 32 <= byte < 127:
            pattern += rf"\x{byte:02x}"
        else:
            pattern += "\\" * (chr(byte) in r"\.+*?()|[]{}^$") + chr(byte)
    return pattern
