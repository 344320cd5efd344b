//! `[contacts]` and `[tokens]`.

use hak_core::text::quote;
use hak_core::{Address, Error, Names, Network, Result};

use super::document::Document;
use super::file::TOP_KEYS;

pub(super) fn read(document: &Document, network: &Network) -> Result<Names> {
    let mut names = Names::default();
    for table in ["contacts", "tokens"] {
        for entry in document.entries(table) {
            let added = match entry.text {
                _ if TOP_KEYS.contains(&entry.name.as_str()) => Err(Error::config(format!(
                    "{} belongs at the top of the file, above every [heading]",
                    entry.name
                ))),
                Some(id) => with_name(names, table == "tokens", &entry.name, id, network),
                None => Err(Error::config(
                    "give each name one id in quotes, as in ana = \"0.0.1003\"",
                )),
            };
            names = added.map_err(|error| entry.blame(error.message()))?;
        }
    }
    Ok(names)
}

/// `names` with one more contact or token, whose `id` is as an owner wrote it.
pub fn with_name(
    names: Names,
    is_token: bool,
    name: &str,
    id: &str,
    network: &Network,
) -> Result<Names> {
    let address = match id.contains('-') {
        true => network.parse_id(id).map(Address::Id),
        false => id.parse(),
    };
    let address = match address {
        Ok(address) => address,
        // If the two are the wrong way round, the name's fault says so.
        Err(error) => {
            let any = Address::from_evm([0; 20]);
            let error = names.with_contact(name, any).err().unwrap_or(error);
            return Err(Error::config(error.message()));
        }
    };
    match (is_token, address.id()) {
        (false, _) => names.with_contact(name, address),
        (true, Some(token)) => names.with_token(name, token),
        (true, None) => Err(Error::config(format!(
            "{} is an address; write the id of the token or contract, such as \"0.0.456858\"",
            quote(id)
        ))),
    }
}
