//! libpq's password file, whose lines are `host:port:database:user:password`.

use std::path::Path;
use std::{fs, io};

use tokio_postgres::Config;
use tokio_postgres::config::Host;

/// The password that the file has for `user`. The driver would send it to each host of `config`, so
/// there is none unless the file gives them all the same.
pub(super) fn find(path: &Path, config: &Config, user: &str) -> io::Result<Option<String>> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o077 != 0 {
        return Err(io::Error::other(
            "other users have access to it; run chmod 600 on it",
        ));
    }
    Ok(look_up(&fs::read_to_string(path)?, config, user))
}

fn look_up(text: &str, config: &Config, user: &str) -> Option<String> {
    let (ports, database) = (config.get_ports(), config.get_dbname().unwrap_or(user));
    let mut passwords = config.get_hosts().iter().enumerate().map(|(index, host)| {
        let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
        let find = |host: &str| first_match(text, [host, &port.to_string(), database, user]);
        match host {
            Host::Tcp(name) => find(name),
            #[cfg(unix)]
            Host::Unix(folder) => find(&folder.to_string_lossy()).or_else(|| find("localhost")),
        }
    });
    let first = passwords.next()??;
    (passwords.all(|other| other.as_ref() == Some(&first))).then_some(first)
}

fn first_match(text: &str, wanted: [&str; 4]) -> Option<String> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(fields).find_map(|fields| {
        let fits = (fields.iter().zip(wanted)).all(|(field, it)| field == "*" || field == it);
        fields.into_iter().nth(4).filter(|_| fits)
    })
}

/// A backslash makes the next character literal.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut rest) = (Vec::new(), String::new(), line.chars());
    while let Some(c) = rest.next() {
        match c {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(rest.next().unwrap_or(c)),
            _ => field.push(c),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_fits_every_host_gives_the_password() {
        let file = "#db:*:*:*:no\r\ndb:6432:hak:me:a\\:b\\\\\r\ndb:*\n\ndb:*:me:me:own\n\
            db:*:*:me:any\nspare:5432:*:*:any\n\\:\\:1:*:*:*:six\n";
        for (address, expected) in [
            ("db:6432/hak", Some("a:b\\")),
            ("db/hak", Some("any")),
            ("db", Some("own")),
            ("[::1]/hak", Some("six")),
            ("db,spare/hak", Some("any")),
            ("db:6432,spare/hak", None),
            ("db,other/hak", None),
            ("other/hak", None),
        ] {
            let config = format!("postgres://{address}").parse().unwrap();
            let found = look_up(file, &config, "me");
            assert_eq!(found.as_deref(), expected, "{address}");
        }
    }
}
