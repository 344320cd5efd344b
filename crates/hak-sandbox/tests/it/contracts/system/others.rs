//! The other system contracts, and what is missing.

use super::*;

#[test]
fn hbar_allowances_are_given_and_read() {
    let (network, _, runner) = funded_runner();
    let (own, [alice, bob]) = (long_zero(runner), [ALICE, BOB].map(alias));
    let at_alice = |data| step(Kind::Call, alice, data);
    let service = |data| step(Kind::Call, long_zero(0x16a), data);
    let approve = at_alice(abi!("hbarApprove(address,int256)", own, 70));
    assert_eq!(
        act(&network, BOB, approve.clone()).status(),
        Status::ContractRevertExecuted
    );
    assert_eq!(act(&network, ALICE, approve).code(), OK);
    let steps = vec![
        send_hbar(alice, own, 30),
        at_alice(abi!("hbarAllowance(address)", own)),
        service(abi!("hbarApprove(address,address,int256)", own, bob, 5)),
        service(abi!("hbarAllowance(address,address)", own, bob)),
    ];
    let endings = perform(&network, runner, steps).endings();
    assert_eq!(endings[1].output, (OK, 40).abi_encode_params());
    assert_eq!(endings[3].output, (OK, 5).abi_encode_params());
    assert_eq!(network.balance(runner), 1030);
}

#[test]
fn the_exchange_rate_is_the_networks() {
    let (network, _, runner) = funded_runner();
    network.sandbox.set_exchange_rate(5).unwrap();
    let steps = [
        abi!("tinycentsToTinybars(uint256)", 104),
        abi!("tinybarsToTinycents(uint256)", 20),
    ];
    let steps = steps.map(|data| step(Kind::StaticCall, long_zero(0x168), data));
    let ran = perform(&network, runner, steps.into());
    assert_eq!(ran.codes(), [20, 100]);
    assert!(ran.children.is_empty());
}

#[test]
fn each_transaction_has_its_own_random_seed() {
    let network = Network::new();
    let draw = || {
        let call = step(Kind::Call, long_zero(0x169), abi!("getPseudorandomSeed()"));
        let ran = act(&network, OPERATOR, call);
        let recorded = pb::transaction_record::Entropy::PrngBytes(ran.output().to_vec());
        assert_eq!(ran.children[0].entropy, Some(recorded));
        <[u8; 32]>::try_from(ran.output()).unwrap()
    };
    assert_ne!(draw(), draw());
}

#[test]
fn what_is_missing_is_not_supported_even_if_a_contract_would_catch_it() {
    let (network, token, runner) = funded_runner();
    let own = long_zero(runner);
    for missing in [
        Step {
            value: n(5),
            ..hts(abi!(
                "updateTokenExpiryInfo(address,(int64,address,int64))",
                own
            ))
        },
        step(Kind::Call, long_zero(token), abi!("rejectTokenFT()")),
        step(
            Kind::Call,
            long_zero(0x16a),
            abi!("isValidAlias(address)", own),
        ),
        step(Kind::Call, long_zero(0x16c), abi!("isToken(address)", own)),
        step(
            Kind::Call,
            alias(ALICE),
            abi!("setUnlimitedAutomaticAssociations(bool)", true),
        ),
    ] {
        let steps = vec![send_erc(token, alias(ALICE), 1), missing.clone()];
        let request = request(
            own,
            &runCall {
                steps: steps.clone(),
            },
        );
        assert_eq!(simulate(&network, &request).0, 501);
        assert_eq!(
            perform(&network, runner, steps).status(),
            Status::NotSupported
        );
        assert_eq!(
            act(&network, OPERATOR, missing).status(),
            Status::NotSupported
        );
    }
    assert_eq!(network.holds(runner, token), Some(100));
}
