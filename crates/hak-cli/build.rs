//! Has the linker put the functions that run at launch side by side. Linux maps the pages around
//! each one that is touched, so when they are scattered most of the binary becomes resident.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=launch.ld");
    let var = |name: &str| env::var(name).unwrap_or_default();
    // The script is for this target's default linker, LLD; mold and gold cannot read it.
    let flags = var("CARGO_ENCODED_RUSTFLAGS");
    let is_default_linker = var("RUSTC_LINKER").is_empty() && !flags.contains("link");
    if var("TARGET") == "x86_64-unknown-linux-gnu"
        && var("PROFILE") == "release"
        && is_default_linker
    {
        let folder = var("CARGO_MANIFEST_DIR");
        println!("cargo::rustc-link-arg-bins=-T{folder}/launch.ld");
    }
}
