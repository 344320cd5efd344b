//! The variables that a client must pass on. It starts its servers without those of the owner's
//! shell, and a server with another store has other budgets and approvals that nobody sees.

use std::path::Path;

use hedera_agent_kit::Result;
use hedera_agent_kit::config::{ACCOUNT_VARIABLES, Environment, KEY_VARIABLES};

const STORE: &str = "HAK_STORE_URL";
/// No store has this URL, so a server that is given it stops, and does not use the default one.
const PLACEHOLDER: &str = "PUT-THE-URL-HERE";

pub(super) type Variables = Vec<(&'static str, String)>;

/// The lines for a new `.env`, which keep a store's password out of the clients' settings.
pub(super) fn store_line(shell: &Environment) -> Result<String> {
    let url = shell.get(STORE)?;
    let url = url.filter(|url| has_password(url) && !url.contains('\''));
    let line = |url| format!("\n# The store of budgets and approvals\n{STORE}='{url}'\n");
    Ok(url.map(line).unwrap_or_default())
}

/// What makes a server that reads only `dotenv` see what `owner` does, and what is left to do by hand.
pub(super) fn for_clients(owner: &Environment, dotenv: &Path) -> Result<(Variables, Vec<String>)> {
    let server = Environment::default().with_dotenv(dotenv)?;
    let missing = |names: &[&str]| -> Result<_> {
        let theirs = server.get_any(names).ok().flatten();
        let ours = owner.get_any(names)?;
        Ok(ours.filter(|ours| Some(ours) != theirs.as_ref()))
    };
    // Its default depends on HOME and XDG_DATA_HOME, and a relative one on the working folder.
    let mut variables = vec![("HAK_HOME", super::absolute(&owner.home()?)?)];
    for names in [&["HEDERA_NETWORK"][..], &ACCOUNT_VARIABLES] {
        variables.extend(names.first().copied().zip(missing(names)?));
    }

    let (dotenv, mut warnings) = (dotenv.display(), Vec::new());
    match missing(&[STORE])? {
        Some(url) if has_password(&url) => {
            variables.push((STORE, PLACEHOLDER.to_owned()));
            warnings.push(format!(
                "{STORE} holds a password, so it is not shown; put it in {dotenv}, and run `hak init` again for the settings"
            ));
        }
        url => variables.extend(url.map(|url| (STORE, url))),
    }
    if missing(&KEY_VARIABLES)?.is_some() {
        warnings.push(format!(
            "an MCP client will not pass this shell's private key to hak; set HEDERA_PRIVATE_KEY in {dotenv}"
        ));
    }
    Ok((variables, warnings))
}

fn has_password(url: &str) -> bool {
    let rest = url.split_once(':').map_or(url, |(_, rest)| rest);
    let user = rest.rsplit_once('@').map_or("", |(user, _)| user);
    user.contains(':') || url.to_ascii_lowercase().contains("password=")
}
