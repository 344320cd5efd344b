use crate::handling::{Asked, Question};
use crate::ledger::ids::{EntityId, id};
use crate::ledger::time::{at_second, timestamp};
use crate::ledger::{LEDGER_ID, Outcome, Status, ensure};
use crate::pb;

impl Question for pb::TokenGetInfoQuery {
    type Answer = pb::TokenGetInfoResponse;

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let token = asked.state.token(&self.token)?;
        let info = pb::TokenInfo {
            token_id: id(token.num),
            decimals: token.decimals,
            total_supply: token.total_supply.unsigned_abs(),
            treasury: id(token.treasury),
            default_freeze_status: token.freeze_status(token.freeze_default).into(),
            default_kyc_status: token.kyc_status(false).into(),
            pause_status: token.pause_status().into(),
            deleted: token.deleted,
            auto_renew_account: token.auto_renew_account.map(id),
            auto_renew_period: token
                .auto_renew_period
                .map(|seconds| pb::Duration { seconds }),
            expiry: Some(at_second(token.expiry)),
            token_type: token.kind().into(),
            supply_type: token.supply_type().into(),
            max_supply: token.max_supply.unwrap_or(0),
            ledger_id: LEDGER_ID.to_vec(),
            name: token.name,
            symbol: token.symbol,
            memo: token.memo,
            metadata: token.metadata,
            custom_fees: token.custom_fees,
            admin_key: token.admin_key,
            kyc_key: token.kyc_key,
            freeze_key: token.freeze_key,
            wipe_key: token.wipe_key,
            supply_key: token.supply_key,
            fee_schedule_key: token.fee_schedule_key,
            pause_key: token.pause_key,
            metadata_key: token.metadata_key,
        };
        Ok(Self::Answer {
            header: None,
            token_info: Some(info),
        })
    }
}

impl Question for pb::TokenGetNftInfoQuery {
    type Answer = pb::TokenGetNftInfoResponse;

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let wanted = self.nft_id.ok_or(Status::InvalidNftId)?;
        let token = wanted.token_id.num().ok_or(Status::InvalidTokenId)?;
        ensure(
            wanted.serial_number > 0,
            Status::InvalidTokenNftSerialNumber,
        )?;
        let nft = asked.state.nft(token, wanted.serial_number)?;
        let info = pb::TokenNftInfo {
            nft_id: self.nft_id,
            account_id: nft.owner.map(id),
            creation_time: Some(timestamp(nft.created)),
            metadata: nft.metadata,
            ledger_id: LEDGER_ID.to_vec(),
            spender_id: nft.spender.map(id),
        };
        Ok(Self::Answer {
            header: None,
            nft: Some(info),
        })
    }
}
