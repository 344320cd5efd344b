//! The ledger on disk.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use hak_sandbox::{Error, Sandbox};

use crate::network::*;

fn open(dir: &Path) -> Network {
    Network {
        sandbox: Sandbox::open(dir).unwrap(),
    }
}

#[test]
fn a_reopened_ledger_is_the_same_ledger() {
    let dir = tempfile::tempdir().unwrap();
    let first = open(dir.path());
    let (instance, before) = (first.sandbox.instance_id(), first.balance(ALICE));
    let body = first.body(OPERATOR, pay(OPERATOR, ALICE, 5));
    assert_eq!(first.send(&body, &[]), SUCCESS);
    drop(first);

    let second = open(dir.path());
    assert_eq!(second.sandbox.instance_id(), instance);
    assert_eq!(second.balance(ALICE), before + 5);
    assert_eq!(
        second.send(&body, &[]),
        End::Refused(Status::DuplicateTransaction)
    );
}

#[test]
fn openers_that_race_share_one_genesis_and_lose_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let work = || {
        let network = open(dir.path());
        (0..20).for_each(|_| assert_eq!(network.run(pay(OPERATOR, ALICE, 1), &[]), SUCCESS));
        network.sandbox.instance_id()
    };
    let instances = thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(work))
            .map(|worker| worker.join().unwrap())
    });
    assert!(instances.iter().all(|instance| *instance == instances[0]));
    assert_eq!(
        open(dir.path()).balance(ALICE),
        Network::new().balance(ALICE) + 80
    );
}

const WRITER_DIR: &str = "HAK_SANDBOX_TEST_WRITER_DIR";

/// Runs itself in a second process, which pays without end and reports each acknowledgement.
#[test]
fn acknowledged_transactions_survive_a_kill() {
    if let Some(dir) = env::var_os(WRITER_DIR) {
        let network = open(Path::new(&dir));
        loop {
            assert_eq!(network.run(pay(OPERATOR, ALICE, 1), &[]), SUCCESS);
            println!("acknowledged");
        }
    }
    let dir = tempfile::tempdir().unwrap();
    let mut writer = Command::new(env::current_exe().unwrap())
        .args([
            "--exact",
            "persistence::acknowledged_transactions_survive_a_kill",
            "--nocapture",
        ])
        .env(WRITER_DIR, dir.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(writer.stdout.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let mut acknowledgements = lines.filter(|line| line.ends_with("acknowledged"));
    assert_eq!(acknowledgements.by_ref().take(30).count(), 30);
    writer.kill().unwrap();
    writer.wait().unwrap();
    let acknowledged = 30 + acknowledgements.count() as i64;

    let network = open(dir.path());
    let paid = network.balance(ALICE) - Network::new().balance(ALICE);
    assert!(
        (acknowledged..=acknowledged + 1).contains(&paid),
        "{paid} paid, {acknowledged} acknowledged"
    );
    assert_eq!(network.balance(3) + network.balance(98), paid * 83_333);
}

#[test]
fn a_reset_reaches_those_who_have_the_ledger_open() {
    let dir = tempfile::tempdir().unwrap();
    let network = open(dir.path());
    let (instance, before) = (network.sandbox.instance_id(), network.balance(ALICE));
    network.ok(pay(OPERATOR, ALICE, 5), &[]);
    Sandbox::reset(dir.path()).unwrap();
    assert_eq!(network.balance(ALICE), before);
    assert_ne!(network.sandbox.instance_id(), instance);
}

#[test]
fn a_damaged_file_is_named_and_a_reset_replaces_it() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("ledger.sqlite"), [7; 5000]).unwrap();
    assert!(
        Sandbox::open(dir.path())
            .unwrap_err()
            .to_string()
            .contains("ledger.sqlite")
    );
    Sandbox::reset(dir.path()).unwrap();
    assert_eq!(open(dir.path()).run(pay(OPERATOR, ALICE, 1), &[]), SUCCESS);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let dir = tempfile::tempdir().unwrap();
    drop(open(dir.path()));
    let file = dir.path().join("ledger.sqlite");
    rusqlite::Connection::open(&file)
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = fs::read(&file).unwrap();
    assert!(matches!(
        Sandbox::open(dir.path()),
        Err(Error::NewerFormat { found: 99, .. })
    ));
    assert!(matches!(
        Sandbox::reset(dir.path()),
        Err(Error::NewerFormat { .. })
    ));
    assert_eq!(fs::read(&file).unwrap(), before);
}
