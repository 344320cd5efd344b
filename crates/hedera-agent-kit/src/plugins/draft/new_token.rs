//! A token about to be created.

use hak_core::AnyKey;

use super::custom_fees::CustomFees;
use super::prelude::*;
use super::roles::Roles;
use super::{AUTO_RENEW_PERIOD, units, with_settings};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SupplyType {
    Finite,
    Infinite,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TokenType {
    Fungible,
    Nft,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NewToken {
    pub(crate) token_name: String,
    pub(crate) token_symbol: String,
    pub(crate) token_type: TokenType,
    pub(crate) decimals: u32,
    pub(crate) initial_supply: Amount,
    /// `None` is infinite.
    pub(crate) max_supply: Option<Amount>,
    pub(crate) treasury_account_id: EntityId,
    pub(crate) auto_renew_account_id: EntityId,
    #[serde(flatten)]
    pub(crate) keys: Roles<AnyKey>,
    pub(crate) freeze_default: bool,
    pub(crate) token_memo: String,
    pub(crate) metadata: String,
    pub(crate) custom_fees: CustomFees,
}

/// The cap that a supply type and a maximum mean together. A supply is finite unless it is said not to be.
pub(crate) fn cap(
    supply_type: Option<SupplyType>,
    max_supply: Option<Amount>,
    default: u64,
) -> Result<Option<Amount>> {
    match (supply_type, max_supply) {
        (Some(SupplyType::Infinite), Some(_)) => Err(Error::invalid_param(
            "maxSupply",
            "an infinite supply has no maximum; leave out maxSupply, or make supplyType finite",
        )),
        (Some(SupplyType::Infinite), None) => Ok(None),
        (_, max_supply) => Ok(Some(max_supply.unwrap_or(default.into()))),
    }
}

/// The bytes of a `metadata` parameter: hex after `0x`, and otherwise the text itself.
pub(crate) fn metadata_bytes(text: &str) -> Result<Vec<u8>> {
    match text.strip_prefix("0x") {
        Some(digits) => hex::decode(digits).map_err(|_| {
            Error::invalid_param("metadata", "what follows 0x must be pairs of hex digits")
        }),
        None => Ok(text.into()),
    }
}

impl NewToken {
    /// A token with no supply, keys or fees.
    pub(crate) async fn plain(
        token_type: TokenType,
        token_name: String,
        token_symbol: String,
        treasury: Option<Address>,
        cx: &Context,
    ) -> Result<Self> {
        Ok(Self {
            token_name,
            token_symbol,
            token_type,
            decimals: 0,
            initial_supply: Amount::ZERO,
            max_supply: None,
            treasury_account_id: cx.account_or_default(treasury).await?,
            auto_renew_account_id: cx.account()?,
            keys: Roles::only_supply(None),
            freeze_default: false,
            token_memo: String::new(),
            metadata: String::new(),
            custom_fees: CustomFees::default(),
        })
    }

    pub(crate) fn create(&self) -> Result<CoreAction> {
        let (initial_supply, max_supply) = self.supplies()?;
        let custom_fees = self.custom_fees.to_wire(None, self.decimals)?;
        let token_type = match self.token_type {
            TokenType::Fungible => pb::TokenType::FungibleCommon,
            TokenType::Nft => pb::TokenType::NonFungibleUnique,
        };
        let supply_type = self.max_supply.map_or(pb::TokenSupplyType::Infinite, |_| {
            pb::TokenSupplyType::Finite
        });
        let create = pb::TokenCreateTransactionBody {
            name: self.token_name.clone(),
            symbol: self.token_symbol.clone(),
            token_type: token_type.into(),
            decimals: self.decimals,
            initial_supply: initial_supply.unsigned_abs(),
            supply_type: supply_type.into(),
            max_supply,
            treasury: Some(self.treasury_account_id.into()),
            admin_key: self.keys.admin_key.as_ref().map(Into::into),
            kyc_key: self.keys.kyc_key.as_ref().map(Into::into),
            freeze_key: self.keys.freeze_key.as_ref().map(Into::into),
            wipe_key: self.keys.wipe_key.as_ref().map(Into::into),
            supply_key: self.keys.supply_key.as_ref().map(Into::into),
            fee_schedule_key: self.keys.fee_schedule_key.as_ref().map(Into::into),
            pause_key: self.keys.pause_key.as_ref().map(Into::into),
            metadata_key: self.keys.metadata_key.as_ref().map(Into::into),
            freeze_default: self.freeze_default,
            expiry: None,
            auto_renew_account: Some(self.auto_renew_account_id.into()),
            auto_renew_period: Some(AUTO_RENEW_PERIOD),
            memo: self.token_memo.clone(),
            metadata: metadata_bytes(&self.metadata)?,
            custom_fees,
        };
        propose(Data::TokenCreation(create), None)
    }

    /// The initial and maximum supply in base units, the latter 0 if it is infinite.
    fn supplies(&self) -> Result<(i64, i64)> {
        let initial = units("initialSupply", self.initial_supply, self.decimals)?;
        let Some(max) = self.max_supply else {
            return Ok((initial, 0));
        };
        let refuse = |problem: String| Error::invalid_param("maxSupply", problem);
        if max.is_zero() {
            return Err(refuse("must be more than 0".to_owned()));
        }
        if max < self.initial_supply {
            return Err(refuse(format!(
                "is {max}, which is less than the initialSupply of {}; raise maxSupply",
                self.initial_supply
            )));
        }
        let max = max
            .to_units(self.decimals)
            .map_err(|error| refuse(format!("with {} decimals, {error}", self.decimals)))?;
        Ok((initial, max))
    }

    pub(crate) fn report(&self, receipt: &Receipt) -> Output {
        let id = receipt
            .token_id
            .map(|id| format!(" {id}"))
            .unwrap_or_default();
        let what = match self.token_type {
            TokenType::Fungible => format!(
                "token{id} with {} decimals, an initial supply of {}",
                self.decimals, self.initial_supply
            ),
            TokenType::Nft => format!("NFT collection{id} with no NFTs yet"),
        };
        let cap = self
            .max_supply
            .map_or("no maximum supply".to_owned(), |max| {
                format!("a maximum supply of {max}")
            });
        let keys = match listed(self.keys.set().map(|(param, ..)| param)) {
            keys if keys.is_empty() => {
                "It has no keys, so it can never be minted or changed".to_owned()
            }
            keys => format!("Its keys: {keys}"),
        };
        let lead = format!(
            "Created {what} and {cap}. Its treasury is {}. {keys}.",
            self.treasury_account_id
        );
        let settings = [
            ("Custom fees", self.custom_fees.in_words()),
            (
                "New holders",
                self.freeze_default.then(|| "start frozen".to_owned()),
            ),
        ];
        with_settings(&lead, settings).with("maxSupply", self.max_supply)
    }
}
