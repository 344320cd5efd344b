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

This page is generated from the tools. After changing one, run `UPDATE_DOCS=1 cargo test -p hedera-agent-kit the_tool_reference`.

`--plugins` and `plugins` in `hak.toml` take `core` (the official kit's ten plugins), `all`, [`treasury`](#the-treasury-set), or a plugin's name, with or without `core-` and `-plugin`.

A model is sent a shorter form of the descriptions below, and none where a parameter's name says enough. `hak tools NAME --json` shows what it gets.
";

const CONVENTIONS: &str = "
## Lists

A list follows the mirror node's pages up to `limit`. If there may be more, `hasMore` is true, and the same call with `cursor` set to the result's `nextCursor` goes on from there. A query waits up to 12 seconds for the mirror node to show the toolkit's last transaction.

`startTime` and `endTime` are both included. A date is a day in UTC, and an `endTime` covers the whole of the day or second that it names.

## Long answers

Unless it is asked for more, a query keeps its answer under about 10,000 tokens, counting both the text and the structured copy that an MCP client receives. Without `limit`, a list has as many rows as fit, and at most 50. A single row or record that is too long is cut: `raw.truncated` is true, and the message names the parameter that gives all of it, which is `limit`, `full` or `omitBytecode`.

## Text from the ledger

Memos, names, messages and revert reasons are written by strangers. `humanMessage` quotes and escapes them, cuts each at 1,024 characters, and says whose they are. `raw` has all but revert reasons whole, unless it is `truncated`, and `raw.untrustedFields` names the keys of a query that hold them. This helps a model and does not bind it; policies do.

## Ids and addresses

| Parameter | May be written as |
|---|---|
| An account | `0.0.N`, with or without a checksum; an EVM address; a public-key alias, as `0.0.` and the key in DER or as the mirror node's base32 |
| A contract, token, topic or schedule | `0.0.N`, with or without a checksum; its EVM address |
| A transaction to look up | Its id; its hash, in hex or base64; the EVM's hash of a contract call; its consensus time |

An EVM address in mixed case must have the right EIP-55 checksum. In a contract's arguments, an account's number or long-zero address becomes the address by which the EVM knows that account.

## Values that are left out

An optional parameter is left out if it is `null`, an empty string, or one of the words `null`, `none`, `nil`, `undefined` and `n/a` in any case. Free text, such as a memo, is taken as it is. For a number, `none` in small letters is refused, since it could mean zero or no limit. The words are also refused for a `tokenId` whose default is HBAR.

A parameter whose name every JavaScript object inherits is listed with an underscore after it, as `constructor_` is, because some clients cannot read the list otherwise. Both spellings are accepted.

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
        "\n## The treasury set\n\n`plugins = [\"treasury\"]` offers what paying, reading and checking limits need, in under 16 kB of prompt: {}.\n\n\
         Any plugin may be listed beside it. In code it is `plugins::treasury_plugins()`, `treasuryPlugin` or `treasury_plugin`.",
        treasury.join(", ")
    )
    .unwrap();
    page.push_str(CONVENTIONS);
    page.push_str("\nEvery transaction tool takes `idempotencyKey`, and one marked schedulable takes `schedulingParams`.\n");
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
