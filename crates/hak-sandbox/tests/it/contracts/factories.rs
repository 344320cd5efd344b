use super::*;

sol! {
    interface Erc20 {
        function deployToken(string name, string symbol, uint8 decimals, uint256 supply) returns (address);
        function decimals() returns (uint8);
        function transfer(address to, uint256 amount) returns (bool);
    }

    interface Erc721 {
        function deployToken(string name, string symbol, string baseUri) returns (address);
        function safeMint(address to) returns (uint256);
        function ownerOf(uint256 id) returns (address);
        function tokenURI(uint256 id) returns (string);
        function transferFrom(address from, address to, uint256 id);
    }
}

fn number_of(network: &Network, address: Address) -> i64 {
    let shown = network.get(&format!("contracts/{address}"));
    shown["contract_id"]
        .as_str()
        .unwrap()
        .strip_prefix("0.0.")
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn the_erc20_factory_gives_the_caller_the_supply() {
    let network = Network::new();
    let deploy = Erc20::deployTokenCall {
        name: "Gold".into(),
        symbol: "GLD".into(),
        decimals: 2,
        supply: U256::from(10),
    };
    let token = execute(&network, 1012, &deploy, 0);
    assert_eq!(read(&network, token, &Erc20::decimalsCall {}), 2);

    let num = number_of(&network, token);
    let transfer = |amount: u64| Erc20::transferCall {
        to: long_zero(CAROL),
        amount: U256::from(amount),
    };
    assert!(execute(&network, num, &transfer(300), 0));
    assert_eq!(
        network.run(call(num, &transfer(701), 0), &[]),
        End::Receipt(Status::ContractRevertExecuted)
    );
    // The mirror node takes either of a contract's two addresses.
    for (to, account, balance) in [
        (token, alias(OPERATOR), 700),
        (long_zero(num), long_zero(CAROL), 300),
    ] {
        assert_eq!(
            read(&network, to, &balanceOfCall { account }),
            U256::from(balance)
        );
    }
}

#[test]
fn the_erc721_factory_lets_the_caller_mint() {
    let network = Network::new();
    let deploy = Erc721::deployTokenCall {
        name: "Art".into(),
        symbol: "ART".into(),
        baseUri: "ipfs://art/".into(),
    };
    let token = execute(&network, 1013, &deploy, 0);
    let (num, mint) = (
        number_of(&network, token),
        Erc721::safeMintCall {
            to: alias(OPERATOR),
        },
    );
    let id = execute(&network, num, &mint, 0);
    assert_eq!(
        network.send(&network.body(ALICE, call(num, &mint, 0)), &[]),
        End::Receipt(Status::ContractRevertExecuted)
    );

    execute(
        &network,
        num,
        &Erc721::transferFromCall {
            from: alias(OPERATOR),
            to: alias(BOB),
            id,
        },
        0,
    );
    assert_eq!(
        read(&network, token, &Erc721::ownerOfCall { id }),
        alias(BOB)
    );
    assert_eq!(
        read(&network, token, &Erc721::tokenURICall { id }),
        "ipfs://art/0"
    );
}
