//! What the words of a file can stand for: the owner's contacts, and the asset that is paid.

use hedera_agent_kit::text::{misspelt, quote};
use hedera_agent_kit::{Address, EntityId, Names, Network};

/// Units that a sheet may be in, beside the owner's own tokens.
const CURRENCIES: &str = "aed ars aud bgn brl btc cad cent cents chf clp cny cop czk dai dkk dollar dollars egp \
    eth eur euro euros gbp hbar hbars hkd huf idr ils inr jpy kes kr krw mxn myr ngn nok nzd php pkr pln pounds \
    rmb ron rs rub sar sek sgd thb tinybar tinybars try twd uah usd usdc usdt vnd zar zł ℏ";
const SYMBOLS: &str = "$€£¥₹₩₽₺₪₫฿₿¢₦₱₴";

pub(crate) struct Terms<'a> {
    names: &'a Names,
    network: &'a Network,
    /// The ways to write the asset, the usual one first.
    pub(super) units: Vec<String>,
}

impl<'a> Terms<'a> {
    /// With no `token` the asset is HBAR.
    pub(crate) fn new(names: &'a Names, network: &'a Network, token: Option<EntityId>) -> Self {
        let units = match token {
            Some(token) => {
                let own = names.tokens().filter(|(_, id)| *id == token);
                let own = own.map(|(name, _)| name.to_owned());
                own.chain([token.to_string()]).collect()
            }
            None => ["HBAR", "HBARs", "ℏ", "Ħ"].map(str::to_owned).into(),
        };
        Self {
            names,
            network,
            units,
        }
    }

    /// The asset's name, or else its id.
    pub(crate) fn asset(&self) -> &str {
        self.units.first().map_or("", String::as_str)
    }

    pub(super) fn is_asset(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.units.iter().any(|unit| unit.to_lowercase() == text)
    }

    /// Whether `text` names this asset or any other.
    pub(super) fn is_unit(&self, text: &str) -> bool {
        let lower = text.to_lowercase();
        (text.chars().count() <= 3 && text.contains(is_symbol))
            || CURRENCIES.split(' ').any(|it| it == lower)
            || self.names.token(text).is_some()
            || self.is_asset(text)
    }

    /// Says that `unit` is not what is being paid.
    pub(super) fn other_unit(&self, unit: &str) -> String {
        let hint = match self.asset().parse::<Address>() {
            Ok(_) => "; if that is this token, give it that name under [tokens]",
            Err(_) => ", and nothing is converted",
        };
        format!("{}, but --asset is {}{hint}", quote(unit), self.asset())
    }

    pub(super) fn contact(&self, text: &str) -> Option<Address> {
        self.names.account(text)
    }

    /// An id, with or without its checksum, or an address.
    pub(super) fn address(&self, text: &str) -> Option<Address> {
        self.parse(text).and_then(Result::ok)
    }

    pub(super) fn is_payee(&self, text: &str) -> bool {
        self.address(text).or_else(|| self.contact(text)).is_some()
    }

    /// Whether a line begins with a payee, whatever follows that.
    pub(super) fn leads_with_payee(&self, line: &str) -> bool {
        let mut words = line.split(|c: char| c.is_whitespace() || ",;|\"".contains(c));
        words
            .find(|it| !it.is_empty())
            .is_some_and(|it| self.is_payee(it))
    }

    pub(super) fn payee(&self, text: &str) -> Result<Address, String> {
        let found = self.contact(text).map(Ok).or_else(|| self.parse(text));
        found.unwrap_or_else(|| {
            let near = misspelt(text, self.names.contacts().map(|(name, _)| name));
            let advice = match near {
                Some(name) => format!("did you mean {}?", quote(name)),
                None => "write an id such as 0.0.1234, or add the name to [contacts]".to_owned(),
            };
            Err(format!(
                "{} is neither a contact nor an account id; {advice}",
                quote(text)
            ))
        })
    }

    pub(super) fn show(&self, account: Address) -> String {
        self.names.show_account(account)
    }

    /// `None` if `text` is not even meant as an id or an address.
    fn parse(&self, text: &str) -> Option<Result<Address, String>> {
        let is_hex = text.len() == 40 && text.bytes().all(|it| it.is_ascii_hexdigit());
        let is_meant = is_hex || ["0.0.", "0x", "0X"].iter().any(|it| text.starts_with(it));
        let parsed = is_meant.then(|| match text.contains('-') {
            true => self.network.parse_id(text).map(Address::Id),
            false => text.parse(),
        });
        parsed.map(|it| it.map_err(|error| error.message().to_owned()))
    }
}

pub(super) fn is_symbol(c: char) -> bool {
    SYMBOLS.contains(c)
}
