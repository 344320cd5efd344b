//! Asking the owner: at the terminal, or a line at a time on standard input.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use hedera_agent_kit::{Error, Result};
use zeroize::Zeroizing;

use crate::ui;

/// Whoever has a copy of `hak.key` can guess at the owner's for as long as they like.
pub(crate) const SHORTEST_FOR_OWNER: usize = 10;
pub(crate) const SHORTEST_FOR_APPROVER: usize = 8;
const MAX_LINE_BYTES: u64 = 4096;

pub(crate) type Secret = Zeroizing<String>;

/// The flag of a command that asks for a passphrase.
#[derive(clap::Args, Clone, Copy, Default)]
#[command(about = None, long_about = None)]
pub(crate) struct Prompt {
    /// Read each answer from a line of standard input, and not from the terminal
    #[arg(long, global = true)]
    passphrase_stdin: bool,
}

impl Prompt {
    /// Whether a person is there to read and confirm.
    pub(crate) fn has_person(self) -> bool {
        !self.passphrase_stdin
    }

    /// Something that is not shown as it is typed.
    pub(crate) fn secret(self, what: &str) -> Result<Secret> {
        close_memory();
        if self.passphrase_stdin {
            return read_line(what);
        }
        require_terminal(what)?;
        let typed = rpassword::prompt_password(format!("{}: ", ui::one_line(&capital(what))));
        typed.map(Into::into).map_err(|error| unread(what, &error))
    }

    pub(crate) fn line(self, what: &str) -> Result<Secret> {
        if !self.passphrase_stdin {
            require_terminal(what)?;
            // A failure to show the question leaves nothing else to do.
            let _ = write!(io::stderr(), "{}: ", capital(what));
        }
        read_line(what)
    }

    /// A private key, of which PEM takes several lines.
    pub(crate) fn key(self, what: &str) -> Result<Secret> {
        let mut text = self.secret(what)?;
        while text.contains("-----BEGIN")
            && !text
                .rsplit("-----END")
                .next()
                .is_some_and(|end| end.contains("PRIVATE KEY") && !end.contains("BEGIN"))
        {
            let more = self.secret("the key's next line")?;
            *text = [text.as_str(), &more].join("\n");
        }
        Ok(text)
    }

    pub(crate) fn passphrase(self) -> Result<Secret> {
        self.secret("the owner's passphrase")
    }

    pub(crate) fn new_passphrase(self, whose: &str, shortest: usize) -> Result<Secret> {
        let passphrase = self.secret(&format!("a new passphrase for {whose}"))?;
        if passphrase.trim().chars().count() < shortest {
            return Err(Error::config(format!(
                "the passphrase needs at least {shortest} characters; several random words are best. Nothing was changed"
            )));
        }
        if self.has_person() && self.secret("the same passphrase again")? != passphrase {
            return Err(Error::config(
                "the two passphrases differ. Nothing was changed",
            ));
        }
        Ok(passphrase)
    }

    /// With no person there, giving the passphrase is the consent.
    pub(crate) fn confirm(self, question: &str) -> Result<()> {
        let is_yes = |answer: Secret| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        match !self.has_person() || is_yes(self.line(&format!("{question} (yes or no)"))?) {
            true => Ok(()),
            false => Err(Error::msg("nothing was changed")),
        }
    }
}

fn require_terminal(what: &str) -> Result<()> {
    match io::stdin().is_terminal() {
        true => Ok(()),
        false => Err(Error::config(format!(
            "this command needs {what}, but there is no terminal to ask at. The owner must run it in a terminal, or with --passphrase-stdin"
        ))),
    }
}

fn read_line(what: &str) -> Result<Secret> {
    let mut line = Zeroizing::new(String::with_capacity(256));
    let mut input = io::stdin().lock().take(MAX_LINE_BYTES);
    match input
        .read_line(&mut line)
        .map_err(|error| unread(what, &error))?
    {
        0 => Err(Error::config(format!("standard input ended before {what}"))),
        _ if input.limit() == 0 => Err(Error::config(format!(
            "{what} is longer than the limit of {MAX_LINE_BYTES} bytes"
        ))),
        _ => Ok(line.trim_start_matches('\u{feff}').trim().to_owned().into()),
    }
}

fn unread(what: &str, error: &io::Error) -> Error {
    Error::config(format!("cannot read {what}: {error}"))
}

fn capital(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().map(|it| it.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}

/// Keeps this process's memory out of core dumps, and on Linux from the user's other processes.
fn close_memory() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, setrlimit};
        let closed = setrlimit(
            Resource::Core,
            Rlimit {
                current: Some(0),
                maximum: Some(0),
            },
        );
        #[cfg(target_os = "linux")]
        let closed = closed.and(rustix::process::set_dumpable_behavior(
            rustix::process::DumpableBehavior::NotDumpable,
        ));
        if let Err(error) = closed {
            ui::warn(&format!(
                "hak could not protect its memory from core dumps and other processes: {error}"
            ));
        }
    }
}
