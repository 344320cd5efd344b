//! Accounts, their keys and aliases, and allowances.

use prost::Message;

use crate::network::*;
use crate::requests::*;

fn pay_alias(bytes: Vec<u8>, tinybars: i64) -> Data {
    let mut entries = amounts(&[(OPERATOR, -tinybars), (0, tinybars)]);
    entries[1].account_id = alias(bytes);
    Data::CryptoTransfer(hbar_transfer(entries))
}

#[test]
fn lists_need_every_member_and_thresholds_enough() {
    let network = Network::new();
    let key = threshold(
        2,
        [key(ALICE), key(CAROL), key_list([key(BOB), key(ROLES)])],
    );
    let record = network.ok(
        Data::CryptoCreateAccount(pb::CryptoCreateTransactionBody {
            key,
            ..plain_account()
        }),
        &[],
    );
    let shared = account_num(&record.receipt.unwrap().account_id);
    let spend = |signers| network.run(pay(shared, OPERATOR, 1), signers);
    assert_eq!(spend(&[ALICE]), Receipt(Status::InvalidSignature));
    assert_eq!(spend(&[ALICE, BOB]), Receipt(Status::InvalidSignature));
    assert_eq!(spend(&[ALICE, CAROL]), SUCCESS);
    assert_eq!(spend(&[CAROL, BOB, ROLES]), SUCCESS);
}

#[test]
fn a_new_key_needs_both_keys_and_retires_the_old() {
    let network = Network::new();
    let update = pb::CryptoUpdateTransactionBody {
        account_id_to_update: account(ALICE),
        key: key(CAROL),
        ..Default::default()
    };
    let rotate = |signers| network.run(Data::CryptoUpdateAccount(update.clone()), signers);
    assert_eq!(rotate(&[ALICE]), Receipt(Status::InvalidSignature));
    assert_eq!(rotate(&[CAROL]), Receipt(Status::InvalidSignature));
    assert_eq!(rotate(&[ALICE, CAROL]), SUCCESS);
    assert_eq!(
        network.run(pay(ALICE, BOB, 1), &[ALICE]),
        Receipt(Status::InvalidSignature)
    );
    assert_eq!(network.run(pay(ALICE, BOB, 1), &[CAROL]), SUCCESS);
}

#[test]
fn a_transfer_fails_whole() {
    let network = Network::new();
    let poor = network.new_account(plain_account());
    let guarded = network.new_account(pb::CryptoCreateTransactionBody {
        receiver_sig_required: true,
        ..plain_account()
    });
    let before = network.balance(ALICE);
    let overdraft = transfer(
        &[(BOB, -HBAR), (poor, -101 * HBAR), (ALICE, 102 * HBAR)],
        [],
    );
    assert_eq!(
        network.run(overdraft, &[BOB, poor]),
        Receipt(Status::InsufficientAccountBalance)
    );
    assert_eq!([ALICE, BOB].map(|num| network.balance(num)), [before; 2]);

    assert_eq!(
        network.run(pay(OPERATOR, NOBODY, 1), &[]),
        Receipt(Status::InvalidAccountId)
    );
    assert_eq!(
        network.run(pay(OPERATOR, guarded, 1), &[]),
        Receipt(Status::InvalidSignature)
    );
    assert_eq!(network.run(pay(OPERATOR, guarded, 1), &[guarded]), SUCCESS);
    let eleven: Vec<_> = (1014..1024)
        .map(|num| (num, 1))
        .chain([(OPERATOR, -10)])
        .collect();
    assert_eq!(
        network.run(transfer(&eleven, []), &[]),
        Receipt(Status::TransferListSizeLimitExceeded)
    );
}

#[test]
fn an_address_gets_a_hollow_account_that_its_first_signature_completes() {
    let network = Network::new();
    let (hollow, address) = (1024, Secret(1024).address());
    let body = network.body(OPERATOR, pay_alias(address.clone(), 5 * HBAR));
    assert_eq!(network.send(&body, &[]), SUCCESS);
    let child = &network
        .record(&body.transaction_id)
        .child_transaction_records[0];
    assert_eq!(child.receipt.as_ref().unwrap().account_id, account(hollow));
    assert_eq!(child.evm_address, address);

    let route = format!("accounts/0x{}", hex::encode(address));
    assert!(network.get(&route)["key"].is_null());
    assert_eq!(
        network.send(&network.body(hollow, pay(hollow, ALICE, 1)), &[]),
        SUCCESS
    );
    assert_eq!(
        network.get(&route)["key"]["key"],
        hex::encode(Secret(hollow).public())
    );
}

#[test]
fn a_key_as_alias_makes_one_account_with_that_key() {
    let network = Network::new();
    let spelled = key(1024).unwrap().encode_to_vec();
    network.ok(pay_alias(spelled.clone(), HBAR), &[]);
    network.ok(pay_alias(spelled, HBAR), &[]);
    network.ok(pay_alias(Secret(1024).address(), HBAR), &[]);
    assert_eq!(network.run(pay(1024, ALICE, 3 * HBAR), &[1024]), SUCCESS);
    assert_eq!(
        network.run(pay_alias(vec![1; 7], 1), &[]),
        Receipt(Status::InvalidAliasKey)
    );
}

