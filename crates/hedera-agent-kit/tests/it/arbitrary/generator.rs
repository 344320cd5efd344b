//! Calls that follow a tool's schema, calls with one part spoilt, and JSON of no shape at all.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde_json::{Value, json};

use super::World;

const KEYS: [&str; 3] = [
    "true",
    "0361a6837a52e301341d42c7c3bf2d89483c5a4b1452e924dd1588e64ced999838",
    "e83a8bdde7e4e1201bfbcc33da88798c153a0cc33c08cd7d30d06bbfebf9c2bb",
];
const AMOUNTS: [&str; 12] = [
    "2",
    "3",
    "37",
    "4100",
    "5e2",
    "1.25",
    "0.07",
    "19.000001",
    "0.00000003",
    "0.000000019",
    "92233720368.54775807",
    "184467440738",
];
const ODD_TEXTS: [&str; 16] = [
    "",
    " ",
    "-1",
    "1,000",
    "NaN",
    "1e999",
    "0x",
    "0.0.",
    "0.0.-1",
    "0.0.18446744073709551615",
    "../../x?y=1#",
    "\0",
    "\u{feff}\u{202e}é😀",
    "[",
    "{\"a\":",
    "9999-12-31T23:59:59Z",
];

pub(super) struct Generator<'a> {
    rng: StdRng,
    world: &'a World,
    method: &'a str,
    /// Makes the accounts and serial numbers of one call differ, so that none is summed or netted.
    turn: u32,
}

impl<'a> Generator<'a> {
    pub(super) fn new(rng: StdRng, world: &'a World, method: &'a str) -> Self {
        Self {
            rng,
            world,
            method,
            turn: 0,
        }
    }

    pub(super) fn call(&mut self, schema: &Value) -> Value {
        self.turn = 0;
        let mut call = self.fitting("", schema);
        if self.rng.random_bool(0.4) {
            self.spoil(&mut call);
        }
        call
    }

    fn pick<T: Clone + Into<Value>>(&mut self, pool: &[T]) -> Value {
        pool.choose(&mut self.rng).unwrap().clone().into()
    }

    fn next(&mut self) -> u32 {
        self.turn += 1;
        self.turn
    }

    fn fitting(&mut self, name: &str, schema: &Value) -> Value {
        if let Some(choices) = schema["enum"].as_array() {
            return self.pick(choices);
        }
        match (schema["type"].as_str().unwrap(), name) {
            ("object", _) => self.object(schema),
            ("array", _) => (0..self.rng.random_range(1..=2))
                .map(|_| self.fitting(name, &schema["items"]))
                .collect(),
            ("boolean", _) => self.rng.random_bool(0.6).into(),
            ("integer", "gas") => self.rng.random_range(60_000..900_000).into(),
            ("integer", "autoRenewPeriod") => self.rng.random_range(2_592_000..8_000_000).into(),
            ("integer", "serialNumber" | "serialNumbers") => self.next().into(),
            ("integer", _) | ("number", "tokenId") => self.rng.random_range(0..=3).into(),
            ("number", _) => {
                let among = if self.rng.random() { 5 } else { AMOUNTS.len() };
                self.pick(&AMOUNTS[..among])
            }
            _ => self.text(name),
        }
    }

    fn object(&mut self, schema: &Value) -> Value {
        let fields = schema["properties"].as_object().unwrap();
        let mut object = json!({});
        for (name, field) in fields {
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|names| names.iter().any(|other| other == name));
            let odds = if name == "isScheduled" { 0.9 } else { 0.3 };
            if is_required || self.rng.random_bool(odds) {
                object[name] = self.fitting(name, field);
            }
        }
        object
    }

    fn text(&mut self, name: &str) -> Value {
        let world = self.world;
        match name {
            "tokenId" | "tokenIds" => self.pick(&world.tokens),
            "contractId" => self.pick(&world.contracts),
            "topicId" => world.topic.as_str().into(),
            "asset" => "HBAR".into(),
            "scheduleId" => world.schedule.as_str().into(),
            "transactionId" | "id" => world.transaction.as_str().into(),
            "function" => self.pick(&[
                "totalSupply()",
                "name() returns (string)",
                "store(uint256)",
                "f(uint64,uint256)(uint8[])",
            ]),
            "constructor_" => self.pick(&["(uint256)", "constructor(uint64,uint256)"]),
            "args" => self.rng.random_range(1_000_000..u64::MAX).into(),
            "bytecode" => "0x6080604052".into(),
            "tool" => "get_hbar_balance_query_tool".into(),
            "idempotencyKey" => self.rng.random::<u64>().to_string().into(),
            "expirationTime" => format!(
                "{:.0}",
                world.agent.kit.context().now() + jiff::SignedDuration::from_hours(24 * 40)
            )
            .into(),
            _ if name.ends_with("Time") || name == "timestamp" => {
                self.pick(&["2020-01-01", "2999-01-01T00:00:00+09:00"])
            }
            _ if name.ends_with("Key") || name.ends_with("Keys") => self.pick(&KEYS),
            _ if name.ends_with("Id") || name.ends_with("Address") => {
                let account = format!(
                    "0.0.{}",
                    [
                        1003, 1014, 1004, 1015, 1005, 1016, 1006, 1017, 1007, 1018, 1008, 1019
                    ][self.next() as usize % 12]
                );
                if self.rng.random_bool(0.2) {
                    world.agent.evm_address(&account)
                } else {
                    account
                }
                .into()
            }
            _ => format!("{}-ü{}", &self.method[..3], self.rng.random::<u32>()).into(),
        }
    }

    /// Replaces, removes or adds one value, at any depth.
    fn spoil(&mut self, value: &mut Value) {
        let inner = match value {
            _ if self.rng.random_bool(0.1) => None,
            Value::Object(fields) if self.rng.random_bool(0.15) => {
                return drop(fields.insert("unheardOf".to_owned(), 1.into()));
            }
            Value::Object(fields) => fields.values_mut().choose(&mut self.rng),
            Value::Array(items) => items.iter_mut().choose(&mut self.rng),
            _ => None,
        };
        match inner {
            Some(inner) => self.spoil(inner),
            None => *value = self.shapeless(3),
        }
    }

    fn shapeless(&mut self, depth: u32) -> Value {
        match self.rng.random_range(0..if depth == 0 { 7 } else { 9 }) {
            0 => Value::Null,
            1 => self.rng.random::<bool>().into(),
            2 => self.pick(&[
                json!(0),
                json!(-1),
                json!(i64::MIN),
                json!(u64::MAX),
                json!(4_294_967_297_u64),
                json!(0.5),
                json!(1e300),
                json!(-1e-300),
            ]),
            3 | 4 => self.pick(&ODD_TEXTS),
            5 => (0..self.rng.random_range(1..40))
                .map(|_| self.rng.random::<char>())
                .collect::<String>()
                .into(),
            6 => "9".repeat(self.rng.random_range(30..3000)).into(),
            7 => (0..self.rng.random_range(0..4))
                .map(|_| self.shapeless(depth - 1))
                .collect(),
            _ => ["amount", "accountId", "__proto__"]
                .into_iter()
                .take(self.rng.random_range(0..4))
                .map(|name| (name, self.shapeless(depth - 1)))
                .collect(),
        }
    }
}
