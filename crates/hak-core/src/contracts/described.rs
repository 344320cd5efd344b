//! A contract's description, checked and with its names resolved.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::condition::text_of;
use super::description::PoolDescription;
use super::function::Function;
use super::pools::ListedPool;
use super::{ContractDescription, Router, RouterKind, Signature, Slippage, kinds};
use crate::names::Named;
use crate::text::quote;
use crate::{Address, EntityId, Error, Names, Network, Result};

#[derive(Debug)]
pub(crate) struct Described {
    pub(crate) id: EntityId,
    /// Who may benefit from a call, beside the user.
    pub(crate) recipients: Vec<Address>,
    pub(crate) router: Option<Router>,
    pub(super) functions: BTreeMap<[u8; 4], Function>,
    pub(super) written: ContractDescription,
}

struct Reader<'a> {
    names: &'a Names,
    network: &'a Network,
}

impl Described {
    pub(super) fn new(
        written: &ContractDescription,
        names: &Names,
        network: &Network,
    ) -> Result<Self> {
        let reader = Reader { names, network };
        let id = (reader.id(&written.id))
            .map_err(|error| Error::config(format!("a contract's id: {error}")))?;
        (reader.described(id, written))
            .map_err(|error| Error::config(format!("contract {id}: {error}")))
    }

    pub(crate) fn signature(&self, selector: [u8; 4]) -> Option<&Signature> {
        self.functions.get(&selector).map(|it| &it.signature)
    }
}

impl Reader<'_> {
    fn address(&self, text: &str, wanted: Named) -> Result<Address, String> {
        let address = match self.names.resolve(text, wanted) {
            Ok(Some(address)) => Ok(address),
            Ok(None) if text.contains('-') => self.network.parse_id(text).map(Address::Id),
            Ok(None) => text.parse(),
            Err(error) => Err(error),
        };
        match address.map_err(|error| error.message().to_owned())? {
            Address::Key(_) => {
                Err("a public-key alias cannot be used here; write the id".to_owned())
            }
            address => Ok(address),
        }
    }

    fn id(&self, text: &str) -> Result<EntityId, String> {
        let id = self.address(text, Named::Contract)?.id();
        id.ok_or_else(|| {
            let text = quote(text);
            format!("{text} is an EVM address; write its id, such as \"0.0.1234\"")
        })
    }

    fn described(&self, id: EntityId, written: &ContractDescription) -> Result<Described, String> {
        let router = self.router(id, written)?;
        let built_in = router.as_ref().map(|it| kinds::functions(it.kind));
        let mut functions = BTreeMap::new();
        for function in built_in.transpose()?.into_iter().flatten() {
            functions.insert(function.signature.selector, function);
        }
        for function in &written.function {
            let function = Function::new(function, &|text| self.address(text, Named::Contract))?;
            function.check_completeness()?;
            if let Some(first) = functions.insert(function.signature.selector, function) {
                let name = first.signature.name;
                return Err(match first.special {
                    Some(_) => format!(
                        "function {name} is built into this kind of contract; remove the function's table"
                    ),
                    None => format!("function {name} is described twice"),
                });
            }
        }
        if functions.is_empty() {
            return Err(format!(
                "nothing is described for this contract; give it a kind ({}), or a [[contract.function]] table for each function",
                kinds::NAMES.join(" or ")
            ));
        }
        let recipient = |text: &String| {
            (self.address(text, Named::Account)).map_err(|error| format!("recipients: {error}"))
        };
        Ok(Described {
            id,
            recipients: (written.recipients.iter().map(recipient)).collect::<Result<_, _>>()?,
            router,
            functions,
            written: written.clone(),
        })
    }

    fn router(
        &self,
        id: EntityId,
        written: &ContractDescription,
    ) -> Result<Option<Router>, String> {
        let kind = written.kind.as_deref().map(kind).transpose()?;
        if written.quoter.is_some() && kind != Some(RouterKind::V3) {
            return Err(format!("only kind = \"{}\" has a quoter", kinds::V3));
        }
        let Some(kind) = kind else {
            let key = match (&written.max_slippage, &written.pools[..]) {
                (Some(_), _) => "max_slippage",
                (None, [_, ..]) => "pools",
                (None, []) => return Ok(None),
            };
            return Err(format!(
                "only a router has {key}; give the contract a kind, or remove {key}"
            ));
        };
        let quoter = match (kind, &written.quoter) {
            (RouterKind::V2, _) => id,
            (_, Some(quoter)) => self.id(quoter).map_err(|it| format!("quoter: {it}"))?,
            (_, None) => {
                let problem = "a v3 router needs the id of its quoter, as in quoter = \"0.0.1234\"";
                return Err(problem.to_owned());
            }
        };
        let slippage = |written| text_of(written).parse::<Slippage>();
        let max_slippage = written.max_slippage.as_ref().map(slippage).transpose();
        let max_slippage = max_slippage.map_err(|it| format!("max_slippage: {}", it.message()))?;
        if written.pools.is_empty() {
            let fee = match kind {
                RouterKind::V2 => "",
                RouterKind::V3 => ", fee = \"0.3%\"",
            };
            return Err(format!(
                "a router needs a list of the pools that swaps may use, because anyone can create another pool and set its price; write pools = [{{ pair = [\"HBAR\", \"0.0.1234\"]{fee} }}]"
            ));
        }
        let pools = written.pools.iter().map(|it| self.pool(it, kind));
        let pools = pools.collect::<Result<_, _>>();
        Ok(Some(Router {
            id,
            kind,
            quoter,
            pools: pools.map_err(|it| format!("pools: {it}"))?,
            max_slippage: max_slippage.unwrap_or(Slippage::DEFAULT),
        }))
    }

    fn pool(&self, written: &PoolDescription, kind: RouterKind) -> Result<ListedPool, String> {
        const PAIR: &str = "a pair is two different assets, as in pair = [\"HBAR\", \"0.0.1234\"]";
        let asset = |text: &String| match text.trim().eq_ignore_ascii_case("HBAR") {
            true => Ok(None),
            false => self.id(text).map(Some),
        };
        let [one, other] = &written.pair[..] else {
            return Err(PAIR.to_owned());
        };
        let (one, other) = (asset(one)?, asset(other)?);
        let pair = [one.min(other), one.max(other)];
        let problem = match (kind, written.fee.as_ref().map(fee_tier).transpose()?) {
            _ if one == other => PAIR,
            (RouterKind::V2, Some(_)) => "a v2 pool has no fee tier; remove fee",
            (RouterKind::V3, None) => "a v3 pool needs its fee tier, as in fee = \"0.3%\"",
            (_, fee) => return Ok(ListedPool { pair, fee }),
        };
        Err(problem.to_owned())
    }
}

