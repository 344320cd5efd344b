//! A token's address as an ERC-20 or an ERC-721.

use alloy_primitives::keccak256;

use super::*;

fn topics(signature: &str, rest: &[Vec<u8>]) -> Vec<Vec<u8>> {
    [&[keccak256(signature).to_vec()], rest].concat()
}

#[test]
fn a_token_reads_as_an_erc20_from_everywhere() {
    let (network, token, runner) = funded_runner();
    let address = long_zero(token);
    assert_eq!(read(&network, address, &Erc::nameCall {}), "Test Token");
    assert_eq!(read(&network, address, &Erc::symbolCall {}), "TT");
    assert_eq!(read(&network, address, &Erc::decimalsCall {}), 2);
    assert_eq!(read(&network, address, &Erc::totalSupplyCall {}), n(SUPPLY));
    let balance = Erc::balanceOfCall {
        owner: long_zero(runner),
    };
    assert_eq!(execute(&network, token, &balance, 0), n(100));
    assert_eq!(
        calls::local_call(&network, token, &balance),
        (Status::Ok, 100.abi_encode())
    );
    let steps = vec![
        step(Kind::StaticCall, address, balance.abi_encode()),
        step(Kind::CodeSize, address, Vec::new()),
    ];
    let codes = perform(&network, runner, steps).codes();
    assert!(codes[0] == 100 && codes[1] > 0, "{codes:?}");
}

#[test]
fn an_account_transfers_and_approves_and_a_contract_spends_only_that() {
    let (network, token, runner) = funded_runner();
    let sent = act(&network, OPERATOR, send_erc(token, alias(ALICE), 50));
    assert_eq!(sent.output(), true.abi_encode());
    assert_eq!(network.holds(ALICE, token), Some(50));
    let parties = [alias(OPERATOR).abi_encode(), alias(ALICE).abi_encode()];
    let log = &sent.logs()[0];
    assert_eq!(contract_num(&log.contract_id), token);
    assert_eq!(
        log.topic,
        topics("Transfer(address,address,uint256)", &parties)
    );
    assert_eq!(log.data, 50.abi_encode());

    let take = |amount| {
        let function = Erc::transferFromCall {
            from: alias(ALICE),
            to: alias(BOB),
            value: n(amount),
        };
        let data = through(runner, vec![to(token, &function)]);
        let ending = &transact(&network, ALICE, data, &[]).endings()[0];
        (ending.succeeded, first_word(&ending.output))
    };
    assert_eq!(take(1), (false, 292));
    let (owner, spender) = (alias(ALICE), long_zero(runner));
    let value = n(30);
    let approved = act(
        &network,
        ALICE,
        to(token, &Erc::approveCall { spender, value }),
    );
    assert_eq!(
        approved.logs()[0].topic,
        topics(
            "Approval(address,address,uint256)",
            &[owner.abi_encode(), spender.abi_encode()]
        )
    );
    assert_eq!(take(20), (true, 1));
    assert_eq!(take(11), (false, 293));
    let left = Erc::allowanceCall { owner, spender };
    assert_eq!(read(&network, long_zero(token), &left), n(10));
    assert_eq!(network.holds(BOB, token), Some(20));
}

#[test]
fn a_transfer_that_fails_reverts_with_its_code() {
    let (network, token, _) = funded_runner();
    let stranger = network.new_account(ask::plain_account());
    for (receiver, amount, status) in [
        (alias(ALICE), SUPPLY, Status::InsufficientTokenBalance),
        (long_zero(stranger), 1, Status::TokenNotAssociatedToAccount),
        // An account with an alias is not known by its number.
        (long_zero(ALICE), 1, Status::InvalidAliasKey),
        (long_zero(98), 1, Status::InvalidReceivingNodeAccount),
    ] {
        let ran = act(&network, OPERATOR, send_erc(token, receiver, amount));
        assert_eq!(ran.status(), Status::ContractRevertExecuted);
        assert_eq!(first_word(ran.output()), status as i64);
        assert_eq!(ran.child_statuses(), [status]);
    }
    let too_wide = Erc::transferCall {
        to: alias(ALICE),
        value: U256::ONE << 64 | U256::ONE,
    };
    assert_eq!(
        act(&network, OPERATOR, to(token, &too_wide)).status(),
        Status::ContractExecutionException
    );
    assert_eq!(network.holds(OPERATOR, token), Some(SUPPLY - 100));
}

