//! Which texts may be names, and which are the same name.

use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory, GeneralCategoryGroup};
use icu_properties::{CodePointMapData, CodePointSetData};
use unicase::UniCase;
use unicode_normalization::UnicodeNormalization;

use crate::text::{holds_key, is_placeholder, quote};
use crate::{Address, Error, PublicKey, Result};

const MAX_CHARACTERS: usize = 100;
/// Longer text is no spelling of any name, and is not worth folding.
const MAX_BYTES: usize = 16 * MAX_CHARACTERS;
/// What a policy or a parameter understands where an account may stand.
const WORDS: [&str; 3] = ["my contacts", "hbar", "usd"];
/// The same where a token may stand. Folding makes `ħ` of HBAR's sign.
const ASSET_WORDS: [&str; 5] = ["hbars", "ħ", "tinybar", "tinybars", "unlimited"];

/// The form in which all spellings of one name are equal.
pub(crate) fn folded(name: &str) -> Option<String> {
    if name.len() > MAX_BYTES {
        return None;
    }
    if name.is_ascii() {
        return Some(spaced(name).to_ascii_lowercase());
    }
    let plain: String = name.nfkd().collect();
    let lower: String = UniCase::unicode(plain).to_folded_case().nfkd().collect();
    // Turkish has I for ı and İ for i, and a word processor curls an apostrophe.
    let lower = lower.replace('ı', "i").replace("i\u{307}", "i");
    Some(spaced(&lower.replace(['’', '‘'], "'")))
}

fn spaced(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `name` as it is shown, if it can be a name.
pub(super) fn written(name: &str, is_token: bool) -> Result<String> {
    let refuse = |cause: &str| Error::config(format!("{} cannot be a name: {cause}", quote(name)));
    if let Some(unseen) = name.chars().find(|c| is_unseen(*c)) {
        return Err(refuse(&format!(
            "it has the control or invisible character U+{:04X}; type it again",
            u32::from(unseen)
        )));
    }
    let shown = spaced(&name.nfc().collect::<String>());
    let key = folded(&shown).filter(|_| shown.chars().count() <= MAX_CHARACTERS);
    let key = key.ok_or_else(|| refuse(&format!("it has over {MAX_CHARACTERS} characters")))?;
    if key.is_empty() {
        return Err(refuse("it is empty"));
    }
    if reads_as_id(&key) || holds_id(&key) || holds_key(name) {
        return Err(refuse(
            "it could be read as an id, an address or a key; the name goes on the left, as in ana = \"0.0.1003\"",
        ));
    }
    if !key.contains(char::is_alphabetic) {
        return Err(refuse("it has no letter"));
    }
    if leaves_quote_open(&shown) {
        return Err(refuse("it opens a quotation mark and does not close it"));
    }
    if is_placeholder(&key) {
        return Err(refuse(
            "programs write that word for a missing value; add something to the name, such as a surname",
        ));
    }
    if WORDS.contains(&key.as_str()) || (is_token && ASSET_WORDS.contains(&key.as_str())) {
        return Err(refuse(
            "policies and tools already give that word a meaning; choose another name",
        ));
    }
    Ok(shown)
}

fn is_unseen(c: char) -> bool {
    const BLANK_BRAILLE: char = '\u{2800}';
    let category = CodePointMapData::<GeneralCategory>::new().get(c);
    GeneralCategoryGroup::Other.contains(category)
        || (GeneralCategoryGroup::Separator.contains(category)
            && category != GeneralCategory::SpaceSeparator)
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
        || c == BLANK_BRAILLE
}

/// Whether `text` is an id, an address or a key, or a mistyped one, and so no name.
pub(super) fn reads_as_id(text: &str) -> bool {
    let text = text.trim();
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered = after_digits.len() < text.len()
        && (after_digits.is_empty()
            || (after_digits.strip_prefix(['.', ',']))
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())));
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let after_0x = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    is_numbered
        || after_0x.is_some_and(is_hex)
        || (text.len() >= 32
            && (is_hex(text)
                || text.parse::<Address>().is_ok()
                || text.parse::<PublicKey>().is_ok()))
}

/// Shown beside its own id, a name that has another in it would mislead.
fn holds_id(name: &str) -> bool {
    let mut runs = name.split(|c: char| !c.is_ascii_digit() && c != '.');
    runs.any(|run| run.split('.').filter(|part| !part.is_empty()).count() >= 3)
}

/// Whether `name` would hide what follows it in a message, or show a quotation as the kit's words.
fn leaves_quote_open(name: &str) -> bool {
    let mut quoting = Quoting::default();
    for byte in name.bytes() {
        quoting.takes(byte);
    }
    quoting.is_open
}

/// Follows the double quotes of a message.
#[derive(Default)]
pub(super) struct Quoting {
    is_open: bool,
    is_escaped: bool,
}

impl Quoting {
    /// Reads the next byte, and says whether a quotation is then open.
    pub(super) fn takes(&mut self, byte: u8) -> bool {
        self.is_open ^= byte == b'"' && !self.is_escaped;
        self.is_escaped = self.is_open && byte == b'\\' && !self.is_escaped;
        self.is_open
    }
}
