"""What a rule's check gives: a site for each place where it holds, or might. None means clear."""

from __future__ import annotations

import ast
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

from tuner.scan.reading.files import LIBRARIES, File, Node
from tuner.scan.reading.names import Names

Limits = dict[str, float]


@dataclass(frozen=True)
class Site:
    node: Node
    # False where only a reader can tell.
    sure: bool = True
    # The constant that a study would tune.
    parameter: str = ""


Sites = Iterator[Site]


def doubt(node: Node) -> Site:
    return Site(node, sure=False)


def kernel_code(file: File, functions: list[Node]) -> str:
    """The file's lines that are in these functions, with blanks for comments and strings."""
    lines = file.text.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(file.text).readline):
        if tokenize.tok_name[token.type] in ("COMMENT", "STRING", "FSTRING_MIDDLE"):
            for row in range(token.start[0], token.end[0] + 1):
                line = lines[row - 1]
                start = token.start[1] if row == token.start[0] else 0
                end = token.end[1] if row == token.end[0] else len(line)
                lines[row - 1] = line[:start] + " " * (end - start) + line[end:]
    kept: set[int] = set()
    for function in functions:
        first = min(node.line for node in [function, *function.children("decorator_list")])
        kept.update(range(first, vars(function.tree)["end_lineno"] + 1))
    return "\n".join(line if row in kept else "" for row, line in enumerate(lines, 1))


def unseen_calls(functions: list[Node], names: Names) -> Sites:
    """Calls of the user's own imports that were not given, and might hold anything."""
    for call in (call for function in functions for call in function.walk(ast.Call)):
        imported = call.text.partition("(")[0].partition(".")[0] in call.file.imports
        is_library = call.name.partition(".")[0] in LIBRARIES
        if imported and not is_library and not names.functions(call.last_name):
            yield doubt(call)


def decorated(file: File, *full_names: str) -> list[Node]:
    return [
        function
        for function in file.root.walk(ast.FunctionDef)
        if any(one.name in full_names for one in function.children("decorator_list"))
    ]