fn kind(text: &str) -> Result<RouterKind, String> {
    match &*text.trim().to_ascii_lowercase().replace(['_', ' '], "-") {
        kinds::V2 => Ok(RouterKind::V2),
        kinds::V3 => Ok(RouterKind::V3),
        other => {
            let advice = match other.contains("saucer") {
                true => format!(
                    "SaucerSwap's V1 router is a \"{}\", and its V2 router a \"{}\"",
                    kinds::V2,
                    kinds::V3
                ),
                false => format!("write \"{}\" or \"{}\"", kinds::V2, kinds::V3),
            };
            Err(format!("{} is not a kind; {advice}", quote(text)))
        }
    }
}

fn fee_tier(written: &Value) -> Result<u32, String> {
    let text = text_of(written);
    let fee = match text.trim().parse() {
        Ok(millionths) => Slippage::from_millionths(millionths),
        Err(_) => text.parse().ok(),
    };
    fee.map(Slippage::millionths).ok_or_else(|| {
        let text = quote(&text);
        format!("{text} is not a fee tier; write it as \"0.3%\", or in millionths as 3000")
    })
}

/// The description in plain words. An approval is bound to them.
impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |all: Vec<String>| all.join(", ");
        write!(f, "Contract {}", self.id)?;
        if let Some(router) = &self.router {
            let slippage = router.max_slippage;
            write!(f, " swaps listed tokens within {slippage} of a fresh quote")?;
            if router.kind == RouterKind::V3 {
                write!(f, " from {}", router.quoter)?;
            }
            write!(f, ", only in these pools: {}", router.pools_in_words())?;
        }
        let own = self.functions.values().filter(|it| it.special.is_none());
        let own: Vec<_> = own.map(Function::to_string).collect();
        if !own.is_empty() {
            let and = self.router.as_ref().map_or("", |_| ", and");
            write!(f, "{and} has these functions: {}", list(own))?;
        }
        let others = self.recipients.iter().map(|it| format!(", {it}"));
        let others: String = others.collect();
        write!(
            f,
            ". Whatever the contract pays out may go only to the user{others}."
        )
    }
}
