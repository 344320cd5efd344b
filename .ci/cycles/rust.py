"""What each top-level module of a crate uses of the others."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from graph import Edge

PARSER = Parser(Language(tree_sitter_rust.language()))
ROOT = "the crate root"
TEST_ONLY = re.compile(r"#!?\[cfg\((all\()?test[,)]")
PROSE = {"line_comment", "block_comment", "string_literal", "raw_string_literal"}

Segments = tuple[str, ...]


@dataclass
class Module:
    path: Segments
    file: Path
    #: Each `use` as its path, the name that it binds and its node.
    imports: list[tuple[Segments, str, Node]] = field(default_factory=list)
    #: The tokens of everything else.
    tokens: list[Node] = field(default_factory=list)
    defined: set[str] = field(default_factory=set)
    macros: set[str] = field(default_factory=set)

    def absolute(self, path: Segments) -> Segments:
        """The path from the crate root. That of another crate is taken to be inside this module."""
        here = self.path
        while path and path[0] in ("crate", "$crate", "self", "super"):
            here = {"self": here, "super": here[:-1]}.get(path[0], ())
            path = path[1:]
        return here + path


def edges(root: Path) -> Iterator[Edge]:
    """Those of the crate whose root is this file."""
    modules = {module.path: module for module in _read_file((), root, root.parent)}
    owners = _owners(modules)
    for module in modules.values():
        # The root's imports count where its own code uses them, so that a re-export is no edge.
        imports = [(module.absolute(path), node) for path, _, node in module.imports if module.path]
        sees_root = not module.path or any(path == ("*",) for path, _ in imports)
        own = module.defined | {name for _, name, _ in module.imports} if module.path else set()
        used = [
            (path, node) if sees_root and path[0] in owners.keys() - own else (module.absolute(path), node)
            for path, node in _paths(module.tokens)
        ]
        for path, node in imports + used:
            if path and path[0] in owners:
                source = module.path[0] if module.path else ROOT
                yield Edge(source, owners[path[0]], "::".join(path), module.file, node.start_point[0] + 1)


def _owners(modules: dict[Segments, Module]) -> dict[str, str]:
    """For each name at the crate root, the top-level module that it comes from."""
    root = modules[()]
    owners = dict.fromkeys(root.defined, ROOT)
    owners |= {name: path[0] for path, module in modules.items() if path for name in module.macros}
    owners |= {path[0]: path[0] for path in modules if path}
    for path, name, _ in root.imports:
        path = root.absolute(path)
        if path and path[:1] in modules:
            owners |= dict.fromkeys(_names(modules, path[:-1]) if name == "*" else [name], path[0])
    return owners


def _names(modules: dict[Segments, Module], path: Segments, seen: tuple[Segments, ...] = ()) -> set[str]:
    """What a glob takes from a module."""
    if not path or path in seen or path not in modules:
        return set()
    module = modules[path]
    names = set(module.defined)
    for imported, name, node in module.imports:
        if _text(node).startswith("pub"):
            names |= _names(modules, module.absolute(imported)[:-1], (*seen, path)) if name == "*" else {name}
    return names


def _read_file(path: Segments, file: Path, folder: Path) -> Iterator[Module]:
    yield from _read(path, file, folder, PARSER.parse(file.read_bytes()).root_node)


def _read(path: Segments, file: Path, folder: Path, body: Node) -> Iterator[Module]:
    """A module and those within it, whose files are in `folder`."""
    module = Module(path, file)
    yield module
    for item in _outside_tests(body):
        name = item.child_by_field_name("name")
        if name:
            module.defined.add(_text(name))
        if name and item.type == "macro_definition":
            module.macros.add(_text(name))
        if not name or item.type != "mod_item":
            _collect(item, module)
            continue
        inner, below = (*path, _text(name)), folder / _text(name)
        if inline := item.child_by_field_name("body"):
            yield from _read(inner, file, below, inline)
        else:
            flat = below.with_suffix(".rs")
            yield from _read_file(inner, flat if flat.exists() else below / "mod.rs", below)


def _outside_tests(parent: Node) -> Iterator[Node]:
    is_test = False
    for node in parent.children:
        if node.type in PROSE:
            continue
        is_attribute = node.type in ("attribute_item", "inner_attribute_item")
        if is_attribute and TEST_ONLY.match("".join(_text(node).split())):
            if node.type == "inner_attribute_item":
                return
            is_test = True
        elif not is_test:
            yield node
        elif not is_attribute:
            is_test = False


def _collect(node: Node, module: Module) -> None:
    if node.type == "use_declaration":
        module.imports += [(path, name, node) for path, name in _expand(node.named_children[-1], ())]
    elif node.child_count == 0:
        module.tokens.append(node)
    elif node.type != "visibility_modifier":
        for child in _outside_tests(node):
            _collect(child, module)


def _expand(tree: Node, prefix: Segments) -> Iterator[tuple[Segments, str]]:
    """Each path of a `use`, with the name that it binds."""
    start, alias = tree.child_by_field_name("path"), tree.child_by_field_name("alias")
    if tree.type == "use_list":
        for child in tree.named_children:
            if child.type not in PROSE:
                yield from _expand(child, prefix)
    elif tree.type == "scoped_use_list":
        yield from _expand(tree.named_children[-1], prefix + (_segments(start) if start else ()))
    else:
        path = prefix + _segments(start if alias and start else tree)
        path = path[:-1] if len(path) > 1 and path[-1] == "self" else path
        yield path, _text(alias) if alias else path[-1]


def _paths(tokens: list[Node]) -> Iterator[tuple[Segments, Node]]:
    """The paths in a run of tokens. Reading tokens also finds those inside macros."""
    texts = [_text(token) for token in tokens]
    for start, token in enumerate(tokens):
        if token.is_named and token.type != "field_identifier" and texts[start - 1] != "::":
            end = start
            while texts[end + 1 : end + 2] == ["::"]:
                end += 2
            yield tuple(texts[start : end + 1 : 2]), token


def _segments(node: Node) -> Segments:
    return tuple(part.strip() for part in _text(node).split("::"))


def _text(node: Node) -> str:
    return (node.text or b"").decode()
