//! Names beside the ids in a message.

use super::book::Names;
use super::spelling::Quoting;
use crate::{Address, EntityId};

/// "5 of token 0.0.5005" becomes "5 USDC (0.0.5005)".
const OF_TOKEN: &str = "of token ";

impl Names {
    /// `text` with each id that has a name written as `ana (0.0.1003)`.
    ///
    /// Whatever stands in double quotes is left as it is, and text from anyone else must be quoted
    /// so, with its own quotes and backslashes escaped. An id alone in brackets is left too.
    pub fn label(&self, text: &str) -> String {
        self.label_with(text, |_| None)
    }

    /// `alias_of` gives an account's EVM address, for the contacts that are listed by that.
    pub(crate) fn label_with(
        &self,
        text: &str,
        alias_of: impl Fn(EntityId) -> Option<Address>,
    ) -> String {
        if self.is_empty() {
            return text.to_owned();
        }
        let mut labelled = String::with_capacity(text.len());
        let mut copied = 0;
        for (start, end) in ids_in(text) {
            let Ok(address) = text[start..end].parse::<Address>() else {
                continue;
            };
            let token = address.id().and_then(|id| self.of_token(id));
            let name = (token.or_else(|| self.of_account(address)))
                .or_else(|| self.of_account(alias_of(address.id()?)?));
            let Some(name) = name else { continue };
            let before = &text[copied..start];
            let amount = before.strip_suffix(OF_TOKEN);
            let amount = amount.filter(|it| token.is_some() && ends_with_amount(it));
            labelled.extend([amount.unwrap_or(before), name, " (", &text[start..end], ")"]);
            copied = end;
        }
        labelled + &text[copied..]
    }
}

fn ends_with_amount(text: &str) -> bool {
    let mut words = text.split_whitespace().rev();
    let word = words.next().unwrap_or_default();
    let mut digits = word.trim_start_matches(['+', '-', '(']).bytes();
    !word.is_empty()
        && digits.all(|byte| byte.is_ascii_digit() || byte == b'.')
        && words.next() != Some("serial")
}

/// Where each word stands that may be an id or an address by itself, and so is no part of a
/// transaction id, a URL or a quotation.
fn ids_in(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let (bytes, mut quoting) = (text.as_bytes(), Quoting::default());
    let starts = (0..bytes.len()).filter(move |&at| {
        !quoting.takes(bytes[at])
            && bytes[at] == b'0'
            && (at == 0 || b" \n([".contains(&bytes[at - 1]))
    });
    starts.filter_map(move |start| {
        let rest = &text[start..];
        let word = rest
            .split([' ', '\n', ',', ';', '(', ')', '[', ']', '\''])
            .next()?;
        let id = word.trim_end_matches(['.', ':', '?', '!']);
        let has_label = text[..start].ends_with('(') && rest[id.len()..].starts_with(')');
        (!has_label).then_some((start, start + id.len()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_id_that_the_kit_wrote_is_labelled() {
        let names = Names::default()
            .with_contact("ana", EntityId::from_num(1003))
            .and_then(|it| it.with_token("USDC", EntityId::from_num(7)))
            .unwrap();
        for (text, labelled) in [
            (
                "Sends 1.5 of token 0.0.7 to 0.0.1003.",
                "Sends 1.5 USDC (0.0.7) to ana (0.0.1003).",
            ),
            ("NFT #3 of token 0.0.7", "NFT #3 of token USDC (0.0.7)"),
            (
                r#"0.0.1003: "a \" 0.0.1003 \\" 0.0.1003, é"#,
                r#"ana (0.0.1003): "a \" 0.0.1003 \\" ana (0.0.1003), é"#,
            ),
        ] {
            assert_eq!(names.label(text), labelled);
            assert_eq!(names.label(labelled), labelled);
        }
        let others =
            "0.0.10031 10.0.1003 0.0.1003@17.5 0.0.1003-17-5 https://x/0.0.1003 0.0.1003.5";
        assert_eq!(names.label(others), others);
    }
}
