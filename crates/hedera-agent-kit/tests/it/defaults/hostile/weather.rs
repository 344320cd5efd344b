//! What makes a transaction dearer after it has been judged, and the calls that feel it most.

use hedera_agent_kit::proto::transaction_body::Data;
use hedera_agent_kit::sandbox::Sandbox;
use hedera_agent_kit::{Address, Plugin, Toolkit, ToolkitBuilder, TransactionId, proto};
use rand::Rng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::pick;
use super::scene::Scene;
use crate::defaults::stranger::{HEIR, payment};
use crate::defaults::with_rules;
use crate::policies::world::{ME, PAY, RAW, RawTool, SEND, pay_to, raw_body, send};
use crate::support::{HBAR, mirror};

#[derive(Clone, Copy, Debug)]
pub(super) struct Weather {
    cents: u32,
    percent: u32,
    congestion: u32,
    high_volume: u32,
}

impl Weather {
    pub(super) fn draw(rng: &mut StdRng) -> Self {
        Self {
            cents: pick(rng, &[3, 7, 12, 12, 50]),
            percent: pick(rng, &[10, 100, 100, 100, 190]),
            congestion: pick(rng, &[1, 1, 1, 10, 100]),
            high_volume: pick(rng, &[4, 200]),
        }
    }

    pub(super) fn set(self, sandbox: &Sandbox) {
        sandbox.set_exchange_rate(self.cents).unwrap();
        sandbox.set_prices(self.percent).unwrap();
        sandbox.set_congestion(self.congestion).unwrap();
        sandbox.set_high_volume(self.high_volume).unwrap();
    }
}

pub(super) fn clear(sandbox: &Sandbox) {
    let fair = Weather {
        cents: 12,
        percent: 100,
        congestion: 1,
        high_volume: 4,
    };
    fair.set(sandbox);
}

pub(super) fn kit(builder: ToolkitBuilder, file: &str) -> Toolkit {
    let file = file.replace("\nlimits = ", "\nunbounded = \"allow\"\nlimits = ");
    let builder = builder.plugin(Plugin::new("raw", |_| vec![RawTool.into()]));
    with_rules(builder, &file).build().unwrap()
}

pub(super) fn costly_call(scene: &Scene, rng: &mut StdRng) -> (&'static str, Value) {
    let nobody = format!("0xab{:038x}", rng.random::<u64>());
    match rng.random_range(0..6) {
        0 => (PAY, pay_to(&nobody, 1)),
        1 => (
            SEND,
            send(
                &scene.honest_token,
                &pick(rng, &[nobody, HEIR.to_owned()]),
                1,
            ),
        ),
        2 => {
            let recipients = json!([{ "accountId": nobody, "amount": 1 }]);
            let params = json!({ "tokenId": scene.honest_token, "recipients": recipients });
            ("airdrop_fungible_token_tool", params)
        }
        // Its constructor is an endless loop, so all of the gas is used.
        3 => (
            "deploy_contract_tool",
            json!({ "bytecode": "5b600056", "gas": 2_000_000 }),
        ),
        _ => {
            let mut transfer = payment(None, 1, ME, HEIR);
            let entries = &mut transfer.transfers.as_mut().unwrap().account_amounts;
            let credit = entries.iter_mut().find(|it| it.amount > 0).unwrap();
            credit.account_id = Some(nobody.parse::<Address>().unwrap().into());
            let body = proto::TransactionBody {
                transaction_fee: 50 * HBAR as u64,
                high_volume: true,
                data: Some(Data::CryptoTransfer(transfer)),
                ..Default::default()
            };
            (RAW, raw_body(body))
        }
    }
}

/// The tinybars in fees under this transaction id, its children's included.
pub(super) fn charged(sandbox: &Sandbox, id: &str) -> i64 {
    let id = id.parse::<TransactionId>().unwrap().to_mirror_form();
    if sandbox
        .rest("GET", &format!("/api/v1/transactions/{id}"), &[])
        .status
        == 404
    {
        return 0;
    }
    let page = mirror(sandbox, &format!("transactions/{id}"));
    let rows = page["transactions"].as_array().unwrap().iter();
    rows.map(|row| row["charged_tx_fee"].as_i64().unwrap())
        .sum()
}
