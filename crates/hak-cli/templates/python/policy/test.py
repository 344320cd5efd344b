from hak_agent_kit import ToolResponse
from hak_agent_kit.testing import SandboxKit

import __snake__ as project

POLICY = project.__Pascal__(100)


def pay(kit: SandboxKit, amount: str) -> ToolResponse:
    return kit.run_sync("transfer_hbar_tool", {"transfers": [{"account_id": "0.0.1003", "amount": amount}]})


def test_the_limit_passes_and_more_is_blocked() -> None:
    kit = SandboxKit(hooks=[POLICY])
    before = kit.sandbox.balance("0.0.1003")
    assert pay(kit, "100").status == "SUCCESS"
    assert pay(kit, "100.00000001").error_code == "POLICY_BLOCKED"
    assert kit.sandbox.balance("0.0.1003") - before == 100 * 10**8


def test_an_allowance_is_no_way_round() -> None:
    allowance = {"spender_account_id": "0.0.1003", "amount": 1_000_000}
    refusal = SandboxKit(hooks=[POLICY]).run_sync("approve_hbar_allowance_tool", allowance)
    assert refusal.error_code == "POLICY_BLOCKED"
    assert "at most 100 HBAR" in refusal.human_message
