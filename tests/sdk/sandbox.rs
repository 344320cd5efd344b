//! The official Rust SDK against the served sandbox.

use hedera_agent_kit::sandbox::{Sandbox, ServeOptions, Server};
use hedera_agent_kit::sdk::v0_45::{
    AccountBalanceQuery, AccountCreateTransaction, AccountId, AccountInfoQuery, Client, Hbar,
    PrivateKey, TransferTransaction,
};

fn client(sandbox: &Sandbox, server: &Server, operator: usize) -> Client {
    let nodes = server
        .nodes()
        .into_iter()
        .map(|(address, node)| (address, node.parse().unwrap()));
    let client = Client::for_network(nodes.collect()).unwrap();
    let operator = &sandbox.accounts()[operator];
    client.set_operator(
        operator.account_id.parse().unwrap(),
        operator.private_key.parse().unwrap(),
    );
    client
}

#[tokio::test(flavor = "multi_thread")]
async fn the_sdk_creates_pays_and_queries_with_either_kind_of_key() {
    let sandbox = Sandbox::ephemeral();
    let server = sandbox.serve(ServeOptions::free_ports()).await.unwrap();
    for operator in [0, 10] {
        let client = client(&sandbox, &server, operator);
        let payer: AccountId = sandbox.accounts()[operator].account_id.parse().unwrap();
        let mut create = AccountCreateTransaction::new();
        create
            .set_key_without_alias(PrivateKey::generate_ed25519().public_key())
            .initial_balance(Hbar::new(5));
        let receipt = create
            .execute(&client)
            .await
            .unwrap()
            .get_receipt(&client)
            .await
            .unwrap();
        let created = receipt.account_id.unwrap();

        let mut transfer = TransferTransaction::new();
        transfer
            .hbar_transfer(payer, Hbar::new(-2))
            .hbar_transfer(created, Hbar::new(2));
        let response = transfer.execute(&client).await.unwrap();
        let record = response.get_record(&client).await.unwrap();
        assert_eq!(record.transaction_hash, response.transaction_hash.0);
        assert_eq!(record.transaction_fee, Hbar::from_tinybars(83_333));

        let balance = AccountBalanceQuery::new()
            .account_id(created)
            .execute(&client)
            .await
            .unwrap();
        assert_eq!(balance.hbars, Hbar::new(7));
        let info = AccountInfoQuery::new()
            .account_id(created)
            .execute(&client)
            .await
            .unwrap();
        assert_eq!(info.balance, Hbar::new(7));
    }
}
