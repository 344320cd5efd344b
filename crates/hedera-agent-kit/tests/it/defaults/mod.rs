//! What the file that `hak init` writes lets through, judged by the ledger.

mod admin;
mod asking;
mod dry_runs;
mod hidden_fees;
mod hostile;
mod issuers;
mod new_payees;
pub(crate) mod stranger;

use std::sync::LazyLock;

use hedera_agent_kit::config::{Config, Environment, Sources};
use hedera_agent_kit::{Status, ToolResult, Toolkit, ToolkitBuilder};
use serde_json::{Value, json};

use crate::policies::world::{ME, World, text};
use crate::support::tinybars;

const DEFAULT_FILE: &str = include_str!("../../../../hak-cli/templates/hak.toml");

/// The default file without its asks about new payees and fees, which would hide a fault in its limits.
static DEFAULT_LIMITS: LazyLock<String> = LazyLock::new(|| {
    let is_kept = |table: &&str| {
        !table.contains("name = \"new payees\"") && !table.contains("name = \"network fees\"")
    };
    let tables: Vec<_> = DEFAULT_FILE.split("\n\n").filter(is_kept).collect();
    tables.join("\n\n")
});

/// The default file with each token listed, as its comment says to: a call's limit and a day's.
fn listing(tokens: &[(&str, u32, u32)]) -> String {
    let entries = |limit: fn(&(&str, u32, u32)) -> u32| {
        let entry = |it: &(&str, u32, u32)| format!(", \"{}\" = \"{}\"", it.0, limit(it));
        tokens.iter().map(entry).collect::<String>()
    };
    let (call, day) = (entries(|it| it.1), entries(|it| it.2));
    DEFAULT_LIMITS
        .replace(
            "\nlimits = { HBAR = \"100\" }",
            &format!("\nlimits = {{ HBAR = \"100\"{call} }}"),
        )
        .replace(
            "\nlimits = { HBAR = \"500\" }",
            &format!("\nlimits = {{ HBAR = \"500\"{day} }}"),
        )
}

/// Adds the rules of a `hak.toml` to a builder that has its own tools.
fn with_rules(builder: ToolkitBuilder, file: &str) -> ToolkitBuilder {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hak.toml");
    std::fs::write(&path, file).unwrap();
    let mut sources = Sources::file(path);
    sources.environment =
        Environment::from_variables([("HAK_HOME", folder.path().to_string_lossy())]);
    sources.overrides.plugins = Some(Vec::new());
    Config::load(sources).unwrap().apply_rules(builder)
}

#[tokio::test]
async fn a_builder_with_its_own_signer_is_held_to_the_files_mode_and_account() {
    let world = World::new();
    let network = "[network]\nname = \"local\"";
    for (line, problem) in [
        ("mode = \"return_bytes\"", "this program would sign"),
        ("account_id = \"0.0.77\"", "this program would pay from"),
    ] {
        let builder = with_rules(world.builder(&json!([])), &format!("{line}\n{network}"));
        let error = builder.build().unwrap_err();
        assert!(error.message().contains(problem), "{error}");
    }
    under(&world, &format!("account_id = \"{ME}\"\n{network}"));
}

/// Every tool, under `file`.
fn under(world: &World, file: &str) -> Toolkit {
    with_rules(world.builder(&json!([])), file).build().unwrap()
}

/// Asserts that the call waits for the owner, and that not even a fee is paid.
async fn waits(world: &World, kit: &Toolkit, tool: &str, params: Value) -> ToolResult {
    let before = tinybars(&world.sandbox, ME);
    let result = kit.call(tool, &params).await;
    assert_eq!(
        result.status(),
        Status::PendingApproval,
        "{tool} {params}: {}",
        result.to_json()
    );
    assert_eq!(tinybars(&world.sandbox, ME), before);
    result
}

async fn approve(kit: &Toolkit, waiting: &ToolResult) -> ToolResult {
    let id = text(waiting, "approvalId");
    kit.approve(&id, "owner").await.unwrap().unwrap()
}
