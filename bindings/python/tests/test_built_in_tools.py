"""Each core tool, with the official Python kit's parameters, and what a hook sees of it."""

from datetime import datetime, timedelta

import pytest
from hiero_sdk_python import AccountId, Hbar, SupplyType, TokenId
from support import HBAR, PAY, ok, paid, pay, refused, rule

from hak_agent_kit import AbstractPolicy, HederaAgentAPI, ToolDiscovery
from hak_agent_kit._frameworks.results import as_text
from hak_agent_kit.plugins import all_core_plugins, all_plugins, treasury_plugin
from hak_agent_kit.policies import BudgetPolicy
from hak_agent_kit.testing import SandboxKit

ME, YOU = AccountId(0, 0, 1002), AccountId(0, 0, 1003)


def test_every_core_tool_runs_under_a_hook():
    seen = {}
    hook = rule(post_secondary_action_hook=lambda _, params, method: seen.update({method: params}))
    kit = SandboxKit(all_plugins, [hook])
    yours = HederaAgentAPI(kit.sandbox.client("0.0.1003"), kit.context, kit.tools)

    def call(name, by=kit, **params):
        result = ok(by.run_sync(f"{name}_tool", params))
        assert "withheld" not in result.extra, result
        shown = seen[f"{name}_tool"]
        return result, shown.normalized_params, shown.core_action_result

    rows = [{"account_id": "0.0.1003", "amount": 1.5}]
    _, form, built = call("transfer_hbar", transfers=rows * 2, transaction_memo="rent")
    assert (form.hbar_transfers, form.scheduling_params) == ({YOU: 3 * HBAR, ME: -3 * HBAR}, None)
    assert (built.memo, sorted(it.amount for it in built.hbar_transfers)) == ("rent", [-3 * HBAR, 3 * HBAR])
    assert seen[PAY].raw_params["transfers"][0]["amount"] == seen[PAY].raw_params.transfers[0].amount == 1.5
    assert seen[PAY].effects["outflows"]["HBAR"]["base_units"] == str(3 * HBAR)

    _, form, built = call("approve_hbar_allowance", spender_account_id="0.0.1003", amount=5)
    assert form.hbar_allowances[0].amount == built.hbar_allowances[0].amount == 5 * HBAR
    _, form, _ = call("transfer_hbar_with_allowance", yours, source_account_id="0.0.1002", transfers=rows)
    assert form.hbar_approved_transfers[ME] == -1.5 * HBAR
    call("delete_hbar_allowance", spender_account_id="0.0.1003")

    made, form, built = call("create_account", initial_balance=2)
    assert form.initial_balance == Hbar(2) and built.initial_balance in (2 * HBAR, Hbar(2))
    account = str(made.raw.account_id)
    assert call("update_account", account_id=account, account_memo="a")[1].account_params.account_memo == "a"
    assert call("get_hbar_balance_query", account_id=account)[0].extra["balance"] == str(2 * HBAR)
    call("get_account_query", account_id=account)
    assert call("delete_account", account_id=account)[2].transfer_account_id == ME

    later = {"is_scheduled": True, "admin_key": True, "payer_account_id": "0.0.1003"}
    for name, by, amount in (("schedule_delete", kit, 7), ("sign_schedule_transaction", yours, 8)):
        scheduled, form, _ = call("transfer_hbar", **pay(amount, "0.0.1004"), scheduling_params=later)
        assert form.scheduling_params.payer_account_id == YOU
        call(name, by, schedule_id=str(scheduled.raw.schedule_id))
    assert paid(kit, "0.0.1004") == 8

    names = {"token_name": "Gold", "token_symbol": "GLD"}
    made, form, _ = call("create_fungible_token", **names, decimals=2, initial_supply=10, supply_type=1)
    assert (form.token_params.initial_supply, form.token_params.supply_type) == (1000, SupplyType.FINITE)
    gold = str(made.raw.token_id)
    _, form, built = call("mint_fungible_token", token_id=gold, amount=2.5)
    assert (form.amount, built.amount, built.token_id) == (250, 250, TokenId.from_string(gold))
    assert call("associate_token", yours, token_ids=[gold])[2].token_ids == [TokenId.from_string(gold)]
    call("dissociate_token", yours, token_ids=[gold])
    assert [it.amount for it in call("airdrop_fungible_token", token_id=gold, recipients=rows)[1].token_transfers] == [
        150,
        -150,
    ]
    call("transfer_fungible_token", token_id=gold, transfers=[{"account_id": "0.0.1003", "amount": 1}])
    approvals = [{"token_id": gold, "amount": 3}]
    _, form, built = call("approve_fungible_token_allowance", spender_account_id="0.0.1003", token_approvals=approvals)
    assert form.token_allowances[0].amount == built.token_allowances[0].amount == 300
    call("transfer_fungible_token_with_allowance", yours, token_id=gold, source_account_id="0.0.1002", transfers=rows)
    call("delete_token_allowance", spender_account_id="0.0.1003", token_ids=[gold])
    assert call("get_token_info_query", token_id=gold)[0].extra["tokenInfo"]["symbol"] == "GLD"
    changeable = str(call("create_token", **names, admin_key=True, supply_key=True)[0].raw.token_id)
    assert call("update_token", token_id=changeable, token_name="Lead")[1].token_params.token_name == "Lead"
    balances = call("get_account_token_balances_query", account_id="0.0.1003")[0].extra["token_balances"]
    assert len(balances["tokens"]) == 1
    call("get_pending_airdrop_query")

    art = str(call("create_non_fungible_token", **names, supply_type=0)[0].raw.token_id)
    assert call("mint_non_fungible_token", token_id=art, uris=["a", "b", "c"])[1].metadata == [b"a", b"b", b"c"]
    gift = {"token_id": art, "source_account_id": "0.0.1002"}
    _, form, _ = call("transfer_non_fungible_token", **gift, recipients=[{"recipient": "0.0.1003", "serial_number": 1}])
    assert form.nft_transfers[TokenId.from_string(art)][0].receiver_id == YOU
    call("approve_nft_allowance", spender_account_id="0.0.1003", token_id=art, serial_numbers=[2, 3])
    recipients = [{"recipient": "0.0.1003", "serial_number": 2}]
    call("transfer_non_fungible_token_with_allowance", yours, **gift, recipients=recipients)
    call("delete_non_fungible_token_allowance", token_id=art, serial_numbers=[3], all_serials=False)

    topic = str(call("create_topic", topic_memo="news", admin_key=True, submit_key=False)[0].raw.topic_id)
    sent, _, built = call("submit_topic_message", topic_id=topic, message="é" * 1500)
    assert built.message == "é" * 1500
    call("update_topic", topic_id=topic, topic_memo="olds")
    assert call("get_topic_info_query", topic_id=topic)[0].extra["topic_info"]["memo"] == "olds"
    call("get_topic_messages_query", topic_id=topic)
    call("delete_topic", topic_id=topic)
    assert "transaction_record" in call("get_transaction_record_query", transaction_id=sent.raw.transaction_id)[0].extra
    assert call("get_exchange_rate")[0].extra["exchange_rate"]["current_rate"]

    coin = call("create_erc20", **names, initial_supply=5)[0].extra["erc20_address"]
    _, form, built = call("transfer_erc20", contract_id=coin, recipient_address="0.0.1003", amount=100)
    assert (built.function_parameters[-1], built.gas > 0, form.amount) == (100, True, 100)
    with pytest.raises(TypeError, match="stage 5"):
        getattr(form, "gas", 0)
    nft = call("create_erc721", **names, base_uri="ipfs://a")[0].extra["erc721_address"]
    call("mint_erc721", contract_id=nft)
    call("transfer_erc721", contract_id=nft, to_address="0.0.1003", token_id=0)
    call("get_contract_info_query", contract_id="0.0.1012")

    offered = {tool.method for tool in ToolDiscovery().get_all_tools(kit.context)}
    assert offered - seen.keys() == set()


