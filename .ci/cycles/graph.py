"""Imports as a graph, and its cycles."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple


class Edge(NamedTuple):
    """`source` uses `name`, which `target` defines."""

    source: str
    target: str
    name: str
    file: Path
    line: int


def cycles(edges: Iterable[Edge]) -> list[list[Edge]]:
    """The shortest cycle through each edge that is in one, shortest first."""
    graph: dict[str, dict[str, Edge]] = {}
    for edge in edges:
        if edge.source != edge.target:
            graph.setdefault(edge.source, {}).setdefault(edge.target, edge)
    found = (cycle for out in graph.values() for edge in out.values() for cycle in _close(graph, edge))
    return sorted({frozenset(cycle): cycle for cycle in found}.values(), key=len)


def _close(graph: dict[str, dict[str, Edge]], first: Edge) -> Iterator[list[Edge]]:
    paths, seen = deque([[first]]), {first.target}
    while paths:
        path = paths.popleft()
        for edge in graph.get(path[-1].target, {}).values():
            if edge.target == first.source:
                yield [*path, edge]
                return
            if edge.target not in seen:
                seen.add(edge.target)
                paths.append([*path, edge])
