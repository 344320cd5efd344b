//! Wording shared by messages.

/// The candidate that `name` most likely misspells.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name
        .chars()
        .take(100)
        .flat_map(char::to_lowercase)
        .collect();
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::jaro_winkler(&name, &candidate.to_lowercase()),
                candidate,
            )
        })
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The one candidate that `name` misspells by a letter. Names that are further apart, such as
/// `freeze` and `unfreeze`, may well mean different things.
pub fn misspelt<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// Words that are a letter apart, and name opposite ends of a payment.
    const OPPOSITES: [&str; 4] = ["sender", "spender", "payer", "payee"];
    let letters = |name: &str| -> String {
        let letters = name.chars().take(100).filter(|c| c.is_alphanumeric());
        letters.flat_map(char::to_lowercase).collect()
    };
    let party = |name: &str| OPPOSITES.into_iter().find(|word| name.contains(word));
    let name = letters(name);
    let mut close = candidates.into_iter().filter(|candidate| {
        let candidate = letters(candidate);
        strsim::damerau_levenshtein(&name, &candidate) <= 1
            && party(&name).is_none_or(|word| party(&candidate) == Some(word))
    });
    // A name may be among the candidates more than once.
    close
        .next()
        .filter(|first| close.all(|other| other == *first))
}

/// Whether `text` could hold a private key: as PEM, as a long run of hex digits, or as DER in base64.
pub fn holds_key(text: &str) -> bool {
    const SHORTEST: usize = 64;
    let mut hex = text.split(|c: char| !c.is_ascii_hexdigit());
    let mut base64 = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    // DER begins with a byte that base64 writes as M. A key in place of a file's name follows a folder.
    let is_der = |run: &str| {
        let mut starts = run.match_indices('M').map(|(at, _)| run.split_at(at));
        starts.any(|(before, der)| {
            der.len() >= SHORTEST && (before.is_empty() || before.ends_with('/'))
        })
    };
    text.contains("PRIVATE KEY--") || hex.any(|run| run.len() >= SHORTEST) || base64.any(is_der)
}

/// Outside text for a message: quoted, escaped and short. Of what could be a private key in the
/// wrong field, only the length is given.
pub fn quote(text: &str) -> String {
    const SHOWN: usize = 60;
    if holds_key(text) {
        return format!("a value of {} characters", text.chars().count());
    }
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// JSON text, with room from the start for a usual journal or audit entry.
pub(crate) fn json_text(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut json = Vec::with_capacity(1536);
    serde_json::to_writer(&mut json, value)?;
    String::from_utf8(json).map_err(serde::ser::Error::custom)
}

/// Hex digits with or without `0x` and surrounding space.
pub(crate) fn unhex(text: &str) -> Option<Vec<u8>> {
    let text = text.trim();
    hex::decode(
        text.strip_prefix("0x")
            .or(text.strip_prefix("0X"))
            .unwrap_or(text),
    )
    .ok()
}

/// Serialises a type as the text of its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Gives a type an inline schema whose `format` tells the parameter reader how to read it.
macro_rules! schema_as {
    ($type:ty, $json_type:literal, $format:literal) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": $json_type, "format": $format })
            }
        }
    };
}
pub(crate) use schema_as;

/// Reads an id where the network is not known yet. A checksum must be right for some network,
/// which still catches a mistyped number.
pub fn id_on_any_network(text: &str) -> crate::Result<crate::EntityId> {
    let Some((id, given)) = text.trim().split_once('-') else {
        return text.parse();
    };
    let id = id.parse().or_else(|_| text.parse())?;
    for ledger_id in 0..=3 {
        if given.eq_ignore_ascii_case(&crate::wire::sdk::checksum(id, ledger_id)?) {
            return Ok(id);
        }
    }
    Err(crate::Error::invalid(format!(
        "the checksum of {} is wrong; the id may be mistyped",
        quote(text)
    )))
}
