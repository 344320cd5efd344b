//! `hak new`. That its projects build and pass is checked by `.ci/checks/with-scaffolds`, and for
//! Python by `bindings/python/tests/test_scaffolds.py`.

use crate::support::*;

#[test]
fn a_name_in_any_casing_gives_the_conventional_ones() {
    for name in [
        "Loyalty Points",
        "loyalty_points",
        "loyaltyPointsPlugin",
        " loyalty-points-plugin ",
    ] {
        let hak = Hak::new();
        hak.run(&["new", "plugin", name, "--lang", "TS"])
            .exits(0)
            .prints(&["cd loyalty-points-plugin"]);
        let index = std::fs::read_to_string(hak.path("loyalty-points-plugin/index.ts")).unwrap();
        assert!(
            index.contains("export const loyaltyPointsPluginToolNames"),
            "{index}"
        );
    }
}

#[test]
fn it_overwrites_nothing_and_stays_in_its_folder() {
    let hak = Hak::new();
    hak.write("tips-policy/src/lib.rs", "mine");
    hak.run(&["new", "policy", "tips"])
        .refuses(&["exists already"]);
    assert_eq!(
        std::fs::read_to_string(hak.path("tips-policy/src/lib.rs")).unwrap(),
        "mine"
    );
    for name in ["../up", "9lives", "", "a\"b"] {
        hak.run(&["new", "policy", name])
            .refuses(&["starts with a letter"]);
    }
}

#[test]
fn the_kit_comes_from_a_git_url_or_a_clone() {
    let hak = Hak::new();
    hak.run(&["new", "plugin", "a", "--kit", "git@example.com:me/hak.git"])
        .exits(0);
    let manifest = std::fs::read_to_string(hak.path("a-plugin/Cargo.toml")).unwrap();
    assert!(
        manifest.contains(r#"hak-cli = { git = "ssh://git@example.com/me/hak.git" }"#),
        "{manifest}"
    );
    hak.run(&[
        "new",
        "plugin",
        "b",
        "--lang",
        "ts",
        "--kit",
        "https://example.com/hak",
    ])
    .prints(&["git clone", "npm run build"]);
    hak.run(&["new", "plugin", "c", "--kit", "nowhere"])
        .refuses(&["neither a git URL nor a clone"]);
}

#[test]
fn a_python_project_says_where_the_kit_is() {
    let hak = Hak::new();
    let wheel = "my wheels/hak_agent_kit-0.1.0-cp310-abi3-linux_x86_64.whl";
    hak.write(wheel, "");
    for (name, kit, start, end) in [
        (
            "a",
            "git@example.com:me/hak.git",
            "git+ssh://",
            "git@example.com/me/hak.git",
        ),
        (
            "b",
            "git+https://example.com/hak",
            "git+https://",
            "example.com/hak",
        ),
        ("c", wheel, "file:///", &wheel.replace(' ', "%20")),
    ] {
        hak.run(&["new", "policy", name, "--lang", "py", "--kit", kit])
            .exits(0)
            .prints(&["pip install", "pytest"]);
        let manifest =
            std::fs::read_to_string(hak.path(&format!("{name}-policy/pyproject.toml"))).unwrap();
        assert!(
            manifest.contains(&format!("\"hak-agent-kit[mcp] @ {start}"))
                && manifest.contains(&format!("{end}\",")),
            "{manifest}"
        );
        assert!(
            hak.path(&format!("{name}-policy/src/{name}_policy/__init__.py"))
                .is_file()
        );
    }
    hak.run(&["new", "policy", "d", "--kit", wheel])
        .refuses(&["neither a git URL nor a clone"]);
    hak.run(&[
        "new",
        "policy",
        "d",
        "--lang",
        "python",
        "--kit",
        "missing.whl",
    ])
    .refuses(&["or its wheel"]);
}
