//! The tools as a whole: what a model is sent, and `docs/tools.md`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{Plugin, ToolKind, Toolkit, plugins, tool_names};
use serde_json::Value;

fn loaded(plugins: Vec<Plugin>) -> Toolkit {
    sandbox::toolkit(&Sandbox::ephemeral())
        .plugins(plugins)
        .build()
        .unwrap()
}

/// Every parameter by its path, such as `transfers[].amount`, with whether it is required.
fn parameters<'a>(schema: &'a Value, prefix: &str) -> Vec<(String, bool, &'a Value)> {
    let mut all = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|other| other == name));
        all.push((path.clone(), is_required, field));
        all.extend(parameters(field, &format!("{path}.")));
        all.extend(parameters(&field["items"], &format!("{path}[].")));
    }
    all
}

#[test]
fn every_tool_is_described_briefly_and_in_the_portable_dialect() {
    for tool in loaded(plugins::all_plugins()).tools() {
        let method = tool.spec.method.as_str();
        assert!(
            method.len() <= 64 && (1..=400).contains(&tool.spec.description.len()),
            "{method}"
        );
        for (path, _, field) in parameters(&tool.schema, "") {
            assert!(
                field["type"].is_string()
                    && (field["type"] != "array" || field["items"]["type"].is_string()),
                "{method}: {path}"
            );
        }
        let schema = tool.schema.to_string();
        for keyword in [
            "$ref",
            "$defs",
            "$schema",
            "anyOf",
            "oneOf",
            "exclusiveMinimum",
            "format",
        ] {
            assert!(
                !schema.contains(&format!("\"{keyword}\":")),
                "{method} uses {keyword}"
            );
        }
    }
}