#[test]
fn a_collection_is_an_erc721() {
    let network = Network::new();
    let (token, runner) = (network.new_collection(Vec::new()), new_runner(&network));
    let (address, operator) = (long_zero(token), long_zero(runner));
    let owner_of = |serial| read(&network, address, &Erc::ownerOfCall { serial: n(serial) });
    let give = |serial| {
        let function = Erc::transferFromCall {
            from: alias(OPERATOR),
            to: alias(ALICE),
            value: n(serial),
        };
        to(token, &function)
    };
    let approve = |spender, serial| {
        let value = n(serial);
        to(token, &Erc::approveCall { spender, value })
    };
    let approved = |serial| read(&network, address, &Erc::getApprovedCall { serial });
    let uri = Erc::tokenURICall { serial: n(2) };
    assert_eq!(read(&network, address, &uri), "\u{1}");

    let given = act(&network, OPERATOR, give(1));
    assert_eq!(given.logs()[0].topic[3], 1.abi_encode());
    assert_eq!(owner_of(1), alias(ALICE));

    act(&network, OPERATOR, approve(operator, 2));
    assert_eq!(approved(n(2)), operator);
    let steps = vec![give(2), give(3), approve(alias(BOB), 3)];
    assert_eq!(
        perform(&network, runner, steps).successes(),
        [true, false, false]
    );
    assert_eq!([owner_of(2), owner_of(3)], [alias(ALICE), alias(OPERATOR)]);

    let for_all = Erc::setApprovalForAllCall {
        operator,
        approved: true,
    };
    act(&network, OPERATOR, to(token, &for_all));
    let owner = alias(OPERATOR);
    let is_operator = Erc::isApprovedForAllCall { owner, operator };
    assert!(read(&network, address, &is_operator));
    perform(&network, runner, vec![approve(alias(BOB), 3)]);
    assert_eq!(approved(n(3)), alias(BOB));
    act(&network, OPERATOR, approve(Address::ZERO, 3));
    assert_eq!(approved(n(3)), Address::ZERO);
}

#[test]
fn a_caller_associates_itself_at_the_token() {
    let (network, token, _) = funded_runner();
    let account = network.new_account(ask::plain_account());
    let code = |step| act(&network, account, step).code();
    assert_eq!(code(to(token, &Erc::isAssociatedCall {})), 0);
    assert_eq!(code(to(token, &Erc::associateCall {})), OK);
    assert_eq!(network.holds(account, token), Some(0));
    assert_eq!(code(to(token, &Erc::isAssociatedCall {})), 1);
    assert_eq!(code(to(token, &Erc::associateCall {})), 194);
    assert_eq!(code(to(token, &Erc::dissociateCall {})), OK);
    assert_eq!(network.holds(account, token), None);
}

/// This is how a Uniswap pool comes to hold Hedera's tokens.
#[test]
fn a_contract_inherits_automatic_associations_and_takes_tokens_at_once() {
    for (slots, expected) in [(0, None), (1, Some(7))] {
        let (network, token, runner) = funded_runner();
        let body = Create {
            max_automatic_token_associations: slots,
            ..with_code(runner_code(Vec::new()))
        };
        let factory = deploy(&network, body);
        let code = runner_code(Vec::new());
        let pool = long_zero(factory).create2_from_code([0; 32], &code);
        let create = step(Kind::Create2, Address::ZERO, code);
        let steps = vec![
            nested(Kind::Call, factory, vec![create]),
            send_erc(token, pool, 7),
        ];
        let ran = perform(&network, runner, steps);
        assert_eq!(ran.successes(), [true, expected.is_some()]);
        assert_eq!(network.holds(factory + 1, token), expected);
    }
}

#[test]
fn a_constructor_can_associate_its_contract() {
    let (network, token, runner) = funded_runner();
    let code = runner_code(vec![to(token, &Erc::associateCall {})]);
    let own = deploy(&network, with_code(code.clone()));
    perform(
        &network,
        runner,
        vec![step(Kind::Create2, Address::ZERO, code)],
    );
    assert_eq!(network.holds(own, token), Some(0));
    assert_eq!(network.holds(own + 1, token), Some(0));
}
