//! Whose authority a call has.

use pb::key::Key::{ContractId, DelegatableContractId};

use super::*;

const NOT_ITS_KEY: i64 = 326;

fn key_of(kind: fn(pb::ContractId) -> pb::key::Key, runner: i64) -> Option<pb::Key> {
    let key = contract(runner).map(kind);
    Some(pb::Key { key })
}

/// An account that the operator or the contract can sign for.
fn shared_with(network: &Network, runner: i64, receiver_sig_required: bool) -> i64 {
    let body = pb::CryptoCreateTransactionBody {
        key: ask::threshold(1, [key(ROLES), key_of(ContractId, runner)]),
        receiver_sig_required,
        max_automatic_token_associations: -1,
        ..ask::plain_account()
    };
    let record = network.ok(Data::CryptoCreateAccount(body), &[ROLES]);
    account_num(&record.receipt.unwrap().account_id)
}

fn minting(token: i64) -> Step {
    let function = mintTokenCall {
        token: long_zero(token),
        amount: 5,
        metadata: Vec::new(),
    };
    to(HTS, &function)
}

#[test]
fn a_signature_gives_a_contract_no_power() {
    let (network, token, _) = funded_runner();
    let body = Create {
        admin_key: key(ROLES),
        ..with_code(runner_code(Vec::new()))
    };
    let created = network.ok(Data::ContractCreateInstance(body), &[ROLES]);
    let runner = contract_num(&created.receipt.unwrap().contract_id);
    let associate = associateTokenCall {
        account: alias(ALICE),
        token: long_zero(token),
    };
    let steps = vec![
        send_classic(token, alias(OPERATOR), alias(BOB), 1),
        send_hbar(alias(OPERATOR), alias(BOB), 1),
        to(HTS, &associate),
        minting(token),
    ];
    let ran = transact(&network, OPERATOR, through(runner, steps), &[ALICE, ROLES]);
    assert_eq!(ran.codes(), [292, 292, NOT_ITS_KEY, NOT_ITS_KEY]);
    assert_eq!(network.holds(OPERATOR, token), Some(SUPPLY - 100));
}

#[test]
fn an_account_that_calls_directly_acts_for_itself_alone() {
    let (network, token, _) = funded_runner();
    let send = send_classic(token, alias(OPERATOR), alias(BOB), 1);
    let cosigned = transact(&network, ALICE, directly(send.clone()), &[OPERATOR]);
    assert_eq!(cosigned.code(), 292);
    assert_eq!(act(&network, OPERATOR, send).code(), OK);
    assert_eq!(act(&network, OPERATOR, minting(token)).code(), NOT_ITS_KEY);
    assert_eq!(act(&network, ROLES, minting(token)).code(), OK);
    assert_eq!(network.holds(OPERATOR, token), Some(SUPPLY - 96));
}

#[test]
fn a_classic_transfer_spends_an_allowance_that_the_caller_has() {
    let (network, token, runner) = funded_runner();
    network.ok(ask::approve(Some(token), OPERATOR, runner, 10), &[]);
    network.ok(ask::approve(None, OPERATOR, runner, 10), &[]);
    let take = || send_classic(token, alias(OPERATOR), alias(BOB), 6);
    let take_hbar = || send_hbar(alias(OPERATOR), long_zero(runner), 6);
    let data = through(runner, vec![take(), take(), take_hbar(), take_hbar()]);
    let ran = transact(&network, ALICE, data, &[]);
    assert_eq!(ran.codes(), [OK, 293, OK, 293]);
    assert_eq!(network.holds(BOB, token), Some(6));
    assert_eq!(network.balance(runner), 1006);
    let child = ran.on_mirror(&network, "transactions/{}?nonce=1");
    let debit = &child["transactions"][0]["token_transfers"][0];
    assert_eq!(
        json!([debit["amount"], debit["is_approval"]]),
        json!([-6, true])
    );
}

