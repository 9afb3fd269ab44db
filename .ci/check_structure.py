"""Fails an include that docs/architecture.md forbids, and a type that two headers define."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# What is limited, by the start of an include's path. The first that matches names it.
LIMITED = {
    r"tuner/v1/.*\.grpc\.pb\.h|grpc(pp)?/": "gRPC",
    r"tuner/v1/": "proto",
    r"common/(values|status|records/(outcome|standing))": "common's values",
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
    "runners": COMMON | {"runners", "Asio"},
    "store": COMMON | {"store", "RocksDB"},
    "tuner": set(LIMITED.values()) - {"tests"},
}


def forbidden_includes(folder: str, path: Path) -> Iterator[str]:
    for included in re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.MULTILINE):
        used = next((name for start, name in LIMITED.items() if re.match(start, included)), None)
        if used and used not in ALLOWED[folder]:
            yield f"{path.relative_to(ROOT)}: {folder}/ may not use {used}: {included}"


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
    problems: list[str] = []
    headers: list[Path] = []
    for folder in ALLOWED:
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix in (".c", ".cc", ".h"):
                problems += forbidden_includes(folder, path)
            if path.suffix == ".h":
                headers.append(path)
    problems += types_defined_twice(headers)
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
