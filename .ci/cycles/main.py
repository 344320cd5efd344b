"""Prints the import cycles of each workspace crate and of the npm package, and fails if there is one."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import rust
import typescript
from graph import Edge, cycles

SHOWN = 12


def crate_roots() -> Iterator[Path]:
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version", "1"])
    for package in json.loads(metadata)["packages"]:
        for target in package["targets"]:
            if {"lib", "cdylib", "bin"} & set(target["kind"]):
                yield Path(os.path.relpath(target["src_path"]))


def report(place: Path, edges: Iterable[Edge]) -> bool:
    """Whether it has a cycle."""
    found = cycles(edges)
    for cycle in found[:SHOWN]:
        print(f"{place}: a cycle, {' -> '.join(edge.source for edge in [*cycle, cycle[0]])}")
        for edge in cycle:
            print(f"    {edge.source} -> {edge.target}: {edge.file}:{edge.line} uses {edge.name}")
    if len(found) > SHOWN:
        print(f"{place}: and {len(found) - SHOWN} more")
    return bool(found)


if __name__ == "__main__":
    package = Path("bindings/node/src")
    failed = [report(root, rust.edges(root)) for root in crate_roots()]
    failed.append(report(package, typescript.edges(package)))
    print(f"cycles in {sum(failed)} of {len(failed)} places")
    sys.exit(any(failed))
