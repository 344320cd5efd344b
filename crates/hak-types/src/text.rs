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
