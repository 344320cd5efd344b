//! What a revert undoes, and HBAR that both the EVM and the token service move.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::*;

#[test]
fn a_frame_that_reverts_takes_its_transfers_logs_and_accounts_with_it() {
    let (network, token, runner) = funded_runner();
    let deeper = vec![send_erc(token, Address::repeat_byte(7), 4)];
    let undone = vec![
        send_erc(token, alias(BOB), 2),
        nested(Kind::Call, runner, deeper),
        step(Kind::Create2, Address::ZERO, runner_code(Vec::new())),
        reverting(),
    ];
    let steps = vec![
        send_erc(token, alias(ALICE), 1),
        nested(Kind::Call, runner, undone),
        send_erc(token, alias(ALICE), 8),
    ];
    let ran = perform(&network, runner, steps);
    assert_eq!(ran.successes(), [true, false, true]);
    let held = [runner, ALICE, BOB].map(|holder| network.holds(holder, token));
    assert_eq!(held, [Some(91), Some(9), None]);
    assert_eq!(ran.logs().len(), 2);
    let (kept, reverted) = (Status::Success, Status::RevertedSuccess);
    assert_eq!(ran.child_statuses(), [kept, reverted, reverted, kept]);
    assert!(ran.children[1].token_transfer_lists.is_empty());
    assert_eq!(new_runner(&network), runner + 1);
}

#[test]
fn a_transaction_that_fails_keeps_only_its_childrens_statuses() {
    let (network, token, runner) = funded_runner();
    let steps = vec![
        send_erc(token, alias(ALICE), 1),
        send_erc(token, alias(ALICE), 500),
        reverting(),
    ];
    let ran = perform(&network, runner, steps);
    assert_eq!(ran.status(), Status::ContractRevertExecuted);
    assert_eq!(
        ran.child_statuses(),
        [Status::RevertedSuccess, Status::InsufficientTokenBalance]
    );
    assert_eq!(network.holds(runner, token), Some(100));
}

#[test]
fn a_static_call_and_a_query_cannot_write() {
    let (network, token, runner) = funded_runner();
    let send = send_erc(token, alias(ALICE), 1);
    let steps = vec![
        step(Kind::StaticCall, send.to, send.data.to_vec()),
        nested(Kind::StaticCall, runner, vec![send]),
    ];
    let ran = perform(&network, runner, steps);
    assert_eq!(ran.successes(), [false, true]);
    assert!(ran.children.is_empty());
    assert_eq!(
        calls::local_call(&network, token, &Erc::associateCall {}).0,
        Status::LocalCallModificationException
    );
    assert_eq!(network.holds(runner, token), Some(100));
}

#[test]
fn the_evm_and_the_token_service_see_the_same_hbar() {
    let network = Network::new();
    let (runner, other) = (new_runner(&network), new_runner(&network));
    let (own, others) = (long_zero(runner), long_zero(other));
    let balance = |of| step(Kind::Balance, of, Vec::new());
    let undone = vec![send_hbar(own, others, 300), reverting()];
    let steps = vec![
        nested(Kind::Call, runner, undone),
        balance(others),
        paying(alias(ALICE), 600),
        send_hbar(own, others, 401),
        send_hbar(own, others, 400),
        balance(others),
        paying(alias(ALICE), 1),
    ];
    let before = network.balance(ALICE);
    let ran = perform(&network, runner, steps);
    let endings = ran.endings();
    let words = [1, 3, 4, 5].map(|place| first_word(&endings[place].output));
    let short = Status::InsufficientAccountBalance as i64;
    assert_eq!(words, [1000, short, OK, 1400]);
    assert!(!endings[6].succeeded);
    assert_eq!(
        [runner, other, ALICE].map(|num| network.balance(num)),
        [0, 1400, before + 600]
    );
    let moves = |record: &pb::TransactionRecord| record.transfer_list.clone().unwrap();
    assert_eq!(
        moves(&ran.children[2]).account_amounts,
        amounts(&[(runner, -400), (other, 400)])
    );
    let own_part = amounts(&[(runner, -600)]).remove(0);
    assert!(moves(&ran.record).account_amounts.contains(&own_part));
}

