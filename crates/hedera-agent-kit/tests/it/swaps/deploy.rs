//! Puts Uniswap's contracts, tokens and pools on a sandbox.

use alloy_primitives::aliases::{I24, U24};
use alloy_primitives::{Address, U160, U256};
use alloy_sol_types::{SolCall, SolValue, sol};
use hedera_agent_kit::Signer;
use hedera_agent_kit::proto::{self as pb, transaction_body::Data};
use hedera_agent_kit::sandbox::{self, Sandbox};
use serde::Deserialize;

use super::raw::{self, Entity, MAX_GAS};
use crate::support::mirror;

const PACKAGES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../tests/uniswap/node_modules/@uniswap"
);
const ERC20_FACTORY: i64 = 1012;
/// Leaves room in a transaction's 6 KiB for the rest of it.
const CHUNK_BYTES: usize = 5_800;
const NINETY_DAYS: pb::Duration = pb::Duration { seconds: 7_776_000 };
const MAX_TICK: i32 = 887_272;

sol! {
    function deployToken(string name, string symbol, uint8 decimals, uint256 wholeTokens);
    function addLiquidity(address a, address b, uint256 amountA, uint256 amountB, uint256 leastA, uint256 leastB, address to, uint256 deadline);
    function feeAmountTickSpacing(uint24 fee) returns (int24);
    function createAndInitializePoolIfNecessary(address token0, address token1, uint24 fee, uint160 sqrtPriceX96);
    struct Position { address token0; address token1; uint24 fee; int24 tickLower; int24 tickUpper; uint256 amount0; uint256 amount1; uint256 least0; uint256 least1; address recipient; uint256 deadline; }
    function mint(Position position);
}

/// A token, and how many of its units a pool starts with.
pub(super) type Reserve = (Address, u128);

pub(super) struct Deployer<'a> {
    pub(super) sandbox: &'a Sandbox,
    pub(super) account: Entity,
}

