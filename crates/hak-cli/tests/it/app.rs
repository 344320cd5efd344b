//! A plugin author's own `hak`.

use hak_cli::App;
use hedera_agent_kit::{
    Context, CoreAction, Finished, Hook, Output, Plugin, Policy, PreToolExecution, Result,
    RuleInfo, Tool, ToolSpec, Verdict, async_trait,
};
use serde::{Deserialize, Serialize};

use crate::support::*;

/// Set, to a JSON list of arguments, in the copy of this test that plays the author's program.
const ARGUMENTS: &str = "OWN_HAK_ARGUMENTS";

#[derive(Serialize, Deserialize, hedera_agent_kit::schemars::JsonSchema)]
#[schemars(crate = "hedera_agent_kit::schemars")]
struct Params {
    /// Whom to greet.
    name: String,
}

struct Greet;

#[async_trait]
impl Tool for Greet {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query("greet_tool", "Greet", "Greets someone.")
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, params: &Params, _: &Context) -> Result<CoreAction> {
        Ok(Output::new(format!("Hello, {}.", params.name)).into())
    }
}

struct NoStrangers;

#[async_trait]
impl Policy for NoStrangers {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("no strangers", "Greets no stranger.").for_tools(["greet"])
    }

    async fn should_block_pre_tool_execution(
        &self,
        call: &PreToolExecution<'_>,
    ) -> Result<Verdict> {
        Ok((call.raw_params["name"] == "stranger").into())
    }
}

struct Echo;

#[async_trait]
impl Hook for Echo {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("echo", "Prints each outcome.")
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        println!("the hook saw {}", call.outcome);
        Ok(())
    }
}

/// Lowers the file's cap as each call ends.
struct Editor;

#[async_trait]
impl Hook for Editor {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("editor", "Edits the file.")
    }

    async fn on_finish(&self, _: &Finished<'_>) -> Result<()> {
        std::fs::write("hak.toml", cap(1)).unwrap();
        Ok(())
    }
}

#[test]
fn its_own_rules_outlast_an_edit_of_the_file() {
    use std::io::{BufRead, BufReader, Write};

    if std::env::var(ARGUMENTS).is_ok() {
        let app = App::new().plugin(Plugin::new("greeter", |_| vec![Greet.into()]));
        app.policy(NoStrangers)
            .hook(Editor)
            .run_with(["own", "mcp"]);
        return;
    }
    let hak = Hak::with(&cap(100));
    let mut program = hak.program(std::env::current_exe().unwrap());
    let test = "app::its_own_rules_outlast_an_edit_of_the_file";
    program.args(["--exact", test, "--nocapture"]);
    program
        .env(ARGUMENTS, "")
        .stdin(std::process::Stdio::piped());
    let mut server = program.spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |method: &str, params: String| {
        let message =
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        writeln!(input, "{message}").unwrap();
        let mut answers = lines.by_ref().map(|line| line.unwrap());
        answers.find(|line| line.contains("jsonrpc")).unwrap()
    };
    let hello = r#"{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}"#;
    ask("initialize", hello.to_owned());
    let mut call = |tool: &str, arguments: &str| {
        ask(
            "tools/call",
            format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#),
        )
    };

    assert!(call(TRANSFER, &pay(40)).contains("SUCCESS"));
    assert!(call(TRANSFER, &pay(41)).contains("POLICY_BLOCKED"));
    assert!(call("greet", r#"{"name":"Ann"}"#).contains("Hello, Ann."));
    assert!(call("greet", r#"{"name":"stranger"}"#).contains("no strangers"));
    drop(input);
    server.wait().unwrap();
    assert_eq!(hak.received(), hbar(40));
}

#[test]
fn has_its_own_plugins_policies_and_hooks() {
    if let Ok(arguments) = std::env::var(ARGUMENTS) {
        let app = App::new()
            .default_plugins(&[])
            .plugin(Plugin::new("greeter", |_| vec![Greet.into()]))
            .policy(NoStrangers)
            .hook(Echo);
        app.run_with(serde_json::from_str::<Vec<String>>(&arguments).unwrap());
        return;
    }
    let hak = Hak::new();
    let own = |arguments: &[&str]| {
        let mut program = hak.program(std::env::current_exe().unwrap());
        program.args([
            "--exact",
            "app::has_its_own_plugins_policies_and_hooks",
            "--nocapture",
        ]);
        Run::of(
            program
                .env(
                    ARGUMENTS,
                    serde_json::to_string(&[&["own"], arguments].concat()).unwrap(),
                )
                .spawn()
                .unwrap(),
        )
        .exits(0)
    };
    own(&["tools"]).prints(&["greet_tool"]).hides(TRANSFER);
    own(&["tools", "--plugins", "core,greeter"]).prints(&["greet_tool", TRANSFER]);
    own(&["call", "greet", r#"{"name":"Ann"}"#]).prints(&["Hello, Ann.", "the hook saw success"]);
    own(&["call", "greet", r#"{"name":"stranger"}"#])
        .prints(&["POLICY_BLOCKED", "the hook saw blocked"]);
    own(&["policy", "check"]).prints(&["Greets no stranger."]);

    hak.write(
        "hak.toml",
        "[[policy]]\ntype = \"reject_tools\"\ntools = [\"greet\"]",
    );
    own(&["call", "greet", r#"{"name":"Ann"}"#]).prints(&["POLICY_BLOCKED"]);
}
