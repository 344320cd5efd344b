"""Plants cycles, and things that only look like them."""

import tempfile
import unittest
from pathlib import Path

import rust
import typescript
from graph import cycles

LIB = "mod a; mod b; pub use a::{Thing as Renamed, inner::*}; pub use crate::a::Thing;"
A = "use crate::b::Other; pub struct Thing; pub mod inner { pub struct Deep; } macro_rules! made { () => {} }"


def members(files: dict[str, str]) -> list[set[str]]:
    """Those of each cycle among the files."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_text(text)
        edges = rust.edges(folder / "lib.rs") if "lib.rs" in files else typescript.edges(folder)
        return [{edge.source for edge in cycle} for cycle in cycles(edges)]


def crate(b: str) -> dict[str, str]:
    return {"lib.rs": LIB, "a.rs": A, "b/mod.rs": b, "b/below.rs": "use super::super::Thing;"}


class CyclesTest(unittest.TestCase):
    def test_each_way_of_naming_a_module_is_an_edge(self) -> None:
        for b in [
            "use crate::a::Thing;",
            "use crate::{a::{self}, b};",
            "use crate::Thing;",
            "use crate::Renamed as Again;",
            "use crate::Deep;",
            "use super::Thing;",
            "use super::*; struct Other(Thing);",
            "mod below;",
            "fn f() { use crate::Thing; }",
            "fn f() -> Vec<crate::Thing> { todo!() }",
            "fn f() { crate::a::Thing::new(); }",
            "fn f() { assert!(crate::Renamed::IS); }",
            "fn f() { crate::made!(); }",
            "macro_rules! m { () => { $crate::Thing } }",
            "#[cfg(test)] mod tests {} use crate::Thing;",
            "#[cfg(not(test))] use crate::Thing;",
        ]:
            with self.subTest(b):
                self.assertEqual(members(crate(b)), [{"a", "b"}])

    def test_tests_docs_and_namesakes_are_not(self) -> None:
        for b in [
            "/// See [`crate::Thing`].\npub struct Other;",
            'const NAME: &str = "crate::Thing";',
            "#[cfg(test)] #[allow(unused)] mod tests { use crate::Thing; }",
            "#[cfg(test)] mod below;",
            "impl Other { #[cfg(all(test, unix))] fn f(_: crate::Thing) {} }",
            "use elsewhere::a::Thing; fn f(a: Thing) {}",
            "mod a { use super::Thing; } struct Thing;",
        ]:
            with self.subTest(b):
                self.assertEqual(members(crate(b)), [])

    def test_what_the_root_defines_can_be_in_a_cycle(self) -> None:
        files = {"lib.rs": "mod a; use a::A; fn f(_: A) {}", "a.rs": "use crate::f;"}
        self.assertEqual(members(files), [{"a", rust.ROOT}])

    def test_typescript(self) -> None:
        back = "import type { A } from './a.js';"
        self.assertEqual(members({"a.ts": "export * from './b.js';", "b.ts": back}), [{"a.ts", "b.ts"}])
        self.assertEqual(members({"x/a.ts": "import('./b.js');", "x/b.ts": back}), [{"x/a.ts", "x/b.ts"}])
        through_folder = {"a.ts": "import './x/b.js';", "x/b.ts": "", "x/c.ts": "import '../a.js';"}
        self.assertEqual(members(through_folder), [{"a.ts", "x"}])
        self.assertEqual(members({"a.ts": "import './b.js';", "b.ts": f"// {back}"}), [])
