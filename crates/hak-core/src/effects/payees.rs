//! Who gets each part of what is given away.

use super::{Asset, Effect, EffectKind, Effects, Party, Quantity, Role, Subject};

impl Effects {
    /// What is given away within a bound, each with who gets it and how much of what. A burn goes
    /// to nobody, and nor does the initial balance of an account under the user's key.
    pub(crate) fn payments(&self) -> impl Iterator<Item = (&Effect, Party, Asset, u128)> {
        let items = self.items.iter().enumerate();
        items
            .filter(|(_, it)| it.gives_away)
            .filter_map(|(place, effect)| {
                let (asset, units) = (effect.asset?, effect.units().filter(|it| *it > 0)?);
                let to = match (effect.to, effect.kind) {
                    (_, EffectKind::Burn | EffectKind::Wipe) => return None,
                    (Some(to), _) => to,
                    (None, _) if effect.subject == Some(Subject::Account(None)) => {
                        sole_holder(self.items.get(place + 1..)?)?
                    }
                    (None, _) => Party::Unknown,
                };
                Some((effect, to, asset, units))
            })
    }

    /// The least that each swap gives to someone other than the user, in base units.
    #[doc(hidden)]
    pub fn outputs_to_others(&self) -> impl Iterator<Item = (Party, Asset, u128)> {
        self.items.iter().filter_map(|it| match it.quantity? {
            Quantity::AtLeast(units @ 1..) => Some((it.recipient()?, it.asset?, units)),
            _ => None,
        })
    }

    /// The effects that give a bounded amount to someone whom the transactions do not identify.
    pub fn to_unknown_parties(&self) -> impl Iterator<Item = &Effect> {
        let unknown = self.payments().filter(|(_, to, ..)| *to == Party::Unknown);
        unknown.map(|(effect, ..)| effect)
    }
}

/// Who else has the key of the new account whose initial balance comes just before `rest`.
fn sole_holder(rest: &[Effect]) -> Option<Party> {
    let grants = rest.iter().take_while(|it| it.role == Some(Role::Key));
    let mut others = grants.filter_map(Effect::recipient);
    let first = others.next()?;
    Some(others.next().map_or(first, |_| Party::Unknown))
}