#[test]
fn an_account_is_deleted_only_when_it_holds_no_tokens() {
    let network = Network::new();
    let token = network.new_token(fungible());
    network.ok(give(token, OPERATOR, ALICE, 1), &[]);
    assert_eq!(
        network.run(delete_account(OPERATOR, BOB), &[]),
        Receipt(Status::AccountIsTreasury)
    );
    assert_eq!(
        network.run(delete_account(ALICE, BOB), &[ALICE]),
        Receipt(Status::TransactionRequiresZeroTokenBalances)
    );
    network.ok(give(token, ALICE, OPERATOR, 1), &[ALICE]);
    let estate = network.balance(ALICE) + network.balance(BOB);
    network.ok(delete_account(ALICE, BOB), &[ALICE]);
    assert_eq!(network.balance(BOB), estate);
    assert_eq!(
        network.run(pay(OPERATOR, ALICE, 1), &[]),
        Receipt(Status::AccountDeleted)
    );
    assert_eq!(
        network.send(&network.body(ALICE, pay(ALICE, BOB, 0)), &[]),
        Refused(Status::PayerAccountDeleted)
    );
    assert_eq!(network.get("accounts/1003")["deleted"], true);
}

#[test]
fn an_allowance_is_spent_down_by_its_spender_alone() {
    let network = Network::new();
    let token = network.new_token(fungible());
    network.ok(give(token, OPERATOR, ALICE, 500), &[]);
    for (asset, route) in [(None, "crypto"), (Some(token), "tokens")] {
        let spend = |spender, amount| {
            let data = asset.map_or(pay(ALICE, CAROL, amount), |token| {
                give(token, ALICE, CAROL, amount)
            });
            network.send(&network.body(spender, by_allowance(data)), &[])
        };
        let listed = || network.all(&format!("accounts/1003/allowances/{route}"), "allowances");
        assert_eq!(
            network.run(approve(asset, ALICE, BOB, 100), &[]),
            Receipt(Status::InvalidSignature)
        );
        network.ok(approve(asset, ALICE, BOB, 100), &[ALICE]);
        assert_eq!(
            spend(OPERATOR, 1),
            Receipt(Status::SpenderDoesNotHaveAllowance)
        );
        assert_eq!(spend(BOB, 60), SUCCESS);
        assert_eq!(spend(BOB, 41), Receipt(Status::AmountExceedsAllowance));
        assert_eq!(
            [&listed()[0]["amount"], &listed()[0]["amount_granted"]],
            [40, 100]
        );
        network.ok(approve(asset, ALICE, BOB, 0), &[ALICE]);
        assert_eq!(spend(BOB, 1), Receipt(Status::SpenderDoesNotHaveAllowance));
        assert!(listed().is_empty());
    }
}

#[test]
fn an_nft_approval_ends_with_the_transfer_and_approval_for_all_does_not() {
    let network = Network::new();
    let token = network.new_collection(Vec::new());
    let take = |serial| {
        network.send(
            &network.body(
                BOB,
                by_allowance(transfer(&[], [nft(token, serial, OPERATOR, BOB)])),
            ),
            &[],
        )
    };
    network.ok(approve_nfts(token, OPERATOR, BOB, &[1]), &[]);
    assert_eq!(take(2), Receipt(Status::SpenderDoesNotHaveAllowance));
    assert_eq!(take(1), SUCCESS);
    network.ok(transfer(&[], [nft(token, 1, BOB, OPERATOR)]), &[BOB]);
    assert_eq!(take(1), Receipt(Status::SpenderDoesNotHaveAllowance));
    network.ok(approve_nfts(token, OPERATOR, BOB, &[]), &[]);
    assert_eq!([1, 2].map(take), [SUCCESS, SUCCESS]);
}

#[test]
fn staking_to_a_node_starts_a_period_at_midnight() {
    use pb::crypto_create_transaction_body::StakedId::StakedNodeId;
    let network = Network::new();
    let staked = |node| pb::CryptoCreateTransactionBody {
        staked_id: Some(StakedNodeId(node)),
        ..plain_account()
    };
    assert_eq!(
        network.run(Data::CryptoCreateAccount(staked(4)), &[]),
        Receipt(Status::InvalidStakingId)
    );
    let shown = network.get(&format!("accounts/{}", network.new_account(staked(3))));
    let created: i64 = shown["created_timestamp"]
        .as_str()
        .unwrap()
        .split_once('.')
        .unwrap()
        .0
        .parse()
        .unwrap();
    assert_eq!(
        shown["stake_period_start"],
        format!("{}.000000000", created - created % 86_400)
    );
    assert!(network.get("accounts/1002")["stake_period_start"].is_null());
}

#[test]
fn only_an_address_from_another_key_needs_its_own_signature() {
    let network = Network::new();
    for (owner, address, signers, end) in [
        (2000, 2000, &[][..], SUCCESS),
        (2000, 2001, &[], Receipt(Status::InvalidSignature)),
        (2000, 2001, &[2001], SUCCESS),
    ] {
        let body = pb::CryptoCreateTransactionBody {
            key: key(owner),
            alias: Secret(address).address(),
            ..plain_account()
        };
        assert_eq!(network.run(Data::CryptoCreateAccount(body), signers), end);
    }
}
