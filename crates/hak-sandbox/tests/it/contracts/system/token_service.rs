//! The functions of 0x167.

use super::*;

/// A runner that is the treasury of two tokens, and every key of them but the admin's.
fn issuer() -> (Network, i64, [i64; 2]) {
    let network = Network::new();
    let body = Create {
        admin_key: key(ROLES),
        ..with_code(runner_code(Vec::new()))
    };
    let created = network.ok(Data::ContractCreateInstance(body), &[ROLES]);
    let runner = contract_num(&created.receipt.unwrap().contract_id);
    let own = Some(pb::Key {
        key: contract(runner).map(pb::key::Key::ContractId),
    });
    let tokens = [ask::fungible(), ask::collection()].map(|body| {
        network.new_token(pb::TokenCreateTransactionBody {
            treasury: account(runner),
            supply_key: own.clone(),
            wipe_key: own.clone(),
            freeze_key: own.clone(),
            pause_key: own.clone(),
            ..body
        })
    });
    (network, runner, tokens)
}

#[test]
fn a_contract_mints_and_burns_in_both_forms() {
    let (network, runner, tokens) = issuer();
    let [coin, art] = tokens.map(long_zero);
    let (none, no_serials) = (Vec::<Bytes>::new(), Vec::<i64>::new());
    let metadata = vec![Bytes::from("a"), Bytes::from("b")];
    let steps = [
        abi!("mintToken(address,int64,bytes[])", coin, 10, none.clone()),
        abi!("mintToken(address,uint64,bytes[])", art, 0, metadata),
        abi!(
            "burnToken(address,uint64,int64[])",
            coin,
            3,
            no_serials.clone()
        ),
        abi!("burnToken(address,int64,int64[])", art, 0, vec![1]),
        abi!("mintToken(address,int64,bytes[])", coin, -1, none.clone()),
    ];
    let endings = perform(&network, runner, steps.map(hts).into()).endings();
    let refused = Status::InvalidTokenMintAmount as i64;
    let expected = [
        (OK, SUPPLY + 10, no_serials.clone()).abi_encode_params(),
        (OK, 2, vec![1, 2]).abi_encode_params(),
        (OK, SUPPLY + 7).abi_encode_params(),
        (OK, 1).abi_encode_params(),
        (refused, 0, no_serials.clone()).abi_encode_params(),
    ];
    let outputs: Vec<_> = endings.iter().map(|it| it.output.to_vec()).collect();
    assert_eq!(outputs, expected);
    let held = tokens.map(|token| network.holds(runner, token));
    assert_eq!(held, [Some(SUPPLY + 7), Some(1)]);
}

#[test]
fn a_contract_uses_the_other_keys_of_a_token() {
    let (network, runner, [token, _]) = issuer();
    let (coin, alice) = (long_zero(token), alias(ALICE));
    let send = || send_classic(token, long_zero(runner), alice, 10);
    let steps = vec![
        send(),
        hts(abi!(
            "wipeTokenAccount(address,address,int64)",
            coin,
            alice,
            4
        )),
        hts(abi!("freezeToken(address,address)", coin, alice)),
        send(),
        hts(abi!("isFrozen(address,address)", coin, alice)),
        hts(abi!("unfreezeToken(address,address)", coin, alice)),
        hts(abi!("pauseToken(address)", coin)),
        send(),
        hts(abi!("unpauseToken(address)", coin)),
        hts(abi!("grantTokenKyc(address,address)", coin, alice)),
        hts(abi!("deleteToken(address)", coin)),
    ];
    let ran = perform(&network, runner, steps);
    assert_eq!(
        ran.codes(),
        [OK, OK, OK, 165, OK, OK, OK, 265, OK, 177, 326]
    );
    assert_eq!(ran.endings()[4].output, (OK, true).abi_encode_params());
    assert_eq!(network.holds(ALICE, token), Some(6));
}

#[test]
fn every_form_of_transfer_moves_what_it_names() {
    let network = Network::new();
    let (token, collection) = (
        network.new_token(ask::fungible()),
        network.new_collection(vec![]),
    );
    network.ok(ask::mint(collection, 0, 2), &[ROLES]);
    let (coin, art) = (long_zero(token), long_zero(collection));
    let [own, alice, bob] = [OPERATOR, ALICE, BOB].map(alias);
    let (no_amounts, no_nfts) = (
        Vec::<(Address, i64)>::new(),
        Vec::<(Address, Address, i64)>::new(),
    );
    let old_lists = vec![
        (coin, vec![(own, -1), (alice, 1)], no_nfts.clone()),
        (coin, vec![(own, -3), (alice, 3)], no_nfts),
    ];
    let old_nfts = vec![(art, no_amounts, vec![(own, alice, 4)])];
    for data in [
        abi!(
            "transferTokens(address,address[],int64[])",
            coin,
            vec![own, alice, bob],
            vec![-3, 1, 2]
        ),
        abi!(
            "cryptoTransfer((address,(address,int64)[],(address,address,int64)[])[])",
            old_lists
        ),
        abi!(
            "cryptoTransfer((address,(address,int64)[],(address,address,int64)[])[])",
            old_nfts
        ),
        abi!(
            "transferNFT(address,address,address,int64)",
            art,
            own,
            alice,
            1
        ),
        abi!(
            "transferNFTs(address,address[],address[],int64[])",
            art,
            vec![own, own],
            vec![alice, bob],
            vec![2, 3]
        ),
        abi!("approve(address,address,uint256)", coin, bob, 9),
        abi!("approveNFT(address,address,uint256)", art, bob, 5),
        abi!("setApprovalForAll(address,address,bool)", art, alice, true),
    ] {
        assert_eq!(act(&network, OPERATOR, hts(data)).code(), OK);
    }
    for (data, expected) in [
        (
            abi!("allowance(address,address,address)", coin, own, bob),
            9.abi_encode(),
        ),
        (
            abi!("getApproved(address,uint256)", art, 5),
            bob.abi_encode(),
        ),
        (
            abi!("isApprovedForAll(address,address,address)", art, own, alice),
            true.abi_encode(),
        ),
        (
            abi!(
                "transferFrom(address,address,address,uint256)",
                coin,
                own,
                bob,
                8
            ),
            vec![],
        ),
        (
            abi!(
                "transferFromNFT(address,address,address,uint256)",
                art,
                own,
                bob,
                5
            ),
            vec![],
        ),
    ] {
        let ran = act(&network, BOB, hts(data));
        assert_eq!((ran.code(), &ran.output()[32..]), (OK, &expected[..]));
        assert_eq!(ran.logs().len(), usize::from(expected.is_empty()));
    }
    let held = |holder| [token, collection].map(|it| network.holds(holder, it).unwrap());
    assert_eq!([held(ALICE), held(BOB)], [[5, 3], [10, 2]]);
}

