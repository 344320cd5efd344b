//! Effects in plain words, for the human who approves and the agent that is refused. No text
//! from the ledger or the model is among them, so neither can speak to the human, but for the
//! names in a function's signature, which are marked if they are the agent's.

use super::{AdminAct, Asset, Effect, EffectKind, Effects, Party, Quantity, Role, Timing};
use crate::Amount;

/// Fewer payments than this get a sentence each.
const SHORTEST_LIST: usize = 10;

impl Effects {
    /// The Effects in plain words, a sentence each.
    pub fn in_words(&self) -> Vec<String> {
        self.sentences(self.items.iter().collect())
    }

    /// The same for an approver. Of a long list of payments, the asset and the sender are said once.
    pub(crate) fn in_words_as_list(&self) -> Vec<String> {
        let first = self.items.iter().find(|it| self.row(it).is_some());
        let is_row = |it: &&Effect| {
            first.is_some_and(|first| (first.asset, first.from) == (it.asset, it.from))
                && self.row(it).is_some()
        };
        let (rows, others): (Vec<_>, Vec<_>) = self.items.iter().partition(is_row);
        let lead = first.and_then(|it| it.asset.zip(it.from));
        let Some((asset, from)) = lead.filter(|_| rows.len() >= SHORTEST_LIST) else {
            return self.in_words();
        };
        let units = rows.iter().filter_map(|it| it.quantity?.bound());
        let total = self.describe_amount(asset, units.fold(0, u128::saturating_add));
        let lead = format!("Sends {total} from {from} in {} payments:", rows.len());
        let rows = rows.into_iter().filter_map(|it| self.row(it));
        let unit = if asset == Asset::Hbar { " HBAR" } else { "" };
        let rows = rows.map(|(amount, to)| format!("{amount}{unit} to {to}"));
        let all = [lead].into_iter().chain(rows);
        all.chain(self.sentences(others)).collect()
    }

    /// The amount and payee of a plain payment.
    fn row(&self, effect: &Effect) -> Option<(Amount, Party)> {
        let is_plain = effect.kind == EffectKind::Transfer
            && effect.subject.is_none()
            && effect.through.is_none()
            && effect.serials.is_empty()
            && !effect.is_claimed;
        match effect.quantity {
            Some(Quantity::Exact(units)) if is_plain => {
                self.display_amount(effect.asset?, units).zip(effect.to)
            }
            _ => None,
        }
    }

    fn sentences(&self, mut items: Vec<&Effect>) -> Vec<String> {
        // The chunks of a message or a file read as one.
        items.dedup_by(|next, first| {
            next == first && matches!(next.kind, EffectKind::Message | EffectKind::Change)
        });
        let mut words: Vec<_> = items
            .into_iter()
            .map(|effect| sentence(&self.describe(effect)))
            .collect();
        words.extend(self.new_accounts().into_iter().map(|party| {
            format!("Creates a new account, because no account has {}. Only the holder of that key can spend from it.", alias(party))
        }));
        words.extend(self.timings.iter().map(|timing| {
            match timing {
                Timing::At(time) => format!("The scheduled transaction runs at {time}."),
                Timing::OnceSigned(Some(time)) => {
                    format!("The scheduled transaction runs once it is fully signed, by {time}.")
                }
                Timing::OnceSigned(None) => {
                    "The scheduled transaction runs once it is fully signed, within 30 minutes."
                        .to_owned()
                }
            }
        }));
        if self.transactions > 0 {
            let most = Amount::from_tinybars(self.max_fee());
            words.push(match self.estimated_fee().map(Amount::from_tinybars) {
                _ if most.is_zero() => "Costs nothing in network fees.".to_owned(),
                Some(likely) => {
                    format!("Costs about {likely} HBAR in network fees, and at most {most}.")
                }
                None => format!("Costs at most {most} HBAR in network fees."),
            });
        }
        words
    }