#[test]
fn a_transfer_that_runs_out_of_gas_moves_no_hbar() {
    let network = Network::new();
    let runner = new_runner(&network);
    let send = send_hbar(long_zero(runner), alias(ALICE), 400);
    let to_new = send_hbar(long_zero(runner), Address::repeat_byte(7), 500);
    // Enough for a transfer, and not for a new account.
    let body = pb::ContractCallTransactionBody {
        gas: 600_000,
        ..call_body(
            runner,
            &runCall {
                steps: vec![to_new, send],
            },
        )
    };
    let ran = transact(&network, OPERATOR, Data::ContractCall(body), &[]);
    assert_eq!(
        ran.child_statuses(),
        [Status::InsufficientGas, Status::Success]
    );
    assert_eq!(network.balance(runner), 600);
}

#[test]
fn a_payer_cannot_give_away_what_its_gas_costs() {
    let network = Network::new();
    let payer = network.new_account(ask::plain_account());
    let give = |tinybars| send_hbar(long_zero(payer), alias(ALICE), tinybars);
    assert_eq!(
        act(&network, payer, give(99 * HBAR)).code(),
        Status::InsufficientAccountBalance as i64
    );
    assert_eq!(act(&network, payer, give(80 * HBAR)).code(), OK);
}

fn random_steps(rng: &mut StdRng, token: i64, runners: [i64; 2], depth: u8) -> Vec<Step> {
    let [first, second] = runners.map(long_zero);
    let parties = [first, second, Address::repeat_byte(9), long_zero(CAROL)];
    let steps = (0..rng.random_range(1..4)).map(|_| {
        let (from, receiver) = (*parties[..2].choose(rng).unwrap(), parties.choose(rng));
        let (receiver, amount) = (*receiver.unwrap(), rng.random_range(0..30));
        match rng.random_range(0..if depth > 0 { 8 } else { 5 }) {
            0 => paying(receiver, amount),
            1 => send_hbar(from, receiver, amount),
            2 => send_erc(token, receiver, amount),
            3 => send_classic(token, from, receiver, amount),
            4 if depth < 2 => reverting(),
            _ => {
                let kind = *[Kind::Call, Kind::Call, Kind::DelegateCall]
                    .choose(rng)
                    .unwrap();
                let runner = *runners.choose(rng).unwrap();
                nested(kind, runner, random_steps(rng, token, runners, depth - 1))
            }
        }
    });
    steps.collect()
}

#[test]
fn the_records_of_random_programs_add_up_to_the_balances() {
    let (network, mut rng) = (Network::new(), StdRng::seed_from_u64(23));
    let token = network.new_token(pb::TokenCreateTransactionBody {
        custom_fees: vec![ask::fee(BOB, ask::fixed(3, None))],
        ..ask::fungible()
    });
    let runners = [new_runner(&network), new_runner(&network)];
    for runner in runners {
        network.ok(ask::give(token, OPERATOR, runner, 500), &[]);
    }
    let watched = [runners[0], runners[1], runners[1] + 1, BOB, CAROL];
    // This makes the third of the watched accounts.
    perform(
        &network,
        runners[0],
        vec![paying(Address::repeat_byte(9), 1)],
    );
    let balances =
        || watched.map(|it| [network.balance(it), network.holds(it, token).unwrap_or(0)]);
    let (mut expected, mut statuses) = (balances(), Vec::new());
    for _ in 0..80 {
        let steps = random_steps(&mut rng, token, runners, 2);
        if steps.abi_encode().len() > 5500 {
            continue;
        }
        let ran = perform(&network, *runners.choose(&mut rng).unwrap(), steps);
        assert_eq!(ran.status(), Status::Success);
        statuses.extend(ran.child_statuses());
        for record in ran.children.iter().chain([&ran.record]) {
            let hbar = &record.transfer_list.as_ref().unwrap().account_amounts;
            let tokens = record.token_transfer_lists.iter();
            let tokens = tokens.flat_map(|list| list.transfers.clone()).collect();
            for (asset, entries) in [hbar, &tokens].into_iter().enumerate() {
                assert_eq!(entries.iter().map(|it| it.amount).sum::<i64>(), 0);
                for entry in entries {
                    let num = account_num(&entry.account_id);
                    if let Some(place) = watched.iter().position(|it| *it == num) {
                        expected[place][asset] += entry.amount;
                    }
                }
            }
        }
        assert_eq!(balances(), expected);
    }
    for status in [Status::Success, Status::RevertedSuccess] {
        assert!(statuses.iter().filter(|it| **it == status).count() > 3);
    }
}
