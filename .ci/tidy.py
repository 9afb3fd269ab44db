"""Runs clang-tidy on all C++, skipping a file that passed before with the same text and headers."""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
TIDY = "clang-tidy-19"
SOURCE_SUFFIXES = (".c", ".cc", ".cpp")
# For the kernels in configs/ and docs/, which their studies compile and CMake does not.
KERNEL_FLAGS = ["-march=native", "-Wall", "-Wextra", "-DCATLASS_ARCH=2201"]
# Those for an NPU get the headers of the stand-ins for CANN and Catlass.
for folder in ("cann/include", "catlass/include", "catlass/examples/common"):
    KERNEL_FLAGS += ["-isystem", str(ROOT / "tests/stand_ins" / folder)]


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    # A generated unit names its files by their full paths.
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


@functools.cache
def in_build(name: str) -> Path:
    return (BUILD / name).resolve()


def headers_by_source() -> dict[Path, list[Path]]:
    """What each compiled file read, itself first, as the last build recorded it."""
    found = {}
    for block in output_of("ninja", "-C", str(BUILD), "-t", "deps").split("\n\n"):
        paths = [in_build(line.strip()) for line in block.splitlines()[1:]]
        if paths:
            found[paths[0]] = paths
    return found


def compiled_with(unit: Path, headers: dict[Path, list[Path]]) -> list[Path]:
    """A unity build compiles a target's files as one generated file, which includes them."""
    return [path for path in headers.get(unit, [unit]) if path.suffix in SOURCE_SUFFIXES]


def check(source: Path, flags: str | None, inputs: list[Path], cache: Path) -> bool:
    facts = [output_of(TIDY, "--version"), digest(ROOT / ".clang-tidy"), digest(source)]
    kernel_flags = ["-std=gnu17" if source.suffix == ".c" else "-std=c++20", *KERNEL_FLAGS]
    facts += [(flags or " ".join(kernel_flags)).replace(str(ROOT), ""), *map(digest, inputs)]
    stamp = cache / hashlib.sha256("\n".join(facts).encode()).hexdigest()
    if stamp.exists():
        return True
    how = ["-p", str(BUILD)] if flags else ["--", *kernel_flags]
    result = subprocess.run([TIDY, "--quiet", str(source), *how], capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", help="only files below these")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/tuner-ci/tidy")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    listed = output_of("git", "ls-files", "-co", "--exclude-standard", "--", *arguments.paths)
    sources = {ROOT / name for name in listed.splitlines() if name.endswith(SOURCE_SUFFIXES)}
    database = json.loads((BUILD / "compile_commands.json").read_text())
    flags = {Path(entry["file"]): entry["command"] for entry in database}
    headers = headers_by_source()
    if unbuilt := [str(unit) for unit in flags if unit not in headers]:
        sys.exit(f"build these first: {' '.join(unbuilt)}")
    units = [unit for unit in flags if sources.intersection(compiled_with(unit, headers))]
    units += sorted(sources.difference(*(compiled_with(unit, headers) for unit in units)))

    def check_one(source: Path) -> bool:
        inputs = headers.get(source) or sorted(source.parent.rglob("*.h"))
        return check(source, flags.get(source), inputs, arguments.cache)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(check_one, units))
    print(f"clang-tidy: {sum(passed)} of {len(units)} units are clean, with {len(sources)} files")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