    /// All that leaves in one sentence, such as "150 HBAR in all, to 3 recipients."
    pub fn total_in_words(&self) -> String {
        let outflows = self.outflows().into_iter();
        let mut parts: Vec<_> = outflows
            .map(|(asset, units)| self.describe_amount(asset, units))
            .collect();
        let is_unbounded = self.unbounded().next().is_some();
        let total = match (parts.pop(), is_unbounded) {
            (None, false) => return "Nothing leaves the account but network fees.".to_owned(),
            (None, true) => "There is no limit to what this call could give away".to_owned(),
            (Some(last), _) => {
                let first = parts.join(", ");
                let and = if parts.is_empty() { "" } else { " and " };
                let more = if is_unbounded {
                    ", plus further amounts with no limit"
                } else {
                    " in all"
                };
                format!("{first}{and}{last}{more}")
            }
        };
        match self.recipients().as_slice() {
            [] => format!("{total}."),
            [only] => format!("{total}, to {only}."),
            many => format!("{total}, to {} recipients.", many.len()),
        }
    }

    /// One of the [`items`](Self::items) as a clause, such as "sends 5 HBAR from 0.0.2 to 0.0.3".
    pub fn describe(&self, effect: &Effect) -> String {
        let party = |party: Option<Party>| party.unwrap_or(Party::Unknown);
        let (from, to, note) = (party(effect.from), party(effect.to), &effect.note);
        let subject = effect
            .subject
            .map(|subject| subject.to_string())
            .unwrap_or_default();
        let what = self.what(effect);
        let clause = match effect.kind {
            EffectKind::Transfer if effect.subject.is_some() => {
                format!("sends {what} from {from} to {subject}")
            }
            EffectKind::Transfer if effect.through.is_some_and(|it| to != it.into()) => {
                format!("pays {what} from {from} for the benefit of {to}")
            }
            EffectKind::Proceeds if effect.asset.is_none() => {
                format!("has {subject} give the proceeds of the call to {to}")
            }
            EffectKind::Proceeds => format!("has {subject} give {what} to {to}"),
            EffectKind::Transfer => format!("sends {what} from {from} to {to}"),
            EffectKind::AllowanceSpend => {
                format!("sends {what} from {from} to {to}, under an allowance")
            }
            EffectKind::Airdrop => format!("airdrops {what} from {from} to {to}"),
            EffectKind::Allowance => format!("lets {to} take {what} from {from}"),
            EffectKind::CustomFee if effect.untrusted_issuer().is_some() => {
                format!("makes {from} pay the fees of {subject}, {note}")
            }
            EffectKind::CustomFee if effect.gives_away || effect.is_to_self => {
                format!("makes {from} pay {what} to {to} as a fee of {subject}")
            }
            EffectKind::CustomFee => {
                format!("passes {what} of what is sent to {to} as a fee of {subject}")
            }
            EffectKind::Sweep => format!("moves {what} of {from} to {to}"),
            EffectKind::Burn => format!("burns {what}"),
            EffectKind::Wipe => format!("wipes {what} from {from}"),
            EffectKind::Mint if effect.to.is_some() => format!("mints {what} to {to}"),
            EffectKind::Mint => format!("mints {what} to its treasury"),
            EffectKind::Authority => authority(effect.role, &subject, to),
            EffectKind::Call => {
                let function = match &effect.function {
                    Some(call) if call.named_by_agent => {
                        Some(format!("what the agent names {call} of "))
                    }
                    Some(call) => Some(format!("{call} of ")),
                    None => {
                        (effect.selector).map(|it| format!("function 0x{} of ", hex::encode(it)))
                    }
                };
                let doubt = if effect.is_unbounded() {
                    ", which could give away anything that it can reach"
                } else {
                    ""
                };
                format!("calls {}{subject}{doubt}", function.unwrap_or_default())
            }
            EffectKind::Code => format!("{note}, which could give away anything that it can reach"),
            EffectKind::Message => format!("writes to {subject}"),
            EffectKind::Create => format!("creates {subject}"),
            EffectKind::Change if effect.subject.is_some() => {
                let detail = match effect.acts.as_slice() {
                    [.., AdminAct::Staking] => ", including its staking",
                    [_, AdminAct::Fees] => ", including its fees",
                    _ => "",
                };
                format!("{note} {subject}{detail}")
            }
            EffectKind::Change => note.to_string(),
            EffectKind::Delete if effect.is_unbounded() => {
                format!("deletes {subject}, and with it every balance")
            }
            EffectKind::Delete => format!("deletes {subject}"),
            EffectKind::Signature => format!("signs {subject}"),
            EffectKind::Unread => format!("holds {note}, which could do anything"),
        };
        if effect.is_claimed {
            format!("{clause}, if the contract does what the function's name says")
        } else {
            clause
        }
    }

