from hak_agent_kit.testing import SandboxKit, check_plugin

import __snake__ as project

PLUGIN = project.__snake__
TOOLS = project.__snake___tool_names


def test_it_follows_the_conventions() -> None:
    assert check_plugin(PLUGIN) == []


def test_a_tip_arrives() -> None:
    kit = SandboxKit([PLUGIN])
    before = kit.sandbox.balance("0.0.1003")
    tip = kit.run_sync(TOOLS["SEND_TIP_TOOL"], {"account_id": "0.0.1003", "amount": 2.5})
    assert tip.status == "SUCCESS", tip.human_message
    assert kit.sandbox.balance("0.0.1003") - before == 250_000_000


def test_a_balance_is_read() -> None:
    balance = SandboxKit([PLUGIN]).run_sync(TOOLS["GET_BALANCE_TOOL"], {"account_id": "0.0.1003"})
    assert balance.extra.get("hbar") == "100000000", balance.human_message
