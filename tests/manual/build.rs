//! Makes a test of each page: its `rust` blocks, in order. A `rust no_run` block is only compiled.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn pages(path: PathBuf) -> Result<Vec<PathBuf>, Box<dyn Error>> {
    // tests/tasks follows these.
    if path.ends_with("docs/tasks") {
        return Ok(Vec::new());
    }
    if !path.is_dir() {
        return Ok(Vec::from_iter(
            path.extension()
                .is_some_and(|it| it == "md")
                .then_some(path),
        ));
    }
    let below = fs::read_dir(path)?.map(|entry| pages(entry?.path()));
    Ok(below.collect::<Result<Vec<_>, _>>()?.concat())
}

fn test_of(page: &Path, name: &str) -> Result<String, Box<dyn Error>> {
    let text = fs::read_to_string(page)?;
    let blocks = text
        .split("\n```rust")
        .skip(1)
        .filter_map(|rest| rest.split("\n```").next()?.split_once('\n'));
    let code: String = blocks
        .map(|(flags, code)| match flags.trim() {
            "no_run" => format!("let _ = async {{\n{code}\nOutcome::Ok(()) }};\n"),
            _ => format!("{code}\n"),
        })
        .collect();
    // The manual's samples are fragments. Those of the README and the skills stand alone.
    let given = if name.starts_with("docs") {
        include_str!("given.rs.in")
    } else {
        ""
    };
    let test = format!(
        "#[tokio::test]\nasync fn {name}() -> Outcome {{\n{given} {{\n{code}}}\nOk(())\n}}\n"
    );
    Ok(if code.is_empty() { code } else { test })
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut tests = String::new();
    for top in ["README.md", "docs", "skills"] {
        println!("cargo::rerun-if-changed=../../{top}");
        for page in pages(Path::new("../..").join(top))? {
            let name = page
                .strip_prefix("../..")?
                .with_extension("")
                .display()
                .to_string();
            tests += &test_of(&page, &name.to_lowercase().replace(['/', '\\', '-'], "_"))?;
        }
    }
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("pages.rs"),
        tests,
    )?)
}