#[test]
fn a_contract_in_an_accounts_key_signs_for_it() {
    let (network, token, runner) = funded_runner();
    let shared = shared_with(&network, runner, false);
    network.ok(ask::give(token, OPERATOR, shared, 10), &[]);
    let send = || vec![send_classic(token, long_zero(shared), alias(BOB), 3)];
    assert_eq!(perform(&network, runner, send()).codes(), [OK]);
    assert_eq!(
        perform(&network, new_runner(&network), send()).codes(),
        [292]
    );
    assert_eq!(network.holds(shared, token), Some(7));
}

#[test]
fn a_receiver_who_must_sign_takes_only_from_a_contract_in_its_key() {
    let (network, token, runner) = funded_runner();
    let (shared, other) = (shared_with(&network, runner, true), new_runner(&network));
    network.ok(ask::give(token, OPERATOR, other, 10), &[]);
    let send = |from| vec![send_classic(token, long_zero(from), long_zero(shared), 3)];
    let signed = transact(&network, OPERATOR, through(other, send(other)), &[ROLES]);
    assert_eq!(signed.codes(), [NOT_ITS_KEY]);
    assert_eq!(perform(&network, runner, send(runner)).codes(), [OK]);

    let pay = |from| perform(&network, from, vec![paying(long_zero(shared), 5)]).status();
    assert_eq!(
        [pay(other), pay(runner)],
        [Status::InvalidSignature, Status::Success]
    );
    assert_eq!(network.holds(shared, token), Some(3));
    assert_eq!(network.balance(shared), 100 * HBAR + 5);
}

#[test]
fn a_library_has_only_its_callers_delegatable_keys() {
    let network = Network::new();
    let (runner, library) = (new_runner(&network), new_runner(&network));
    for (kind, in_library, minted) in [
        (ContractId as fn(_) -> _, NOT_ITS_KEY, 5),
        (DelegatableContractId, OK, 10),
    ] {
        let token = network.new_token(pb::TokenCreateTransactionBody {
            supply_key: key_of(kind, runner),
            ..ask::fungible()
        });
        let delegated = nested(Kind::DelegateCall, library, vec![minting(token)]);
        let endings = perform(&network, runner, vec![minting(token), delegated]).endings();
        let inner = runCall::abi_decode_returns(&endings[1].output).unwrap();
        assert_eq!(first_word(&inner[0].output), in_library);
        assert_eq!(network.holds(OPERATOR, token), Some(SUPPLY + minted));
    }
}

/// It would otherwise act as whoever had called it.
#[test]
fn a_contract_cannot_delegate_to_a_token_or_the_token_service() {
    let (network, token, runner) = funded_runner();
    let steps = [
        send_erc(token, alias(BOB), 1),
        send_classic(token, alias(OPERATOR), alias(BOB), 1),
    ];
    let kind = Kind::DelegateCall;
    let steps = steps.map(|step| Step { kind, ..step }).into();
    assert_eq!(perform(&network, runner, steps).successes(), [false, false]);
    assert_eq!(network.holds(BOB, token), None);
}

#[test]
fn contracts_and_accounts_sign_schedules() {
    let (network, _, runner) = funded_runner();
    let shared = shared_with(&network, runner, false);
    let schedule = |from, tinybars| {
        let body = ask::schedule(pay(from, CAROL, tinybars));
        let receipt = network.ok(Data::ScheduleCreate(body), &[]).receipt;
        long_zero(receipt.unwrap().schedule_id.unwrap().schedule_num)
    };
    let authorize = |it| {
        let data = abi!("authorizeSchedule(address)", it);
        step(Kind::Call, long_zero(0x16b), data)
    };
    let (first, second, alices) = (schedule(shared, 1), schedule(shared, 2), schedule(ALICE, 4));
    let before = network.balance(CAROL);
    perform(&network, runner, vec![authorize(first), reverting()]);
    assert_eq!(network.balance(CAROL), before);

    let steps = [first, first, second, alices].map(authorize).into();
    let ran = transact(&network, ALICE, through(runner, steps), &[]);
    assert_eq!(ran.codes()[3], Status::NoNewValidSignatures as i64);
    assert_eq!(network.balance(CAROL), before + 3);

    let sign = step(Kind::Call, alices, abi!("signSchedule()"));
    assert_eq!(act(&network, ALICE, sign).code(), OK);
    assert_eq!(network.balance(CAROL), before + 7);
}
