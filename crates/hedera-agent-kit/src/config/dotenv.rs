//! The lines of a `.env` file.
//!
//! The file is shared with other programs and typed by hand, so each line stands alone. `dotenvy`
//! reads as a shell does, where one apostrophe in another program's value swallows every later line.

const PEM: &str = "-----BEGIN";

/// A setting, or a line that seems meant to be one.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) name: String,
    /// `None` if it cannot be read, which is an error only to someone who asks for this name.
    pub(super) value: Option<String>,
    pub(super) line: usize,
}

impl Entry {
    pub(super) fn text(&self) -> Option<&str> {
        self.value.as_deref().map(str::trim)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text() == Some("")
    }
}

/// `variables` are those of the process, which `$NAME` prefers to the file's earlier lines.
pub(super) fn parse(text: &str, variables: &[Entry]) -> Vec<Entry> {
    let mut entries = Vec::new();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut rest, mut line) = (text.as_str(), 1);
    while !rest.is_empty() {
        let length = statement_length(rest);
        let (statement, after) = rest.split_at(length);
        let look_up = |name: &str| {
            let mut known = variables.iter().chain(entries.iter().rev());
            known.find(|entry: &&Entry| entry.name == name).cloned()
        };
        let settings = read_statement(statement.trim(), &look_up);
        entries.extend(settings.into_iter().map(|(name, value)| Entry {
            name: name.to_owned(),
            value,
            line,
        }));
        line += statement.matches('\n').count();
        rest = after;
    }
    entries
}

/// The text of a `.env` file without the settings and comments for which `is_dropped` holds, given
/// their text and names.
pub fn without_settings(text: &str, is_dropped: impl Fn(&str, &[&str]) -> bool) -> String {
    let parts = text.split("\r\n").map(|it| it.replace('\r', "\n"));
    let text = parts.collect::<Vec<_>>().join("\r\n");
    let (mut kept, mut rest) = (String::new(), text.as_str());
    while !rest.is_empty() {
        let (statement, after) = rest.split_at(statement_length(rest));
        let settings = read_statement(statement.trim(), &|_| None);
        let names: Vec<_> = settings.iter().map(|(name, _)| *name).collect();
        if !is_dropped(statement, &names) {
            kept += statement;
        }
        rest = after;
    }
    kept
}

type LookUp<'a> = &'a dyn Fn(&str) -> Option<Entry>;

/// One line, or all the lines of a PEM block or of a quoted value that is closed properly.
fn statement_length(text: &str) -> usize {
    let end_of_line = |from: usize| {
        text[from..]
            .find('\n')
            .map_or(text.len(), |at| from + at + 1)
    };
    let first_line = end_of_line(0);
    let Some((_, value)) = assignment(&text[..first_line]) else {
        return first_line;
    };
    let start = first_line - value.len();
    let value = &text[start..];
    let after = match quoted(value) {
        Some((_, after)) => Some(after),
        // A block that was cut short must not take in the settings before the next one.
        None if value.starts_with(PEM) => value
            .split_once("-----END")
            .filter(|(block, _)| !block.contains('_'))
            .map(|(_, after)| after),
        None => None,
    };
    after.map_or(first_line, |after| end_of_line(text.len() - after.len()))
}

fn read_statement<'a>(text: &'a str, look_up: LookUp<'_>) -> Vec<(&'a str, Option<String>)> {
    if ["#", ";", "//"].iter().any(|mark| text.starts_with(mark)) {
        return Vec::new();
    }
    let Some((name, value)) = assignment(text) else {
        // Such as `set NAME=value`, `NAME: value` or `setx NAME value`.
        let meant = match text.split_once('=') {
            Some(_) => names_assigned_in(text).collect(),
            None => words(text).take(2).collect::<Vec<_>>(),
        };
        return meant.into_iter().map(|name| (name, None)).collect();
    };

    // A setting that a stray quote or a missing line break has taken in must not pass for unset.
    let (value, swallowed): (_, Vec<_>) = match quoted(value) {
        Some((inside, _)) => {
            let later = inside.lines().skip(1).filter_map(assignment);
            let value = match value.starts_with('"') {
                true => expand(inside, true, look_up),
                false => Some(inside.to_owned()),
            };
            (value, later.map(|(name, _)| name).collect())
        }
        // Base64 ends in `=`, which sets nothing.
        None if value.starts_with(PEM) => (Some(value.to_owned()), Vec::new()),
        None => {
            let value = without_comment(value);
            let later = value.split([' ', '\t', ';']).skip(1).filter_map(assignment);
            let later: Vec<_> = later.map(|(name, _)| name).collect();
            let is_plain = later.is_empty() && !value.starts_with(['"', '\'', '“', '‘', '„', '`']);
            let value = is_plain.then(|| expand(value, false, look_up));
            (value.flatten(), later)
        }
    };
    let swallowed = swallowed.into_iter().map(|name| (name, None));
    [(name, value)].into_iter().chain(swallowed).collect()
}

/// The name of `NAME=value` or `export NAME = value`, and the rest of `text` from its value on.
fn assignment(text: &str) -> Option<(&str, &str)> {
    let (left, value) = text.split_once('=')?;
    let mut words = left.split_whitespace();
    let name = match (words.next()?, words.next(), words.next()) {
        (name, None, _) | ("export", Some(name), None) => name,
        _ => return None,
    };
    let value = value.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
    name.chars().all(is_name_part).then_some((name, value))
}

