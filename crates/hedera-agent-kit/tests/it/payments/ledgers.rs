//! Telling which ledger a `local` network is.

use super::*;

/// The sandbox's mirror, with a reply of its own to the question of which sandbox it is.
struct Proxy(Harness, Option<MirrorReply>);

#[async_trait]
impl Mirror for Proxy {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let reply = (self.0.sandbox).rest("GET", path, body.unwrap_or_default());
        let own = self.1.clone().filter(|_| path == "/sandbox/v1/info");
        Ok(own.unwrap_or(MirrorReply::new(reply.status, reply.body)))
    }
}

fn local(net: &Harness, info: Option<MirrorReply>) -> Toolkit {
    let network = Network::named("local").unwrap();
    let network = network.with_transport(net.clone(), [EntityId::from_num(3)]);
    Toolkit::builder(network.unwrap().with_mirror(Proxy(net.clone(), info)))
        .operator(OPERATOR, net.key())
        .plugin(crate::outside::plugin())
        .store(net.store.clone())
        .policy(Daily::hbar(15))
        .build()
        .unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_ledger_that_cannot_be_told_gets_no_budget_of_its_own() {
    for (status, body) in [(403, "{}"), (200, "<html>"), (200, "{}"), (503, "")] {
        let net = Harness::new();
        let unclear = || local(&net, Some(MirrorReply::new(status, body.into())));
        failed(unclear().run(payout(9)).await, "MIRROR_UNAVAILABLE");
        succeeded(local(&net, None).run(payout(10)).await);
        failed(unclear().run(payout(4)).await, "MIRROR_UNAVAILABLE");
        failed(local(&net, None).run(payout(11)).await, "POLICY_BLOCKED");
        assert_eq!(net.paid(), 10);
    }
}
