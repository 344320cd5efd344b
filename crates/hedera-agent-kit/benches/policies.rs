//! What five stateless policies add to a signed transfer on the sandbox in process, where no
//! network hides the cost. Exits 1 if it is over 10%.
//!
//! `cargo bench -p hedera-agent-kit --bench policies`

use std::process::ExitCode;
use std::time::{Duration, Instant};

use hedera_agent_kit::policies::{
    AllowRecipientsPolicy, BusinessHoursPolicy, Limits, MaxAmountPolicy, MaxFeePolicy,
    MaxRecipientsPolicy,
};
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{Call, Result, Toolkit, plugins};

const ROUNDS: usize = 10_000;
const WARM_UP: usize = 500;
const MOST_PERMILLE: u128 = 1_100;
const PAYMENT: &str = r#"{"transfers":[{"accountId":"0.0.1003","amount":1}]}"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let sandbox = Sandbox::ephemeral();
    let builder = || sandbox::toolkit(&sandbox).plugins(plugins::all_core_plugins());
    let bare = builder().build()?;
    // Each judges the Effects, and each has work to do on this payment.
    let guarded = builder()
        .policy(MaxAmountPolicy::new(Limits::hbar(100)))
        .policy(MaxRecipientsPolicy::new(5))
        .policy(AllowRecipientsPolicy::new(
            (1003..1103).map(|num| format!("0.0.{num}")),
        )?)
        .policy(MaxFeePolicy::new(
            "0.5".parse::<hedera_agent_kit::Amount>()?,
        ))
        .policy(BusinessHoursPolicy::new(
            ["mon-sun"],
            "00:00:01",
            "24:00",
            "America/New_York",
        )?)
        .build()?;

    // The two take turns, so that a busy machine and a growing ledger slow both alike.
    let (mut without, mut with) = (Vec::new(), Vec::new());
    for round in 0..WARM_UP + ROUNDS {
        let mut turns = [(&bare, &mut without), (&guarded, &mut with)];
        turns.rotate_left(round % 2);
        for (kit, times) in turns {
            times.extend(time(kit).await.filter(|_| round >= WARM_UP));
        }
    }
    assert!(
        with.len().min(without.len()) > ROUNDS / 2,
        "most payments failed"
    );
    let (without, with) = (median(without), median(with));
    let permille = with.as_nanos() * 1000 / without.as_nanos();
    println!("no policy      {without:.1?}");
    println!("five policies  {with:.1?}");
    println!("ratio          {}.{:03}", permille / 1000, permille % 1000);
    Ok(if permille <= MOST_PERMILLE {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// `None` in the one second of the day when the hours are closed.
async fn time(kit: &Toolkit) -> Option<Duration> {
    let start = Instant::now();
    let result = kit.run(Call::new("transfer_hbar_tool", PAYMENT)).await;
    result.is_success().then_some(start.elapsed())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