#[test]
fn plugins_are_found_however_their_names_are_spelled() {
    let names = |name| {
        plugins::by_name(name)
            .unwrap()
            .iter()
            .map(|plugin| plugin.name().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (names(" Core ").len(), names("all").len()),
        (10, plugins::all_plugins().len())
    );
    for spelling in [
        "core-token-query-plugin",
        "coreTokenQueryPlugin",
        "core_token_query",
        "token-query",
    ] {
        assert_eq!(names(spelling), ["core-token-query-plugin"]);
    }
    for plugin in plugins::all_plugins() {
        assert_eq!(
            plugins::by_name(plugin.name()).unwrap()[0].name(),
            plugin.name()
        );
    }
    assert!(
        plugins::by_name("gaurd")
            .unwrap_err()
            .message()
            .contains("did you mean \"guard\"")
    );
}

#[test]
fn the_treasury_has_its_tools_and_goes_with_any_other_plugin() {
    let methods = |sets: &[&str]| {
        let plugins = sets.iter().flat_map(|it| plugins::by_name(it).unwrap());
        let kit = loaded(plugins.collect());
        BTreeSet::from_iter(kit.tools().map(|tool| tool.spec.method.clone()))
    };
    let (treasury, core) = (methods(&["Treasury"]), methods(&["core"]));
    assert_eq!(
        treasury,
        plugins::TREASURY_TOOLS
            .iter()
            .map(|it| it.to_string())
            .collect()
    );
    for sets in [["treasury", "core"], ["core", "treasury"]] {
        assert_eq!(methods(&sets), &treasury | &core);
    }
}

#[test]
fn a_model_is_offered_every_parameter_that_the_manual_has() {
    for tool in loaded(plugins::all_plugins()).tools() {
        let outline = |schema| {
            let all = parameters(schema, "").into_iter();
            Vec::from_iter(
                all.map(|(path, is_required, field)| (path, is_required, &field["type"])),
            )
        };
        assert_eq!(outline(&tool.schema), outline(&tool.manual_schema));
        assert!(!format!("{}{}", tool.schema, tool.manual_schema).contains("@manual"));
    }
}

const PREFACE: &str = "# Tools

This page lists every built-in tool and its parameters. To give the tools to an agent, start with [connecting a coding agent](tasks/coding-agent.md), or with an agent in [Python](tasks/python-agent.md), [TypeScript](tasks/typescript-agent.md) or [Rust](tasks/rust-agent.md).

The descriptions below are addressed to the agent, so \"you\" and \"your account\" mean the account that the agent acts for. An amount in *display units* is written as a person would write it, such as 2.5 HBAR. *Base units* are the whole numbers that the ledger keeps, such as 250,000,000 tinybars.

To keep the prompt small, the kit sends the model a shorter form of each parameter's description, or none if the parameter's name says enough. Run `hak tools NAME --json` to see what the model gets.

A test generates this page from the tools. After you change a tool, run `UPDATE_DOCS=1 cargo test -p hedera-agent-kit the_tool_reference`.

## Plugins

Tools come in plugins. Choose plugins with the flag `--plugins`, or with the key `plugins` in `hak.toml`. Both take these names:

- `core`, for the official kit's ten plugins.
- `all`, for every built-in plugin.
- [`treasury`](#the-treasury-set), for a small set of tools that make payments.
- The name of one plugin from the table. You may leave out `core-` and `-plugin`, so `token-query` means `core-token-query-plugin`.
";

const CONVENTIONS: &str = "
## Lists

A tool that returns a list reads the mirror node's pages until it has `limit` rows. If there may be more rows, the result's `hasMore` is true. To get them, repeat the call with `cursor` set to the result's `nextCursor`.

A list includes rows at both `startTime` and `endTime`. A date means a day in UTC. An `endTime` covers the whole of the day or second that it names, so `2027-01-31` includes all of 31 January.

The mirror node runs a little behind the network. A query therefore waits up to 12 seconds for the mirror node to show the toolkit's last transaction.

## Long answers

A query keeps its answer under about 10,000 tokens, unless the call asks for more. That size counts both the text and the structured copy that an MCP client receives. If the call gives no `limit`, a list has as many rows as fit, and at most 50.

If a single row or record is too long, the kit cuts it short and sets `raw.truncated` to true. The message then names the parameter that returns the whole answer: `limit`, `full` or `omitBytecode`.

## Text from the ledger

Anyone can write a memo, a token's name, a topic message or a revert reason, so such text may try to give the model instructions. The kit marks it in both parts of a result:

- `humanMessage` quotes and escapes each such text, cuts it at 1,024 characters, and says that others wrote it.
- `raw` holds each text whole, except for revert reasons and in an answer that is `truncated`. In a query's result, `raw.untrustedFields` names the keys that hold such text.

These marks help a model to ignore the instructions, but cannot force it to. [Policies](policies.md) are what limits a model that obeys them.

## Ids and addresses

| Parameter | May be written as |
|---|---|
| An account | `0.0.N`, with or without a checksum; an EVM address; or a public-key alias. Write an alias as `0.0.` followed by the key in DER, or in the mirror node's base32 |
| A contract, token, topic or schedule | `0.0.N`, with or without a checksum; or its EVM address |
| A transaction to look up | Its id; its hash, in hex or base64; the EVM's hash of a contract call; or its consensus time |

An EVM address in mixed case must have the right EIP-55 checksum.

In a contract's arguments, you can name an account by its number or by its long-zero address, which is the number padded to 20 bytes. The kit replaces either with the address by which the EVM knows that account.

## Values that are left out

Models often write a placeholder where they should leave a parameter out. The kit therefore treats an optional parameter as left out if its value is `null`, an empty string, or one of the words `null`, `none`, `nil`, `undefined` and `n/a` in any letter case. There are three exceptions:

- The kit takes free text, such as a memo, exactly as it is written.
- For a number, the kit refuses `none` in small letters, because it could mean either zero or no limit.
- For a `tokenId` whose default is HBAR, the kit refuses all of those words.

## Parameter names

Some clients cannot read a tool list in which a parameter has a name that every JavaScript object inherits, such as `constructor`. The kit lists such a parameter with an underscore after its name, as `constructor_`. A call may use either spelling.

## Shared parameters
";

fn table(page: &mut String, rows: &[(String, bool, &Value)]) {
    if !rows.is_empty() {
        page.push_str("\n| Parameter | Type | Required | Meaning |\n|---|---|---|---|\n");
    }
    for (path, is_required, field) in rows {
        let kind = match (field["enum"].as_array(), field["items"]["type"].as_str()) {
            (Some(choices), _) => choices
                .iter()
                .map(|choice| format!("`{}`", choice.as_str().unwrap()))
                .collect::<Vec<_>>()
                .join(" or "),
            (_, Some(item)) => format!("array of {item}"),
            _ => field["type"].as_str().unwrap().to_owned(),
        };
        let most = if path == "limit" {
            format!(" At most {}.", field["maximum"])
        } else {
            String::new()
        };
        let meaning = field["description"].as_str().unwrap().replace('|', "\\|");
        writeln!(
            page,
            "| `{path}` | {kind} | {} | {meaning}{most} |",
            if *is_required { "yes" } else { "" }
        )
        .unwrap();
    }
}

fn reference() -> String {
    let kit = loaded(plugins::all_plugins());
    let tools_of = |plugin: &Plugin| {
        kit.tools()
            .filter(|tool| tool.plugin == plugin.name())
            .collect::<Vec<_>>()
    };
    let is_shared = |path: &str| path.starts_with("schedulingParams") || path == "idempotencyKey";

    let mut page = format!("{PREFACE}\n| Plugin | Tools | Purpose |\n|---|---|---|\n");
    for plugin in plugins::all_plugins() {
        let (name, purpose) = (
            plugin.name(),
            plugin.description().unwrap().trim_end_matches('.'),
        );
        writeln!(
            page,
            "| [`{name}`](#{name}) | {} | {purpose} |",
            tools_of(&plugin).len()
        )
        .unwrap();
    }
    let treasury: Vec<_> = (plugins::TREASURY_TOOLS.iter().map(|it| format!("`{it}`"))).collect();
    writeln!(
        page,
        "\n## The treasury set\n\n`plugins = [\"treasury\"]` gives the agent the tools that it needs to pay, to read the ledger and to check its limits, in under 16 kB of prompt. The tools are {}.\n\n\
         You can list any other plugin beside `treasury`. In code, the set is `plugins::treasury_plugins()` in Rust, `treasuryPlugin` in TypeScript and `treasury_plugin` in Python.",
        treasury.join(", ")
    )
    .unwrap();
    page.push_str(CONVENTIONS);
    page.push_str("\nEvery transaction tool takes `idempotencyKey`, which [stops a repeated call from paying twice](payments.md#repeated-calls). A tool that is marked *schedulable* below also takes `schedulingParams`.\n");
    let mut shared = parameters(
        &kit.tool(tool_names::TRANSFER_HBAR_TOOL)
            .unwrap()
            .manual_schema,
        "",
    );
    shared.retain(|(path, ..)| is_shared(path));
    table(&mut page, &shared);

    for plugin in plugins::all_plugins() {
        writeln!(page, "\n## {}", plugin.name()).unwrap();
        for tool in tools_of(&plugin) {
            let kind = match (
                tool.spec.kind,
                tool.schema["properties"].get("schedulingParams"),
            ) {
                (ToolKind::Query, _) => "Query",
                (_, Some(_)) => "Transaction, schedulable",
                _ => "Transaction",
            };
            writeln!(
                page,
                "\n### `{}`\n\n*{kind}.* {}",
                tool.spec.method, tool.spec.description
            )
            .unwrap();
            let mut own = parameters(&tool.manual_schema, "");
            own.retain(|(path, ..)| !is_shared(path));
            table(&mut page, &own);
        }
    }
    page
}

#[test]
fn the_tool_reference_is_current() {
    let (path, page) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/tools.md"),
        reference(),
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        committed.lines().eq(page.lines()),
        "docs/tools.md is stale; run this test with UPDATE_DOCS=1"
    );
}
