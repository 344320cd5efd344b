//! A monthly payroll of 25 people in a dollar token. The agent may pay only the staff, a human
//! approves any run over 10,000 dollars, and a month's pay cannot go out twice.
//!
//! `cargo run -p hedera-agent-kit --features sandbox --example payroll`

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::policies::{AllowRecipientsPolicy, BudgetPolicy, Limits, MaxAmountPolicy};
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::serde_json::{Value, json};
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{Action, Call, Status, Toolkit, plugins};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SALARY: u64 = 3_200;

#[tokio::main]
async fn main() -> Outcome {
    let sandbox = Sandbox::ephemeral();
    let (dollar, staff) = found_company(&sandbox).await?;

    let monthly = Limits::new([(&dollar, 100_000)])?;
    let unattended = Limits::new([(&dollar, 10_000)])?;
    // On a real network, use a SqliteStore or a PostgresStore, so that a restart forgets nothing.
    let store = MemoryStore::with_clock(sandbox::network(&sandbox).clock().clone());
    let kit = sandbox::toolkit(&sandbox)
        .plugins(plugins::all_plugins())
        .tools(["bulk_transfer_tool", "get_limits_tool"])
        .policy(AllowRecipientsPolicy::new(&staff)?.named("staff only"))
        .policy(BudgetPolicy::with_fees(monthly, "month".parse()?, 25).named("monthly pay"))
        .policy(
            MaxAmountPolicy::new(unattended)
                .named("large runs")
                .with_action(Action::Ask),
        )
        .store(Arc::new(store))
        .build()?;
    let run = |key: &str, payees: &[String], dollars: u64| {
        let transfers: Vec<_> = payees
            .iter()
            .map(|payee| json!({ "accountId": payee, "amount": dollars }))
            .collect();
        let params = json!({ "tokenId": dollar, "transfers": transfers });
        kit.run(Call::new("bulk_transfer_tool", params.to_string()).idempotency_key(key))
    };

    println!("Expenses of 40 dollars each go out unattended.");
    assert!(run("expenses", &staff, 40).await.is_success());

    let stranger = run("invoice", &["0.0.1003".to_owned()], 40).await;
    println!("{}", stranger.human_message());
    assert_eq!(stranger.text("policyName"), Some("staff only"));

    assert_eq!(
        run("month 1", &staff, SALARY).await.status(),
        Status::PendingApproval
    );
    assert_eq!(balances(&sandbox, &dollar, &staff)?, [40; 25]);
    approve(&kit).await?;
    assert_eq!(balances(&sandbox, &dollar, &staff)?, [40 + SALARY; 25]);

    println!("The agent repeats the run, and then tries it under a new key.");
    assert!(run("month 1", &staff, SALARY).await.is_replay());
    let again = run("month 1, again", &staff, SALARY).await;
    println!("{}", again.human_message());
    assert_eq!(again.text("policyName"), Some("monthly pay"));

    println!("A month passes.");
    sandbox.advance_clock(Duration::from_secs(31 * 24 * 3600))?;
    assert_eq!(
        run("month 2", &staff, SALARY).await.status(),
        Status::PendingApproval
    );
    approve(&kit).await?;
    assert_eq!(balances(&sandbox, &dollar, &staff)?, [40 + 2 * SALARY; 25]);
    for budget in kit.budgets().await? {
        println!(
            "{} of {} {} is left.",
            budget.remaining, budget.limit, budget.unit
        );
    }
    Ok(())
}

/// The human's side, which `hak approvals` and `hak console` offer too. No tool reaches it.
async fn approve(kit: &Toolkit) -> Outcome {
    for approval in kit.approvals().await? {
        println!("{}", approval.asks.join(" "));
        println!(
            "The owner reads {} lines, such as: {}",
            approval.summary.len(),
            approval.summary[0]
        );
        let result = kit.approve(&approval.id, "finance").await?;
        assert!(result.is_some_and(|result| result.is_success()));
    }
    Ok(())
}

/// A token with six decimals, and 25 accounts.
async fn found_company(sandbox: &Sandbox) -> Outcome<(String, Vec<String>)> {
    let owner = sandbox::toolkit(sandbox)
        .plugins(plugins::all_core_plugins())
        .build()?;
    let params = json!({ "tokenName": "Dollar", "tokenSymbol": "USDX", "decimals": 6, "initialSupply": 1_000_000 });
    let created = owner.call("create_fungible_token_tool", params).await;
    let dollar = created.text("tokenId").ok_or(created.human_message())?;
    let staff = (0..25).map(|_| Ok(sandbox.create_account(0)?.account_id));
    Ok((dollar.to_owned(), staff.collect::<Outcome<_>>()?))
}

/// Whole dollars, as the mirror node shows them.
fn balances(sandbox: &Sandbox, dollar: &str, staff: &[String]) -> Outcome<Vec<u64>> {
    let balance = |account| {
        let reply = sandbox.rest(
            "GET",
            &format!("/api/v1/accounts/{account}/tokens?token.id={dollar}"),
            &[],
        );
        let holdings: Value = hedera_agent_kit::serde_json::from_slice(&reply.body)?;
        Ok(holdings["tokens"][0]["balance"].as_u64().unwrap_or(0) / 1_000_000)
    };
    staff.iter().map(balance).collect()
}
