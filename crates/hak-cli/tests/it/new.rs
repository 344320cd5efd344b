//! `hak new`. That its projects build and pass is checked by `.ci/checks/with-scaffolds`.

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
