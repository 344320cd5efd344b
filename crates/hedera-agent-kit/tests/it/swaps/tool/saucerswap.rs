//! SaucerSwap's bytecode is in no registry, so this only reads what the tool would send to it.

use alloy_primitives::{hex, keccak256};
use alloy_sol_types::SolCall;
use hedera_agent_kit::{Mirror, MirrorReply, Result, async_trait};

use super::super::abi::V3;
use super::*;

/// The sandbox's mirror node, where a router also answers `whbar()`.
struct WithWhbar(Arc<Market>);

#[async_trait]
impl Mirror for WithWhbar {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let call: Value = serde_json::from_slice(body.unwrap_or(b"null")).unwrap();
        if call["data"] == hex::encode_prefixed(&keccak256("whbar()")[..4]) {
            let answer = json!({ "result": self.0.wrapped.address.into_word().to_string() });
            return Ok(MirrorReply::new(200, answer.to_string().into_bytes()));
        }
        let method = body.map_or("GET", |_| "POST");
        let reply = self.0.sandbox.rest(method, path, body.unwrap_or_default());
        Ok(MirrorReply::new(reply.status, reply.body))
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn hbar_is_unwrapped_by_its_own_function_with_gas_for_an_approval() {
    let market = Arc::new(Market::new(TokenKind::Erc20));
    let (a, [_, v3]) = (market.a, descriptions(&market));
    let network = sandbox::network(&market.sandbox).with_mirror(WithWhbar(market.clone()));
    let limits = json!({ "type": "max_amount", "limits": { a.id.to_string(): 1, "HBAR": 100 } });
    let kit = Toolkit::builder(network)
        .mode(AgentMode::ReturnBytes)
        .account(market.user.id)
        .plugin(plugins::swaps_plugin())
        .contract(v3)
        .policy(policy(limits))
        .build()
        .unwrap();
    let result = kit.call(SWAP, order(a, None, json!({ "sellAmount": 1 })));
    let mut bodies = wallet::bodies(succeeded(result.await).bytes().unwrap());
    let Some(Data::ContractCall(call)) = bodies.pop().unwrap().data else {
        panic!("the plan does not end with a call");
    };
    let steps = V3::multicallCall::abi_decode(&call.function_parameters).unwrap();
    assert_eq!(
        steps.data[1][..4],
        keccak256("unwrapWHBAR(uint256,address)")[..4]
    );
    assert!(call.gas > 1_400_000);
}
