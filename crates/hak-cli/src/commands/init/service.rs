//! A systemd unit that runs the guard as a user of its own.

use std::path::Path;

use hedera_agent_kit::{Error, Result};

use crate::seal::folder::Folder;
use crate::ui::shell_word;

pub(super) const FILE: &str = "hak.service";
const TEMPLATE: &str = include_str!("../../../templates/hak.service");

/// The unit for `folder`, whose guard also writes to `home`.
pub(super) fn unit(folder: &Folder, home: &Path) -> Result<String> {
    let program = std::env::current_exe()
        .map_err(|error| Error::msg(format!("cannot tell where hak is: {error}")))?;
    let words = [("@PROGRAM@", &*program), ("@CONFIG@", &folder.config)];
    let mut unit = TEMPLATE.replace("@FOLDER@", &plain(&folder.path)?);
    unit = unit.replace(
        "@WRITTEN@",
        &format!("{} {}", quoted(&folder.path)?, quoted(home)?),
    );
    for (name, path) in words {
        unit = unit.replace(name, &quoted(path)?.replace('$', "$$"));
    }
    Ok(unit)
}

/// What root does to install it.
pub(super) fn steps(folder: &Folder, home: &Path) -> Vec<String> {
    let word = |path: &Path| shell_word(&path.display().to_string());
    vec![
        "useradd --system --user-group hak".to_owned(),
        "usermod --append --groups hak AGENT_USER".to_owned(),
        format!("chown -R hak:hak {} {}", word(&folder.path), word(home)),
        format!("chmod 750 {}", word(&folder.path)),
        "systemd-ask-password -n | systemd-creds encrypt --name=passphrase - /etc/hak-passphrase.cred".to_owned(),
        format!("install -m 644 {} /etc/systemd/system/", word(&folder.path.join(FILE))),
        "systemctl enable --now hak".to_owned(),
    ]
}

/// One for each of the guard's folders that is inside this user's home folder.
pub(super) fn warnings(folder: &Folder, home: &Path) -> Vec<String> {
    let own = std::env::home_dir().filter(|it| it.parent().is_some());
    let is_inside = |path: &&Path| own.as_ref().is_some_and(|own| path.starts_with(own));
    let warning = |path: &Path| {
        format!(
            "{} is inside your home folder, where an agent that runs as you could replace it. Move it elsewhere, such as under /srv, before you install the service",
            path.display()
        )
    };
    let paths = [&folder.path, home].into_iter();
    paths.filter(is_inside).map(warning).collect()
}

fn plain(path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .filter(|it| !it.contains(char::is_control) && !it.contains('\\'));
    let text = text
        .ok_or_else(|| Error::config(format!("a systemd unit cannot name {path:?}; use a UTF-8 path with no backslash or control character")))?;
    Ok(text.replace('%', "%%"))
}

fn quoted(path: &Path) -> Result<String> {
    Ok(format!("\"{}\"", plain(path)?.replace('"', "\\\"")))
}