/// What is inside the quotes that `text` opens, and what follows them, if the line ends there.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|c| ['"', '\''].contains(c))?;
    let mut is_escaped = false;
    let (inside, after) = text[1..].split_once(|c: char| {
        let closes = c == quote && !is_escaped;
        is_escaped = quote == '"' && c == '\\' && !is_escaped;
        closes
    })?;
    let next = after.chars().find(|c| *c == '\n' || !c.is_whitespace());
    matches!(next, None | Some('\n' | '#')).then_some((inside, after))
}

fn without_comment(value: &str) -> &str {
    let mut marks = value.match_indices('#').map(|(at, _)| at);
    let comment = marks.find(|at| *at == 0 || value[..*at].ends_with(char::is_whitespace));
    value[..comment.unwrap_or(value.len())].trim_end()
}

/// Replaces variables and escapes. Outside quotes a backslash is most often part of a Windows path.
fn expand(text: &str, is_quoted: bool, look_up: LookUp<'_>) -> Option<String> {
    let (mut value, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match c {
            '\\' if is_quoted || rest.starts_with(['$', ' ']) => {
                value.push(match chars.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    c @ ('\\' | '\'' | '"' | '$' | ' ') => c,
                    _ => return None,
                })
            }
            // No command is run, and its text must not become a token.
            '$' if rest.starts_with('(') => return None,
            '$' if rest.starts_with(|c| c == '{' || is_name_part(c)) => {
                let (reference, after) = match rest.strip_prefix('{') {
                    Some(braced) => braced.split_once('}')?,
                    None => rest.split_at(rest.find(|c| !is_name_part(c)).unwrap_or(rest.len())),
                };
                let (name, default) = match reference.split_once(":-") {
                    Some((name, default)) => (name, Some(default)),
                    None => (reference, None),
                };
                match (look_up(name), default) {
                    (Some(entry), _) => value += &entry.value?,
                    (None, Some(default)) => value += default,
                    (None, None) if rest.len() + 1 == text.len() && after.is_empty() => {}
                    // Leaving it out would shorten a password that happens to hold a `$`.
                    (None, None) => return None,
                }
                chars = after.chars();
            }
            c => value.push(c),
        }
    }
    Some(value)
}

/// The last word before each `=`.
fn names_assigned_in(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split_inclusive('=').filter(|part| part.ends_with('='));
    parts.filter_map(|part| words(part).last())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_name_part(c))
        .filter(|word| !word.is_empty())
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value of `A`, with `P` set in the process.
    fn value_of_a(text: &str) -> Option<Option<String>> {
        let process = Entry {
            name: "P".to_owned(),
            value: Some("p".to_owned()),
            line: 0,
        };
        let mut entries = parse(text, &[process]).into_iter();
        entries.find(|it| it.name == "A").map(|it| it.value)
    }

    #[test]
    fn values_are_read_as_they_are_typed() {
        for (text, value) in [
            ("NOTE=it's mine\nA=1\nOTHER=it's yours", "1"),
            ("SIZE=5\" disk\r\nA=1\r\n", "1"),
            ("NOTE='tis mine\nA=1\nB='x'", "1"),
            ("# note\rA=1\rB=2", "1"),
            ("NOTE=\"open\nA=1", "1"),
            ("DIR=C:\\tools\\\nA=1", "1"),
            ("NOTE=don't touch A\nA=1", "1"),
            ("A=1  # it's the payer", "1"),
            ("A=\u{a0}'1'\u{a0}# it's the payer", "1"),
            ("A= # unset", ""),
            ("A=\nB='x'", ""),
            ("A=a#b", "a#b"),
            ("A=C:\\Users\\Ann O'Hare\\new", "C:\\Users\\Ann O'Hare\\new"),
            ("A='C:\\new\\'", "C:\\new\\"),
            ("A=\"a\\n\\\"b\\\"\"", "a\n\"b\""),
            ("A=\"a\nb\"\nB=2", "a\nb"),
            (
                "A=-----BEGIN X-----\nab==\n-----END X-----\nB=2",
                "-----BEGIN X-----\nab==\n-----END X-----",
            ),
            ("A=postgres://h/db?a=1&b=2", "postgres://h/db?a=1&b=2"),
            ("MY_ID=7\nA=\"$MY_ID\"", "7"),
            ("P=file\nA=${P}/$P \\$P ${UNSET:-d} 5$", "p/p $P d 5$"),
            ("A='$P'", "$P"),
            ("A=${UNSET}", ""),
        ] {
            assert_eq!(value_of_a(text), Some(Some(value.to_owned())), "{text}");
        }
    }

    #[test]
    fn dropping_a_setting_keeps_the_others_whatever_ends_a_line() {
        for (end, kept) in [("\n", "\n"), ("\r\n", "\r\n"), ("\r", "\n")] {
            let text = ["A=1", "KEY=2", "B=3"].join(end);
            let left = without_settings(&text, |_, names| names == ["KEY"]);
            assert_eq!(left, format!("A=1{kept}B=3"));
        }
    }

    #[test]
    fn what_could_be_misread_has_no_value() {
        for text in [
            "A=$(openssl rand -hex 32)",
            "A=pass$word",
            "A=“1”",
            "A='1",
            "A=\"C:\\Users\"",
            "A=1 B=2",
            "B=2; A=1",
            "B='open\nA=1\nC=closed'",
            "$env:A = '1'",
            "setx A 1",
            "B='\nA=$B",
        ] {
            assert_eq!(value_of_a(text), Some(None), "{text}");
        }
        for text in ["# A=1", "// A=1", "; A=1", "B='x A=1'", "Ask Ann for A"] {
            assert_eq!(value_of_a(text), None, "{text}");
        }
    }
}
