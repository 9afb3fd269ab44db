"""Fails an include that docs/architecture.md forbids, a cycle, and a type defined twice."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# What is limited, by the start of an include's path. The first that matches names it.
LIMITED = {
    r"tuner/v1/.*\.grpc\.pb\.h|grpc(pp)?/": "gRPC",
    r"tuner/v1/": "proto",
    r"common/(values|status|text|records/(outcome|standing))": "common's values",
    r"common/": "common",
    r"search/": "search",
    r"runners/": "runners",
    r"store/": "store",
    r"tuner/": "tuner",
    r"tests/": "tests",
    r"ceres/": "Ceres",
    r"Eigen/": "Eigen",
    r"boost/asio": "Asio",
    r"rocksdb/": "RocksDB",
}
COMMON = {"proto", "common's values", "common", "gRPC"}
ALLOWED = {
    "common": COMMON,
    "search": {"search", "proto", "common's values", "Ceres", "Eigen"},
    "runners": COMMON | {"runners"},
    "store": COMMON | {"store", "RocksDB"},
    "tuner": set(LIMITED.values()) - {"tests", "Ceres", "Eigen", "RocksDB"},
}

# The parts of tuner/, from the bottom floor up. A part may use every part of a lower floor.
FLOORS = [
    {"source", "scan", "study", "fleet"},
    {"scheduler", "catalogue", "formats", "init", "advice", "report", "rounds"},
    {"workflows", "serve"},
    {"cli"},
]
FLOOR_OF = {part: level for level, parts in enumerate(FLOORS) for part in parts}
# What a part may use of its own floor.
NEIGHBOURS = {
    "scan": {"source"},
    "study": {"source"},
    "fleet": {"source", "study"},
    "formats": {"catalogue"},
    "report": {"catalogue", "advice"},
    "rounds": {"scheduler"},
    "serve": {"workflows"},
}
# Who may use these, among the parts of tuner/. All others reach a runner or a database by gRPC.
ONLY_FOR: dict[str, set[str]] = {
    "runners/daemon/": {"fleet"},
    "runners/(trial|worker|workspace)/": set(),
    "store/database/": set(),
    "store/": set(FLOOR_OF) - {"source", "scan"},
}


def includes_of(path: Path) -> list[str]:
    return re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.MULTILINE)


def part_may_use(part: str, included: str) -> bool:
    if any(re.match(start, included) and part not in users for start, users in ONLY_FOR.items()):
        return False
    other = included.split("/")[1] if included.startswith("tuner/") else part
    if other in (part, "v1", *NEIGHBOURS.get(part, ())):
        return True
    return other in FLOOR_OF and FLOOR_OF[other] < FLOOR_OF[part]


def forbidden_includes(path: Path) -> Iterator[str]:
    name = path.relative_to(ROOT)
    folder, part = name.parts[:2]
    if folder == "tuner" and part not in FLOOR_OF:
        yield f"{name}: tuner/{part} is on no floor"
        return
    for included in includes_of(path):
        used = next((kind for start, kind in LIMITED.items() if re.match(start, included)), None)
        if used and used not in ALLOWED[folder]:
            yield f"{name}: {folder}/ may not use {used}: {included}"
        elif folder == "tuner" and not part_may_use(part, included):
            yield f"{name}: tuner/{part}/ may not use {included}"


def cycles(paths: list[Path]) -> Iterator[str]:
    uses: dict[Path, set[Path]] = {}
    for path in paths:
        folders = {(ROOT / included).parent for included in includes_of(path)}
        uses.setdefault(path.parent, set()).update(folders - {path.parent})
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        names = (str(folder.relative_to(ROOT)) for folder in reversed(error.args[1]))
        yield "these folders include each other: " + " -> ".join(names)


def types_defined_twice(headers: list[Path]) -> Iterator[str]:
    """The linker would quietly give both the same destructor."""
    homes: dict[str, Path] = {}
    for path in headers:
        text = path.read_text()
        namespace = "".join(re.findall(r"^namespace (tuner\S*) \{", text, re.MULTILINE)[-1:])
        for name in re.findall(r"^(?:class|struct) (\w+) (?:final )?[:{]", text, re.MULTILINE):
            if (first := homes.setdefault(f"{namespace}::{name}", path)) != path:
                yield f"{path.relative_to(ROOT)}: {name} is also in {first.relative_to(ROOT)}"


def main() -> int:
    paths = [path for folder in ALLOWED for path in sorted((ROOT / folder).rglob("*.[ch]*"))]
    paths = [path for path in paths if path.suffix in (".c", ".cc", ".h")]
    problems = [problem for path in paths for problem in forbidden_includes(path)]
    problems += cycles(paths)
    problems += types_defined_twice([path for path in paths if path.suffix == ".h"])
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