    /// `units` of `asset` with the asset's name, such as "1.5 HBAR" or "20 of token 0.0.5005".
    pub fn describe_amount(&self, asset: Asset, units: u128) -> String {
        let name = match asset {
            Asset::Hbar => return format!("{} HBAR", Amount::from_tinybars(units)),
            Asset::Token(id) => format!("token {id}"),
            Asset::NewToken => "the new token".to_owned(),
        };
        match self.display_amount(asset, units) {
            Some(amount) => format!("{amount} of {name}"),
            None => format!("{units} base units of {name}"),
        }
    }

    fn what(&self, effect: &Effect) -> String {
        match (effect.asset, effect.quantity) {
            (Some(asset), _) if !effect.serials.is_empty() => {
                let serials: Vec<_> = effect
                    .serials
                    .iter()
                    .map(|serial| format!("#{serial}"))
                    .collect();
                format!("NFT {} of token {asset}", serials.join(", "))
            }
            (Some(asset), Some(Quantity::Exact(units))) => self.describe_amount(asset, units),
            (Some(asset), Some(Quantity::AtMost(units))) => {
                format!("up to {}", self.describe_amount(asset, units))
            }
            (Some(asset), Some(Quantity::AtLeast(units))) => {
                format!("at least {}", self.describe_amount(asset, units))
            }
            (Some(Asset::Hbar), _) => "all the HBAR".to_owned(),
            (Some(asset), _) => format!("all of token {asset}"),
            (None, _) => "any amount".to_owned(),
        }
    }
}

/// An alias as the object of "no account has".
pub(crate) fn alias(party: Party) -> String {
    match party {
        Party::Account(address) => format!("the address {address}"),
        key => format!("the {key}"),
    }
}

fn authority(role: Option<Role>, subject: &str, to: Party) -> String {
    let key = match role.unwrap_or(Role::Key) {
        Role::Key => "key",
        Role::AdminKey => "admin key",
        Role::SupplyKey => "supply key",
        Role::KycKey => "KYC key",
        Role::FreezeKey => "freeze key",
        Role::WipeKey => "wipe key",
        Role::PauseKey => "pause key",
        Role::FeeScheduleKey => "fee schedule key",
        Role::MetadataKey => "metadata key",
        Role::SubmitKey => "submit key",
        Role::FeeExemption => return format!("exempts {to} from the fees of {subject}"),
        Role::FeeCollector => return format!("makes {to} a collector of the fees of {subject}"),
        Role::Treasury => {
            return format!(
                "makes {to} the treasury of {subject}, with all that the treasury holds"
            );
        }
        Role::StakingRewards => return format!("sends the staking rewards of {subject} to {to}"),
        Role::AutoRenewAccount => return format!("makes {to} pay for the renewal of {subject}"),
    };
    match to {
        Party::Nobody => format!("removes the {key} of {subject}"),
        _ => format!("gives the {key} of {subject} to {to}"),
    }
}

fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .chain(['.'])
        .collect()
}
