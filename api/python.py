"""Prints the public names and signatures of the Python package, without importing it."""

import ast
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path("bindings/python/src")


def lines(place: str, body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield f"{place}.{node.name}"
            yield from lines(f"{place}.{node.name}", node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name == "__init__" or not node.name.startswith("_"):
                # A line for each parameter, so that a new one removes nothing.
                yield f"{place}.{node.name}"
                names = (it.arg for it in (*node.args.args, *node.args.kwonlyargs))
                yield from (f"{place}.{node.name}({name})" for name in names if name not in ("self", "cls"))
        elif isinstance(node, ast.AnnAssign) and not ast.unparse(node.target).startswith("_"):
            yield f"{place}.{ast.unparse(node.target)}"
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            yield from (f"{place}.{name}" for name in ast.literal_eval(node.value))


for file in sorted(SOURCE.rglob("*.py")):
    parts = [part for part in file.relative_to(SOURCE).with_suffix("").parts if part != "__init__"]
    if not any(part.startswith("_") for part in parts):
        for line in lines(".".join(parts), ast.parse(file.read_text()).body):
            print(line)
