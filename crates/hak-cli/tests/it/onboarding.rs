//! `hak demo`, `init`, `doctor`, `schema`, `completions` and help.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_demo_pays_refuses_twice_buys_and_leaves_nothing() {
    let hak = Hak::with("this is not read");
    let demo = hak.run(&["demo", "--json"]).exits(0).json();
    let outcomes: Value = demo["audit"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["outcome"].clone())
        .collect();
    assert_eq!(
        outcomes,
        json!(["success", "blocked", "blocked", "success"])
    );
    hak.run(&["demo"])
        .exits(0)
        .prints(&["Paid", "Refused", "allowance", "Sunny", "intact"]);
    assert!(!hak.path("home").exists());
}

#[test]
fn init_writes_files_that_work_and_overwrites_nothing() {
    let hak = Hak::new();
    hak.run(&["init"]).exits(0).prints(&[
        "Claude Desktop",
        "claude mcp add",
        "Cursor",
        "VS Code",
        "mcpServers",
    ]);
    hak.run(&["policy", "check"]).exits(0).prints(&["3 of 3"]);
    hak.run(&["doctor"]).exits(0);
    hak.call(TRANSFER, &pay(101), &[]).exits(3);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&hak.path(".env").metadata().unwrap()) & 0o077,
        0
    );

    hak.write(".env", "MINE=1");
    let again = hak.run(&["init", "--json"]).exits(0).json();
    assert_eq!(again["kept"], json!(["hak.toml", ".env"]));
    assert_eq!(std::fs::read_to_string(hak.path(".env")).unwrap(), "MINE=1");
    let file = again["clients"]["vsCode"]["servers"]["hedera"]["args"][2]
        .as_str()
        .unwrap();
    assert!(std::path::Path::new(file).is_absolute() && std::path::Path::new(file).exists());
}

#[test]
fn init_for_a_service_shows_its_steps_and_warns_of_a_home_folder() {
    let hak = Hak::new();
    let folder = hak.path("").canonicalize().unwrap();
    let hak = hak.env("HOME", folder.to_str().unwrap());
    let run = hak.run(&["init", "--service"]).exits(0);
    assert!(run.err.contains("inside your home folder"), "{}", run.err);
    run.prints(&["systemctl enable"]).hides("mcp add");
    let hak = hak.env("HOME", "/home/nobody");
    hak.run(&["init", "--service"]).exits(0).hides("warning");
}

fn failures(run: &Run) -> Vec<String> {
    let checks = run.json()["checks"].as_array().unwrap().clone();
    checks
        .iter()
        .filter(|check| check["status"] == "failed")
        .map(|check| check["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_doctor_finds_each_fault() {
    let owner = Hak::new();
    let served = owner.serve(&[]);
    let network = served.as_network("local");
    let user = |account, key_of| {
        Hak::with(&network)
            .env("HEDERA_ACCOUNT_ID", account)
            .env("HEDERA_PRIVATE_KEY", &well_known_key(key_of))
    };
    let doctor = |hak: &Hak, exit| failures(&hak.run(&["doctor", "--json"]).exits(exit));

    assert_eq!(doctor(&user("0.0.1002", "0.0.1002"), 0), [""; 0]);
    assert_eq!(doctor(&user("0.0.1002", "0.0.1003"), 1), ["key"]);
    assert_eq!(
        doctor(&user("0.0.999999", "0.0.1003"), 1),
        ["key", "balance"]
    );
    assert_eq!(doctor(&Hak::with("mod = 1"), 2), ["configuration"]);

    let no_room = user("0.0.1002", "0.0.1002");
    no_room.write("home", "a file where the folder should be");
    assert_eq!(doctor(&no_room, 1), ["store"]);

    let ledger = hak_sandbox::Sandbox::open(&owner.path("home/sandbox")).unwrap();
    ledger
        .advance_clock(std::time::Duration::from_secs(3600))
        .unwrap();
    user("0.0.1002", "0.0.1002")
        .run(&["doctor"])
        .exits(1)
        .prints(&["✗ clock", "behind", "Fix:"]);
}

#[test]
fn the_doctor_says_when_nothing_answers() {
    // Held, so that the port stays this test's own. Every connection is closed unanswered.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let hak = Hak::with(&format!(
        "read_only = true\n[network]\nname = \"local\"\nnodes = {{ \"{address}\" = \"0.0.3\" }}\nmirror_url = \"http://{address}\""
    ));
    assert_eq!(
        failures(
            &hak.run(&["doctor", "--json"])
                .exits(1)
                .prints(&["hak sandbox"])
        ),
        ["node", "mirror"]
    );
}

#[test]
fn the_schema_describes_every_key_and_policy() {
    let schema = Hak::new().run(&["schema"]).exits(0).json();
    assert_eq!(schema["additionalProperties"], false);
    assert!(
        schema["properties"]
            .as_object()
            .unwrap()
            .values()
            .all(|key| key["description"].is_string())
    );
    let text = schema.to_string();
    assert!(
        hedera_agent_kit::policies::PolicyConfig::TYPES
            .iter()
            .all(|kind| text.contains(&format!("\"{kind}\"")))
    );
}

#[test]
fn help_has_examples_and_typing_slips_get_a_suggestion() {
    let hak = Hak::new();
    for command in [
        "init",
        "tools",
        "call",
        "policy",
        "budget",
        "approvals",
        "audit",
        "sandbox",
        "doctor",
    ] {
        hak.run(&[command, "--help"])
            .exits(0)
            .prints(&["Examples:", "--json", "--config"]);
    }
    hak.run(&["aprovals"]).refuses(&["approvals"]);
    hak.run(&["call", TRANSFER, "--dryrun"])
        .refuses(&["--dry-run"]);
    hak.run(&["completions", "bash"])
        .exits(0)
        .prints(&["--idempotency-key", TRANSFER]);
}