def test_an_erc20_amount_is_in_base_units_as_in_the_official_kit():
    kit = SandboxKit(all_plugins)
    made = ok(kit.run_sync("create_erc20_tool", {"token_name": "a", "token_symbol": "A", "initial_supply": 500}))
    params = {"contract_id": made.extra["erc20_address"], "recipient_address": "0.0.1003", "amount": 10**18 + 1}
    ok(kit.run_sync("transfer_erc20_tool", params))
    refused(kit.run_sync("transfer_erc20_tool", params | {"amount": 1.5}), "INVALID_PARAMS")
    held = kit.run_sync(
        "get_erc20_balance_query_tool", {"contract_id": params["contract_id"], "account_id": "0.0.1003"}
    )
    assert "1.000000000000000001" in ok(held).human_message


def test_a_field_that_the_sdk_cannot_read_back_blocks_the_call():
    policy = rule(
        AbstractPolicy, should_block_post_core_action=lambda _, it, __: getattr(it.core_action_result, "_keys", 0)
    )
    kit = SandboxKit(hooks=[policy])
    before = kit.sandbox.balance("0.0.1002")
    assert "cannot read" in kit.run_sync("create_fungible_token_tool", {"token_name": "a", "token_symbol": "A"}).error
    assert kit.sandbox.balance("0.0.1002") == before


def test_the_treasury_holds_each_recipient_to_a_limit_with_one_raised():
    more = {"limits": {"HBAR": 7.5}, "recipient": "0.0.1003", "until": datetime.now() + timedelta(hours=1)}
    kit = SandboxKit([treasury_plugin], [BudgetPolicy({"HBAR": 5}, "24h", each="recipient", raise_=[more])])
    ok(kit.run_sync(PAY, pay(7)))
    refusal = refused(kit.run_sync(PAY, pay(6, "0.0.1004")), "POLICY_BLOCKED", "0.0.1004 has 5 left")
    assert as_text(refusal).count("has 5 left") == 1
    assert (paid(kit), paid(kit, "0.0.1004")) == (7, 0)
    assert "create_topic_tool" not in [tool.method for tool in kit.tools]
    ok(SandboxKit([treasury_plugin, *all_core_plugins]).run_sync("create_topic_tool", {}))