impl Deployer<'_> {
    #[track_caller]
    fn send(&self, data: Data) -> pb::TransactionReceipt {
        raw::send(self.sandbox, self.account.id, data).ok(self.sandbox)
    }

    #[track_caller]
    fn call(&self, to: Entity, function: &impl SolCall) {
        raw::call(self.sandbox, self.account, to, function.abi_encode(), 0).ok(self.sandbox);
    }

    fn key(&self) -> pb::Key {
        let key = sandbox::key_of(self.sandbox, self.account.id).unwrap();
        key.public_key().into()
    }

    /// `artifact` is a path under `@uniswap`, less `.json`.
    pub(super) fn contract(&self, artifact: &str, arguments: &[Address]) -> Entity {
        use pb::contract_create_transaction_body::InitcodeSource;
        let create = pb::ContractCreateTransactionBody {
            initcode_source: Some(InitcodeSource::FileId(self.file(&bytecode(artifact)))),
            constructor_parameters: arguments.iter().flat_map(SolValue::abi_encode).collect(),
            gas: MAX_GAS,
            auto_renew_period: Some(NINETY_DAYS),
            admin_key: Some(self.key()),
            // Uniswap's pools never associate themselves, and they inherit this from their factory.
            max_automatic_token_associations: -1,
            ..Default::default()
        };
        let created = self.send(Data::ContractCreateInstance(create)).contract_id;
        let Some(pb::contract_id::Contract::ContractNum(num)) = created.unwrap().contract else {
            panic!("{artifact} has no number")
        };
        Entity::numbered(num)
    }

    fn file(&self, text: &str) -> pb::FileId {
        let now = self.sandbox.now().unwrap();
        let now = hedera_agent_kit::jiff::Timestamp::try_from(now).unwrap();
        let create = pb::FileCreateTransactionBody {
            keys: Some(pb::KeyList {
                keys: vec![self.key()],
            }),
            expiration_time: Some(pb::Timestamp {
                seconds: now.as_second() + NINETY_DAYS.seconds,
                nanos: 0,
            }),
            ..Default::default()
        };
        let file_id = self.send(Data::FileCreate(create)).file_id;
        for chunk in text.as_bytes().chunks(CHUNK_BYTES) {
            let contents = chunk.to_vec();
            let append = pb::FileAppendTransactionBody { file_id, contents };
            self.send(Data::FileAppend(append));
        }
        file_id.unwrap()
    }

    pub(super) fn erc20(&self, symbol: &str, decimals: u8, whole_tokens: u64) -> Entity {
        let deploy = deployTokenCall {
            name: format!("Token {symbol}"),
            symbol: symbol.into(),
            decimals,
            wholeTokens: U256::from(whole_tokens),
        };
        let factory = Entity::numbered(ERC20_FACTORY);
        let sent = raw::call(self.sandbox, self.account, factory, deploy.abi_encode(), 0);
        let result = mirror(self.sandbox, &format!("contracts/results/{}", sent.id));
        let created = result["created_contract_ids"][0].as_str().unwrap();
        Entity::find(self.sandbox, created)
    }

    pub(super) fn hedera_token(&self, symbol: &str, decimals: u8, whole_tokens: u64) -> Entity {
        let create = pb::TokenCreateTransactionBody {
            name: format!("Token {symbol}"),
            symbol: symbol.into(),
            decimals: decimals.into(),
            initial_supply: whole_tokens * 10_u64.pow(decimals.into()),
            treasury: Some(self.account.id.into()),
            fee_schedule_key: Some(self.key()),
            ..Default::default()
        };
        let created = self.send(Data::TokenCreation(create)).token_id;
        Entity::numbered(created.unwrap().token_num)
    }

    pub(super) fn associate(&self, contract: Entity, tokens: &[Entity]) {
        self.send(Data::TokenAssociate(pb::TokenAssociateTransactionBody {
            account: Some(contract.id.into()),
            tokens: tokens.iter().map(|token| token.id.into()).collect(),
        }));
    }

    pub(super) fn v2_pool(&self, router: Entity, [a, b]: [Reserve; 2]) {
        let add = addLiquidityCall {
            a: a.0,
            b: b.0,
            amountA: U256::from(a.1),
            amountB: U256::from(b.1),
            leastA: U256::ZERO,
            leastB: U256::ZERO,
            to: self.account.address,
            deadline: U256::MAX,
        };
        self.call(router, &add);
    }

    /// Its liquidity covers every price.
    pub(super) fn v3_pool(
        &self,
        (factory, positions): (Entity, Entity),
        fee: u32,
        mut reserves: [Reserve; 2],
    ) {
        reserves.sort();
        let [(token0, amount0), (token1, amount1)] = reserves;
        let (amount0, amount1, fee) = (U256::from(amount0), U256::from(amount1), U24::from(fee));
        let root_price = ((amount1 << 160_usize) / amount0).root(2) << 16_usize;
        let create = createAndInitializePoolIfNecessaryCall {
            token0,
            token1,
            fee,
            sqrtPriceX96: U160::from(root_price),
        };
        self.call(positions, &create);

        let spacing = raw::read(self.sandbox, factory, &feeAmountTickSpacingCall { fee }).unwrap();
        let edge = I24::try_from(MAX_TICK).unwrap() / spacing * spacing;
        let position = Position {
            token0,
            token1,
            fee,
            tickLower: -edge,
            tickUpper: edge,
            amount0,
            amount1,
            least0: U256::ZERO,
            least1: U256::ZERO,
            recipient: self.account.address,
            deadline: U256::MAX,
        };
        self.call(positions, &mintCall { position });
    }
}

fn bytecode(artifact: &str) -> String {
    #[derive(Deserialize)]
    struct Artifact {
        bytecode: String,
    }
    let path = format!("{PACKAGES}/{artifact}.json");
    let text = std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("{path}: {error}. Run `npm ci --prefix tests/uniswap`."));
    serde_json::from_str::<Artifact>(&text).unwrap().bytecode
}