#[test]
fn associations_return_their_codes() {
    let (network, token, runner) = funded_runner();
    let second = network.new_token(ask::fungible());
    let (own, held, new) = (long_zero(runner), long_zero(token), long_zero(second));
    let steps = [
        abi!("associateTokens(address,address[])", own, vec![new, held]),
        abi!("associateToken(address,address)", own, own),
        abi!("dissociateToken(address,address)", own, held),
        abi!("associateToken(address,address)", own, new),
        abi!("dissociateTokens(address,address[])", own, vec![new]),
    ];
    let ran = perform(&network, runner, steps.map(hts).into());
    assert_eq!(ran.codes(), [194, 167, 195, OK, OK]);
    assert_eq!(network.holds(runner, second), None);
}

#[test]
fn approvals_that_fail_mostly_revert() {
    let (network, token, runner) = funded_runner();
    let (coin, bob) = (long_zero(token), alias(BOB));
    let steps = [
        abi!(
            "approve(address,address,uint256)",
            coin,
            long_zero(NOBODY),
            1
        ),
        abi!("setApprovalForAll(address,address,bool)", coin, bob, true),
        abi!("setApprovalForAll(address,address,bool)", bob, bob, true),
    ];
    let ran = perform(&network, runner, steps.map(hts).into());
    assert_eq!(ran.successes(), [false, false, true]);
    assert_eq!(first_word(&ran.endings()[2].output), 167);
    assert!(ran.logs().is_empty());
}

#[test]
fn a_token_is_described() {
    type Key = (U256, (bool, Address, Bytes, Bytes, Address));
    type Token = (
        String,
        String,
        Address,
        String,
        bool,
        i64,
        bool,
        Vec<Key>,
        (i64, Address, i64),
    );
    type Fixed = Vec<(i64, Address, bool, bool, Address)>;
    type Fractional = Vec<(i64, i64, i64, i64, bool, Address)>;
    type Royalties = Vec<(i64, i64, i64, Address, bool, Address)>;
    type Info = (
        Token,
        i64,
        bool,
        bool,
        bool,
        Fixed,
        Fractional,
        Royalties,
        String,
    );

    let network = Network::new();
    let token = long_zero(network.new_token(pb::TokenCreateTransactionBody {
        custom_fees: vec![ask::fee(BOB, ask::fixed(3, None))],
        ..ask::fungible()
    }));
    let answer = |data| act(&network, ALICE, hts(data)).output().to_vec();
    let described = answer(abi!("getTokenInfo(address)", token));
    let (code, info) = <(i64, Info)>::abi_decode_params(&described).unwrap();
    let (name, _, treasury, .., keys, _) = info.0;
    assert_eq!(
        (code, info.1, &*name, &*info.8),
        (OK, SUPPLY, "Test Token", "0x03")
    );
    assert_eq!(treasury, long_zero(OPERATOR));
    assert_eq!(
        (keys[4].0, keys[4].1.3.to_vec()),
        (n(16), Secret(ROLES).public())
    );
    assert_eq!(info.5, [(3, Address::ZERO, true, false, long_zero(BOB))]);

    assert_eq!(
        first_word(&answer(abi!("getTokenInfo(address)", alias(BOB)))),
        167
    );
    for (address, is_token) in [(token, true), (alias(BOB), false)] {
        let expected = (OK, is_token).abi_encode_params();
        assert_eq!(answer(abi!("isToken(address)", address)), expected);
    }
}

#[test]
fn malformed_calls_fail_and_change_nothing() {
    let (network, token, runner) = funded_runner();
    let (coin, own) = (long_zero(token), long_zero(runner));
    let send = send_classic(token, own, alias(ALICE), 1);
    for bad in [
        hts(send.data[..100].to_vec()),
        send_classic(token, own, alias(ALICE), i64::MIN),
        hts(abi!(
            "transferTokens(address,address[],int64[])",
            coin,
            vec![own],
            vec![-1, 1]
        )),
        hts(abi!(
            "associateTokens(address,address[])",
            own,
            64,
            U256::MAX
        )),
        Step {
            value: n(1),
            ..send
        },
        paying(coin, 1),
        // A token has no such function on Hedera either.
        step(Kind::Call, coin, abi!("DOMAIN_SEPARATOR()")),
    ] {
        assert_eq!(perform(&network, runner, vec![bad]).successes(), [false]);
    }
    assert_eq!(
        (network.holds(runner, token), network.balance(runner)),
        (Some(100), 1000)
    );
}
