//! `[[policy]]` tables.

use hedera_agent_kit::policies::PolicyConfig;

fn read(table: &str) -> Result<PolicyConfig, String> {
    toml::from_str(&table.replace("; ", "\n")).map_err(|error| error.to_string())
}

fn describe(table: &str) -> Result<String, String> {
    Ok(read(table)?
        .build()
        .map_err(|error| error.to_string())?
        .info()
        .description)
}

#[test]
fn a_malformed_policy_is_refused_with_the_fix() {
    for (table, fix) in [
        (
            "type = 'admin_acts'; action = 'deny'",
            "the choices are block, ask, log",
        ),
        (
            "type = 'admin_acts'; acts = ['rename']",
            "the choices are update, delete",
        ),
        ("type = 'admin_acts'; acts = []", "would never apply"),
        (
            "type = 'budget'; limits = { HBAR = 1 }; per = '1h'; counts = 'unapproved'",
            "add action = \"ask\"",
        ),
        ("type = 'max_ammount'", "did you mean \"max_amount\""),
        ("limits = {}", "needs a `type`"),
        (
            "type = 'max_amount'; limit = { HBAR = 1 }",
            "did you mean \"limits\"",
        ),
        (
            "per = '24h'; type = 'max_amount'; limits = {}",
            "not a key of a max_amount policy",
        ),
        ("type = 'max_amount'", "needs `limits`"),
        ("type = 'max_amount'; limits = 100", "table of assets"),
        (
            "type = 'max_amount'; limits = { HBR = 1 }",
            "did you mean \"HBAR\"",
        ),
        (
            "type = 'max_amount'; limits = { USDC = 1 }",
            "the id of a token",
        ),
        (
            "type = 'max_amount'; limits = { HBAR = '1,000' }",
            "decimals or thousands",
        ),
        ("type = 'max_amount'; limits = { HBAR = -1 }", "negative"),
        (
            "type = 'max_amount'; limits = { HBAR = 'unlimted' }",
            "\"unlimited\"",
        ),
        (
            "type = 'max_amount'; limits = { HBAR = 1, hbar = 2 }",
            "two limits",
        ),
        (
            "type = 'max_amount'; limits = {}; action = 'blok'",
            "did you mean \"block\"",
        ),
        (
            "type = 'max_amount'; limits = {}; unbounded = 'alow'",
            "did you mean \"allow\"",
        ),
        (
            "type = 'max_amount'; limits = {}; tools = []",
            "would never apply",
        ),
        ("type = 'budget'; limits = { HBAR = 1 }", "needs `per`"),
        (
            "type = 'budget'; limits = { HBAR = 1 }; per = 'daily'",
            "is not a period",
        ),
        (
            "type = 'budget'; limits = { '0.0.5' = 1 }; per = 'day'",
            "must cover network fees",
        ),
        (
            "type = 'budget'; limits = { HBAR = 1 }; per = '24h'; time_zone = 'UTC'",
            "rolling period",
        ),
        (
            "type = 'max_mint'; limits = { HBAR = 1 }",
            "cannot be minted",
        ),
        ("type = 'rate_limit'; max = 1.5; per = '1m'", "whole number"),
        ("type = 'max_recipients'; max = 0", "1 or more"),
        ("type = 'reject_tools'", "needs `tools`"),
        (
            "type = 'allow_recipients'; accounts = ['1003']",
            "is not an account",
        ),
        (
            "type = 'allow_recipients'; accounts = ['0.0.124-vfmkw']",
            "checksum",
        ),
        ("type = 'allow_topics'; topics = ['news']", "is not an id"),
        (
            "type = 'allow_contracts'; contracts = [{ id = '0.0.9', function = ['transfer'] }]",
            "did you mean \"functions\"",
        ),
        (
            "type = 'allow_contracts'; contracts = [{ id = '0.0.9', functions = ['swap'] }]",
            "write its signature",
        ),
        (
            "type = 'business_hours'; days = ['munday']",
            "did you mean \"monday\"",
        ),
        ("type = 'business_hours'; from = '9am'", "not a time of day"),
        ("type = 'business_hours'; from = '17:00'", "must differ"),
        (
            "type = 'business_hours'; time_zone = 'Asia/Tokio'",
            "did you mean \"Asia/Tokyo\"",
        ),
    ] {
        let error = describe(table).expect_err(table);
        assert!(error.contains(fix), "{table}: {error}");
    }
}

#[test]
fn natural_spellings_mean_the_same() {
    for (plain, other) in [
        (
            "type = 'max_amount'; limits = { HBAR = '0.5', '0.0.123' = '7' }",
            "limits = { 0.0.123 = 7, ' hbar ' = 0.5 }; type = 'MAX_AMOUNT'",
        ),
        (
            "type = 'allow_recipients'; accounts = ['0.0.123']",
            "type = 'allow_recipients'; accounts = ' 0.0.123-vfmkw '",
        ),
        (
            "type = 'business_hours'",
            "type = 'business_hours'; days = ['Mon', 'tues', 'wed-FRIDAY']; from = 09:00:00; to = 17",
        ),
        (
            "type = 'allow_contracts'; contracts = ['0.0.9']",
            "type = 'allow_contracts'; contracts = { 0.0.9 = '*' }",
        ),
    ] {
        assert_eq!(describe(plain).unwrap(), describe(other).unwrap());
    }
}

#[test]
fn gaps_name_what_is_left_open() {
    let gaps = |tables: &[&str]| {
        PolicyConfig::gaps(
            &tables
                .iter()
                .map(|table| read(table).unwrap())
                .collect::<Vec<_>>(),
        )
        .join("\n")
    };
    let cap = "type = 'max_amount'; limits = { HBAR = 1 }";
    assert!(gaps(&[]).contains("Nothing limits"));
    assert!(gaps(&[cap]).contains("many small ones"));
    assert!(gaps(&[&format!("{cap}; unbounded = 'allow'")]).contains("can give away everything"));
    assert!(
        gaps(&["type = 'max_amount'; limits = { HBAR = 1, '*' = 'unlimited' }"])
            .contains("a token that is not listed")
    );
    for weakened in ["action = 'log'", "tools = ['transfer_hbar']"] {
        assert!(gaps(&[&format!("{cap}; {weakened}")]).contains("Nothing limits"));
    }
    let budget = "type = 'budget'; limits = { HBAR = 1 }; per = 'day'";
    assert!(read(budget).unwrap().bounds_spending() && !read(cap).unwrap().bounds_spending());
    let closed = [
        "type = 'budget'; limits = { HBAR = 1 }; per = 'day'",
        "type = 'allow_recipients'; accounts = []",
        "type = 'admin_acts'; action = 'ask'",
    ];
    assert_eq!(gaps(&closed), "");
    assert!(gaps(&closed[..2]).contains("administrative acts by itself: update, delete"));
    assert!(gaps(&["type = 'admin_acts'; acts = ['pause']"]).contains("can mint any amount"));
    assert!(gaps(&[&format!("{cap}; action = 'ask'")]).contains("by splitting a payment"));
}
