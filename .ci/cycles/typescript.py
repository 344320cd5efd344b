"""What the TypeScript files of a folder import from one another, types included."""

import os
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_typescript
from tree_sitter import Language, Parser, Query, QueryCursor

from graph import Edge

LANGUAGE = Language(tree_sitter_typescript.language_typescript())
SOURCES = Query(
    LANGUAGE,
    """
    (import_statement source: (string (string_fragment) @source))
    (export_statement source: (string (string_fragment) @source))
    (call_expression function: (import) arguments: (arguments (string (string_fragment) @source)))
    """,
)


def edges(folder: Path) -> Iterator[Edge]:
    """Between files, and between the files and folders at the top."""
    for file in sorted(folder.rglob("*.ts")):
        tree = Parser(LANGUAGE).parse(file.read_bytes())
        for node in QueryCursor(SOURCES).captures(tree.root_node).get("source", []):
            name = (node.text or b"").decode()
            imported = Path(os.path.normpath(file.parent / name))
            if not name.startswith(".") or not imported.is_relative_to(folder):
                continue
            source, target = file.relative_to(folder), imported.with_suffix(".ts").relative_to(folder)
            ends = (source, target) if source.parts[0] == target.parts[0] else (source.parts[0], target.parts[0])
            yield Edge(*map(str, ends), name, file, node.start_point[0] + 1)
