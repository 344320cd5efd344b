"""Descriptions of contracts."""

import pytest
from support import ok, refused

from hak_agent_kit import AbstractHook, HakError
from hak_agent_kit.plugins import all_plugins
from hak_agent_kit.policies import MaxAmountPolicy
from hak_agent_kit.testing import SandboxKit

GOLD, POOL = "0.0.1024", "0.0.1025"
SIGNATURE = "deposit(address asset, uint256 amount, address onBehalfOf, uint256 code)"
DEPOSIT = {
    "signature": SIGNATURE,
    "spends": {"amount": "amount", "asset": "asset"},
    "recipient": "onBehalfOf",
    "require": {"code": {"max": 2**70}},
}


class Keeper(AbstractHook):
    name, description, relevant_tools = "keeper", "Keeps the Effects.", ("call_contract_tool",)

    async def post_core_action_hook(self, context, params, method):
        self.items = params.effects["items"]


def test_a_described_call_has_effects_and_is_held_to_its_description_and_the_limits():
    keeper, limit = Keeper(), MaxAmountPolicy(limits={GOLD: 100}, tools=["call_contract_tool"])
    kit = SandboxKit(all_plugins, hooks=[limit, keeper], contracts=[{"id": POOL, "functions": [DEPOSIT]}])
    ok(kit.run_sync("create_fungible_token_tool", {"token_name": "Gold", "token_symbol": "G"}))
    ok(kit.run_sync("deploy_contract_tool", {"bytecode": "60016000f3"}))

    def deposit(amount, holder, code=2**70):
        args = [GOLD, str(amount), holder, str(code)]
        return kit.run_sync("call_contract_tool", {"contract_id": POOL, "function": SIGNATURE, "args": args})

    for result, reason in [
        (deposit(101, "0.0.1002"), "101 of token"),
        (deposit(100, "0.0.1003"), "not among the recipients"),
        (deposit(100, "0.0.1002", 2**70 + 1), f"code must be at most {2**70}"),
    ]:
        refused(result, "POLICY_BLOCKED")
        assert reason in result.human_message
    ok(deposit(100, "0.0.1002"))
    call, payment, proceeds = keeper.items
    assert (call.function.name, call.function.arguments[1]) == ("deposit", {"name": "amount", "value": "100"})
    assert (payment.bound, payment.base_units, payment.through) == ("at_most", "100", POOL)
    assert (proceeds.kind, proceeds.to) == ("proceeds", "0.0.1002")


@pytest.mark.parametrize(
    ("contracts", "message"),
    [
        ({"id": POOL}, "must be a list"),
        ([{"id": POOL, "kind": "uniswap-v2-router", "maxSlippage": "1%"}], "max_slippage"),
        ([{"id": POOL, "kind": "uniswap-v3-router"}], "its quoter"),
        ([{"id": POOL, "kind": "uniswap-v2-router", "pools": [{"pair": ["HBAR"]}]}], "two different assets"),
    ],
)
def test_a_description_that_cannot_be_kept_is_refused(contracts, message):
    with pytest.raises(HakError, match=message):
        SandboxKit(contracts=contracts)
