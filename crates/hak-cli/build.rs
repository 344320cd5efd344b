//! Has the linker put the functions that run at launch side by side. Linux maps the pages around
//! each one that is touched, so when they are scattered most of the binary becomes resident.

use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=launch.ld");
    let var = |name: &str| env::var(name).unwrap_or_default();
    let is_native = var("TARGET") == "x86_64-unknown-linux-gnu" && var("HOST") == var("TARGET");
    let has_own_linker =
        !var("RUSTC_LINKER").is_empty() || var("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if is_native && var("PROFILE") == "release" && !has_own_linker && is_linked_by_lld() {
        let folder = var("CARGO_MANIFEST_DIR");
        println!("cargo::rustc-link-arg-bins=-T{folder}/launch.ld");
    }
}

/// Whether this program was, as `hak` then will be. GNU ld, the default of many distributions'
/// Rust, takes over ten minutes on the script, and mold and gold cannot read it.
fn is_linked_by_lld() -> bool {
    // Put together here, or the search would find its own text.
    let mark = format!("Linker: {}", "lld".to_uppercase());
    let program = env::current_exe().and_then(fs::read).unwrap_or_default();
    program.windows(mark.len()).any(|it| it == mark.as_bytes())
}
