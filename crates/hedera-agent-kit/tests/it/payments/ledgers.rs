//! Telling which ledger a `local` network is.

use std::sync::atomic::{AtomicBool, Ordering};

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

/// Two sandboxes behind one address, of which the second answers once `restarted` is set.
#[derive(Clone)]
struct Restarting([Harness; 2], Arc<AtomicBool>);

impl Restarting {
    fn now(&self) -> &Harness {
        &self.0[usize::from(self.1.load(Ordering::SeqCst))]
    }
}

#[async_trait]
impl Mirror for Restarting {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        Proxy(self.now().clone(), None).request(path, body).await
    }
}

#[async_trait]
impl Transport for Restarting {
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        self.now().call(node, method, request).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_sandbox_that_restarts_under_a_toolkit_is_a_new_ledger() {
    for has_store in [true, false] {
        let both = Restarting([Harness::new(), Harness::new()], Arc::default());
        let network = Network::named("local").unwrap().with_mirror(both.clone());
        let network = network.with_transport(both.clone(), [EntityId::from_num(3)]);
        let mut builder = Toolkit::builder(network.unwrap())
            .operator(OPERATOR, both.now().key())
            .plugin(crate::outside::plugin());
        if has_store {
            builder = builder
                .store(both.now().store.clone())
                .policy(Daily::hbar(15));
        }
        let kit = builder.build().unwrap();
        succeeded(kit.run(payout(10).idempotency_key("k")).await);
        both.1.store(true, Ordering::SeqCst);
        assert!(!succeeded(kit.run(payout(10).idempotency_key("k")).await).is_replay());
        assert_eq!(both.0.each_ref().map(Harness::paid), [10, 10]);
    }
}
