//! Private keys as OpenSSL and Hedera's SDKs write them. The `openssl` command makes the samples.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::*;

const ECDSA: &str = "0.0.1002";
const ED25519: &str = "0.0.1014";

fn openssl(arguments: &str, input: &[u8]) -> Vec<u8> {
    let mut command = Command::new("openssl");
    command.args(arguments.split(' ')).stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "openssl {arguments}");
    output.stdout
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn pem_of(account: &str) -> Vec<u8> {
    let key = well_known_key(account);
    let der = match account {
        ECDSA => format!("302e0201010420{}a00706052b8104000a", raw(&key)),
        _ => key,
    };
    let byte = |at| u8::from_str_radix(&der[at..at + 2], 16).unwrap();
    let bytes: Vec<_> = (0..der.len()).step_by(2).map(byte).collect();
    openssl("pkey -inform DER", &bytes)
}

fn user(account: &str) -> Hak {
    Hak::with(&format!(
        "account_id = \"{account}\"\nkey_file = \"key\"\n[network]\nname = \"sandbox\""
    ))
}

#[test]
#[ignore = "needs the openssl command; .ci/checks/key-forms runs it"]
fn every_form_in_a_key_file_signs() {
    let pem = pem_of(ECDSA);
    let sec1 = |options: &str| openssl(&format!("ec{options}"), &pem);
    let pkcs8 = |sec1: &[u8]| openssl("pkcs8 -topk8 -nocrypt -outform DER", sec1);
    let explicit = sec1(" -param_enc explicit");
    let secret = raw(&well_known_key(ECDSA)).to_owned();
    let ecdsa = vec![
        pem.clone(),
        sec1(""),
        sec1(" -no_public"),
        sec1(" -conv_form compressed"),
        sec1(" -text"),
        sec1(" -outform DER"),
        [openssl("ecparam -name secp256k1", b""), sec1("")].concat(),
        hex(&sec1(" -conv_form compressed -outform DER")).into(),
        hex(&pkcs8(&pem)).into(),
        hex(&pkcs8(&sec1(" -no_public"))).into(),
        pkcs8(&explicit),
        explicit,
        format!("30250201010420{secret}").into(),
        format!("3031020100300706052b8104000a0423042100{secret}").into(),
        String::from_utf8_lossy(&pem)
            .replace('\n', " \r\n\r\n")
            .into(),
    ];

    let pem = pem_of(ED25519);
    let secret = raw(&well_known_key(ED25519)).to_owned();
    let public = hex(&openssl("pkey -pubout -outform DER", &pem));
    let ed25519 = vec![
        openssl("pkey -outform DER", &pem),
        openssl("base64", &openssl("pkey -outform DER", &pem)),
        format!(
            "3051020101300506032b657004220420{secret}812100{}",
            raw(&public)
        )
        .into(),
        format!("{secret}{}", raw(&public)).into(),
        pem,
    ];
    for (account, forms) in [(ECDSA, ecdsa), (ED25519, ed25519)] {
        let (hak, mut paid) = (user(account), 0);
        for form in forms {
            hak.write("key", form);
            hak.call(TRANSFER, &pay_again(1), &[]).exits(0);
            paid += 1;
        }
        assert_eq!(hak.received(), hbar(paid));
    }
}

#[test]
#[ignore = "needs the openssl command; .ci/checks/key-forms runs it"]
fn pem_in_a_variable_signs_however_its_lines_are_joined() {
    let pem = String::from_utf8(pem_of(ECDSA)).unwrap();
    let escaped = pem.replace('\n', r"\n");
    let hak = Hak::new().env("HEDERA_NETWORK", "sandbox");
    for value in [
        format!("\"{pem}\""),
        format!("\"{escaped}\""),
        format!("'{escaped}'"),
        pem.replace('\n', " "),
        pem.clone(),
    ] {
        hak.write(".env", format!("HEDERA_PRIVATE_KEY={value}\nNOTE=1"));
        hak.call(TRANSFER, &pay_again(1), &[]).exits(0);
    }
    let hak = hak.env("HEDERA_PRIVATE_KEY", &pem);
    hak.call(TRANSFER, &pay_again(1), &[]).exits(0);
    assert_eq!(hak.received(), hbar(6));
}

#[test]
#[ignore = "needs the openssl command; .ci/checks/key-forms runs it"]
fn a_key_that_cannot_be_used_is_named_for_what_it_is() {
    let pem = pem_of(ECDSA);
    let encrypted = openssl("pkcs8 -topk8 -passout pass:word -outform DER", &pem);
    let p256 = openssl("ecparam -name prime256v1 -genkey", b"");
    let mismatched = format!("{}{}", raw(&well_known_key(ED25519)), "11".repeat(32));
    for (form, cause) in [
        (
            openssl("pkcs8 -topk8 -passout pass:word", &pem),
            "encrypted",
        ),
        (openssl("ec -aes128 -passout pass:word", &pem), "encrypted"),
        (hex(&encrypted).into(), "encrypted"),
        (openssl("pkey -pubout", &pem), "public key"),
        (
            hex(&openssl("pkey -pubout -outform DER", &pem)).into(),
            "public key",
        ),
        (openssl("ec -param_enc explicit", &p256), "curve"),
        (openssl("pkey", &p256), "curve"),
        (p256, "curve"),
        (mismatched.into(), "does not match"),
        ([pem.clone(), pem_of(ED25519)].concat(), "several"),
        (pem[..100].to_vec(), "cut short"),
    ] {
        let hak = user(ECDSA);
        hak.write("key", form);
        hak.call(TRANSFER, &pay(1), &[])
            .refuses(&["key_file", cause]);
    }
}

#[test]
#[ignore = "needs the openssl command; .ci/checks/key-forms runs it"]
fn pem_of_the_key_is_neither_published_nor_repeated() {
    let pem = pem_of(ECDSA);
    let compressed = openssl("ec -conv_form compressed", &pem);
    for (account, pem) in [
        (ECDSA, openssl("ec", &pem)),
        (ECDSA, openssl("pkey", &compressed)),
        (ECDSA, compressed),
        (ECDSA, pem),
        (ED25519, pem_of(ED25519)),
    ] {
        let (hak, pem) = (user(account), String::from_utf8(pem).unwrap());
        let line = pem.lines().nth(1).unwrap();
        hak.write("key", well_known_key(account));
        let message = json!({ "topicId": "0.0.5005", "message": pem }).to_string();
        hak.call("submit_topic_message", &message, &[])
            .exits(2)
            .prints(&["private key"]);
        hak.run(&["audit", "export"]).exits(0).hides(line);
        Hak::with(&format!(
            "key_file = {pem:?}\n[network]\nname = \"sandbox\""
        ))
        .run(&["tools"])
        .refuses(&["never the key itself"])
        .hides(&line[..20]);
    }
}
