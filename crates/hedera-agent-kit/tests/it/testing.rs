//! The helpers for authors' tests.

use hedera_agent_kit::testing::check_plugin;
use hedera_agent_kit::*;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only the schema is read")]
struct Sloppy {
    account_id: String,
    /// Anything at all.
    extras: Vec<serde_json::Value>,
}

struct SloppyTool;

#[async_trait]
impl Tool for SloppyTool {
    type Params = Sloppy;
    type Normalised = ();

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query("get_things", "Things", " ")
    }

    async fn normalize_params(&self, _: Sloppy, _: &Context) -> Result<()> {
        Ok(())
    }

    async fn core_action(&self, (): &(), _: &Context) -> Result<CoreAction> {
        Ok(Output::default().into())
    }
}

#[test]
fn each_departure_from_the_conventions_is_named() {
    assert_eq!(
        check_plugin(&Plugin::new("My_Plugin", |_| vec![SloppyTool.into()])),
        [
            "My_Plugin is not in kebab-case",
            "get_things is not in snake_case with _tool at the end",
            "get_things has no description",
            "get_things.account_id is not in camelCase",
            "get_things.account_id has no description",
            "get_things.extras[] has no single type, which some model providers refuse",
        ]
    );
}

#[test]
fn the_built_in_plugins_follow_the_conventions() {
    let problems: Vec<_> = plugins::all_plugins()
        .iter()
        .flat_map(check_plugin)
        .collect();
    assert_eq!(problems, [""; 0]);
}
