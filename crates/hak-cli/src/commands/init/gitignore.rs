//! Adding to a `.gitignore`.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf, absolute};

/// Makes `file` ignore those of `paths` that are under its folder, and gives the lines that it added.
pub(super) fn add(file: &Path, paths: &[PathBuf]) -> io::Result<Vec<String>> {
    let text = match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        bytes => String::from_utf8_lossy(&bytes?).into_owned(),
    };
    let mut folder = absolute(file)?;
    folder.pop();
    let (mut covered, mut added) = (Vec::<PathBuf>::new(), Vec::new());
    for path in paths {
        let path = absolute(path)?;
        let pattern = path.strip_prefix(&folder).ok().and_then(pattern);
        if let Some(pattern) = pattern.filter(|_| !covered.iter().any(|it| path.starts_with(it))) {
            covered.push(path);
            added.extend((!has(&text, &pattern)).then_some(pattern));
        }
    }
    if !added.is_empty() {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let is_mid_line = !text.is_empty() && !text.ends_with('\n');
        let start = if is_mid_line { newline } else { "" };
        let mut file = OpenOptions::new().create(true).append(true).open(file)?;
        write!(file, "{start}{}{newline}", added.join(newline))?;
    }
    Ok(added)
}

/// `None` for the folder itself, or for a path that leaves it.
fn pattern(relative: &Path) -> Option<String> {
    let mut pattern = String::new();
    for component in relative.components() {
        let Component::Normal(name) = component else {
            return None;
        };
        pattern.push('/');
        for c in name.to_str()?.chars() {
            pattern.extend(r"\*?[".contains(c).then_some('\\'));
            pattern.push(c);
        }
    }
    match pattern.as_str() {
        "" => None,
        // A .env in any folder holds secrets.
        "/.env" => Some(".env".to_owned()),
        _ => Some(pattern),
    }
}

/// Whether the last line about this path ignores it.
fn has(text: &str, pattern: &str) -> bool {
    let is_about =
        |line: &&str| line.trim_start_matches(['!', '/']) == pattern.trim_start_matches('/');
    let last = text.lines().map(str::trim_end).rfind(is_about);
    last.is_some_and(|line| !line.starts_with('!'))
}
