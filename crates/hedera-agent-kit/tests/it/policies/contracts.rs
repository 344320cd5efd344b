//! `allow_contracts`, and when an ERC call is believed.

use hedera_agent_kit::proto::{self, transaction_body::Data};
use serde_json::{Value, json};

use super::world::*;

const TRANSFER: &str = "transfer_erc20_tool";
const APPROVE: &str = "approve_erc20_tool";

fn transfer(contract: &str, amount: impl Into<Value>) -> Value {
    json!({ "contractId": contract, "recipientAddress": BOB, "amount": amount.into() })
}

/// A call of `selector` with Bob's address, `word` and then `tail`.
fn call(contract: &str, selector: &str, word: [u8; 32], tail: &[u8]) -> Value {
    let contract = Some(proto::contract_id::Contract::ContractNum(
        id(contract).num() as i64,
    ));
    let function_parameters = [
        &hex::decode(selector).unwrap()[..],
        &[0; 12],
        &id(BOB).to_evm_address(),
        &word,
        tail,
    ]
    .concat();
    let contract_id = Some(proto::ContractId {
        contract,
        ..Default::default()
    });
    raw(Data::ContractCall(proto::ContractCallTransactionBody {
        contract_id,
        gas: 100_000,
        amount: 0,
        function_parameters,
    }))
}

#[tokio::test]
async fn an_erc_call_is_believed_only_of_a_named_contract() {
    let world = World::new();
    let (named, other) = (world.erc20().await, world.erc20().await);
    let kit =
        world.kit(json!({ "type": "max_amount", "limits": { &named: "1.5", "*": "unlimited" } }));
    passes(&kit, TRANSFER, transfer(&named, 1.5)).await;
    passes(&kit, TRANSFER, transfer(&world.evm_address(&named), 1.5)).await;
    let refusal = world
        .blocks(&kit, TRANSFER, transfer(&named, "1.500000000000000001"))
        .await;
    assert_eq!(
        refusal["details"],
        json!({ "limit": "1.5", "actual": "1.500000000000000001", "asset": named })
    );
    world
        .blocks(
            &kit,
            APPROVE,
            json!({ "contractId": named, "spenderAddress": BOB, "amount": 2 }),
        )
        .await;
    passes(
        &kit,
        APPROVE,
        json!({ "contractId": named, "spenderAddress": BOB, "amount": 0 }),
    )
    .await;

    for (tool, params) in [
        (TRANSFER, transfer(&other, 1)),
        // The greatest allowance, an unknown function, and bytes after the arguments.
        (RAW, call(&named, "095ea7b3", [0xff; 32], &[])),
        (RAW, call(&named, "12345678", [0; 32], &[])),
        (RAW, call(&named, "a9059cbb", [0; 32], &[1])),
    ] {
        assert_eq!(
            world.blocks(&kit, tool, params).await["details"]["actual"],
            "unbounded"
        );
    }
    let list = world.kit(json!({ "type": "block_recipients", "accounts": [BOB] }));
    world
        .blocks(&list, RAW, call(&named, "a9059cbb", [0; 32], &[1]))
        .await;
}

#[tokio::test]
async fn an_erc721_number_is_a_serial_and_not_an_amount() {
    let world = World::new();
    let art = world.erc721().await;
    let kit = |count| world.kit(json!({ "type": "max_amount", "limits": { &art: count } }));
    let serial = |serial| json!({ "contractId": art, "toAddress": BOB, "tokenId": serial });
    world
        .blocks(&kit(0), "transfer_erc721_tool", serial(0))
        .await;
    world
        .blocks(
            &kit(0),
            "approve_erc721_tool",
            json!({ "contractId": art, "spenderAddress": BOB, "tokenId": 0 }),
        )
        .await;
    world
        .blocks(
            &kit(0),
            "mint_erc721_tool",
            json!({ "contractId": art, "toAddress": BOB }),
        )
        .await;
    world
        .blocks(
            &kit(9),
            "approve_erc721_tool",
            json!({ "contractId": art, "spenderAddress": BOB, "allTokens": true }),
        )
        .await;
    passes(&kit(0), "mint_erc721_tool", json!({ "contractId": art })).await;
    passes(&kit(1), "transfer_erc721_tool", serial(2)).await;
    world
        .blocks(
            &world.kit(json!({ "type": "max_mint", "limits": {} })),
            "mint_erc721_tool",
            json!({ "contractId": art }),
        )
        .await;
}

#[tokio::test]
async fn a_hedera_token_called_as_a_contract_is_the_same_asset() {
    let world = World::new();
    let token = world
        .token_of(
            DAVE,
            json!({ "customFees": { "fixed": [{ "amount": 7 }] } }),
        )
        .await;
    let kit = world.kit(json!({ "type": "max_amount", "limits": { &token: 1 } }));
    let mut word = [0; 32];
    word[31] = 101;
    let run = preview(&kit, RAW, call(&token, "a9059cbb", word, &[])).await;
    assert_eq!(
        outflows(&run["effects"]),
        json!({ "HBAR": "7", &token: "1.01" })
    );
}

#[tokio::test]
async fn only_listed_contracts_and_functions_are_called() {
    let world = World::new();
    let (listed, other) = (world.erc20().await, world.erc20().await);
    let approve = json!({ "contractId": listed, "spenderAddress": BOB, "amount": 1 });
    for contracts in [
        json!([{ "id": listed, "functions": ["transfer"] }]),
        json!([{ "id": world.evm_address(&listed), "functions": ["function transfer(address to, uint amount)"] }]),
        json!({ &listed: ["0xA9059CBB"] }),
    ] {
        let kit = world.kit(json!({ "type": "allow_contracts", "contracts": contracts }));
        passes(&kit, TRANSFER, transfer(&listed, 1)).await;
        world.blocks(&kit, APPROVE, approve.clone()).await;
        assert_eq!(
            world.blocks(&kit, TRANSFER, transfer(&other, 1)).await["details"]["actual"],
            other
        );
    }
    let kit = world.kit(json!({ "type": "allow_contracts", "contracts": [listed] }));
    passes(&kit, APPROVE, approve).await;
    passes(&kit, PAY, pay_to(BOB, 1)).await;
    says(
        &world
            .blocks(
                &kit,
                "deploy_contract_tool",
                json!({ "bytecode": "0x6000" }),
            )
            .await,
        "constructor",
    );
}

#[tokio::test]
async fn a_listed_contract_is_believed_by_every_policy() {
    let world = World::new();
    let erc20 = world.erc20().await;
    let kit = world.kit(json!([
        { "type": "allow_contracts", "contracts": [erc20, "0.0.1012"] },
        { "type": "allow_recipients", "accounts": [BOB] },
        { "type": "max_amount", "limits": { "*": 5 } },
    ]));
    passes(&kit, TRANSFER, transfer(&erc20, 5)).await;
    passes(
        &kit,
        "create_erc20_tool",
        json!({ "tokenName": "Tin", "tokenSymbol": "TIN", "initialSupply": 1000 }),
    )
    .await;
    world.blocks(&kit, TRANSFER, transfer(&erc20, 6)).await;
    world
        .blocks(
            &kit,
            TRANSFER,
            json!({ "contractId": erc20, "recipientAddress": CAROL, "amount": 1 }),
        )
        .await;
}
