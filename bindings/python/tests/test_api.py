"""Calls, results and settings."""

import asyncio
import json
import traceback
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from hiero_sdk_python import AccountId, Client, Network, PrivateKey
from hiero_sdk_python.transaction.transaction import Transaction
from support import PAY, ok, paid, pay, refused, rule

from hak_agent_kit import AgentMode, Configuration, Context, HakError, HederaAgentAPI, Sandbox
from hak_agent_kit._bridge.settings import settings_of
from hak_agent_kit.hooks import HcsAuditTrailHook
from hak_agent_kit.plugins import core_account_plugin, core_token_query_plugin
from hak_agent_kit.policies import (
    AdminActsPolicy,
    AllowContractsPolicy,
    AllowRecipientsPolicy,
    AllowTopicsPolicy,
    BlockRecipientsPolicy,
    BudgetPolicy,
    BusinessHoursPolicy,
    MaxAmountPolicy,
    MaxFeePolicy,
    MaxMintPolicy,
    MaxRecipientsPolicy,
    RateLimitPolicy,
    RejectToolPolicy,
)
from hak_agent_kit.shared.models import ExecutedTransactionToolResponse, RawTransactionResponse, ReturnBytesToolResponse
from hak_agent_kit.shared.utils.default_tool_output_parsing import transaction_tool_output_parser
from hak_agent_kit.testing import SandboxKit


async def test_a_payment_is_made_once_and_within_the_budget():
    kit = SandboxKit(hooks=[BudgetPolicy({"HBAR": 10}, per="24h")])
    first = ok(await kit.run(PAY, pay(2.5)))
    assert isinstance(first, ExecutedTransactionToolResponse)
    assert first.to_dict()["raw"]["transaction_id"] in first.human_message
    refused(await kit.run(PAY, pay(Decimal("2.50"))), "ALREADY_PAID")
    refused(await kit.run(PAY, pay(8)), "POLICY_BLOCKED")
    for _ in range(2):
        ok(await kit.run(PAY, pay("2.5"), idempotency_key="invoice 7"))
    assert ok(await kit.run(PAY, pay(1), dry_run=True)).extra["decision"] == "allow"
    assert paid(kit) == 5
    assert (await kit.budgets())[0]["limit"] == "10"


def test_a_transaction_id_keeps_its_leading_zeros():
    receipt = RawTransactionResponse.from_dict({"status": "SUCCESS", "transaction_id": "0.0.2@1700000000.000000042"})
    assert str(receipt.transaction_id) == receipt.to_dict()["transaction_id"] == "0.0.2@1700000000.000000042"


async def test_threads_and_tasks_share_one_budget():
    kit = SandboxKit(hooks=[BudgetPolicy({"HBAR": 10}, per="24h", fees=100)])
    with ThreadPoolExecutor(8) as pool:
        threads = [pool.submit(kit.run_sync, PAY, pay(1), idempotency_key=f"t{n}") for n in range(16)]
        await asyncio.gather(*(kit.run(PAY, pay(1), idempotency_key=f"a{n}") for n in range(16)))
    assert all(it.done() for it in threads)
    assert paid(kit) == 10


@pytest.mark.parametrize("amount", [0.1 + 0.2, float("nan"), 12345678.123456789, object(), "1,5", "\ud800", True])
def test_an_amount_that_is_not_exact_pays_nothing(amount):
    kit = SandboxKit()
    refused(kit.run_sync(PAY, pay(amount)), "INVALID_PARAMS")
    assert paid(kit) == 0


def test_parameters_come_as_text_a_dict_or_a_model():
    kit = SandboxKit([core_account_plugin])
    model = kit.tools[0].parameters
    ok(kit.run_sync(PAY, json.dumps(pay(1))))
    ok(kit.run_sync(PAY, model(**pay("12345678.12345678", to="0.0.1004"))))
    ok(kit.run_sync(PAY, pay(2, to=AccountId(0, 0, 1003))))
    assert (paid(kit), kit.sandbox.balance("0.0.1004") % 10**16) == (3, 1234567812345678)
    with pytest.raises(ValueError, match="Invalid method"):
        kit.run_sync("no_such_tool")


def test_the_operators_key_is_never_published():
    kit = SandboxKit()
    secret = kit.client.operator_private_key.to_string_raw()
    refused(kit.run_sync(PAY, pay(1, transaction_memo=secret)), "INVALID_PARAMS", "private key")


@pytest.mark.parametrize("operator", ["0.0.1002", "0.0.1011", "0.0.1014", "0.0.1023"])
def test_either_kind_of_key_signs_here_or_in_a_signer(operator):
    class Remote:
        def __init__(self, key):
            self.sign, self.public_key = key.sign, key.public_key

    with Sandbox() as sandbox:
        client = sandbox.client(operator)
        ok(HederaAgentAPI.from_configuration(client).run_sync(PAY, pay(1)))
        if hasattr(client, "set_operator_with"):
            key = sandbox.key(operator)
            client.set_operator_with(client.operator_account_id, key.public_key(), key.sign)
        else:
            client.operator_private_key = Remote(sandbox.key(operator))
        ok(HederaAgentAPI.from_configuration(client).run_sync(PAY, pay(2)))
        assert paid(sandbox) == 3


def test_a_client_of_the_programs_own_reaches_its_nodes():
    with Sandbox() as sandbox:
        client = Client(sandbox.client().network)
        client.set_operator(AccountId(0, 0, 1002), sandbox.key("0.0.1002"))
        api = HederaAgentAPI.from_configuration(client)
        ok(api.run_sync(PAY, pay(1)))
        assert (paid(sandbox), api.needs_token()) == (1, True)


def test_on_a_public_network_the_kit_finds_the_nodes_itself():
    # Given its nodes, the SDK asks no mirror node for them.
    nodes = Network._fetch_nodes_from_default_nodes(type("Stub", (Network,), {"network": "testnet"}))
    settings = settings_of(Client(Network("testnet", nodes)), Context(), [], [], {})
    assert (settings["network"], settings["nodes"], settings["mirrorUrl"]) == ("testnet", None, None)


def test_returned_bytes_are_signed_and_sent_by_the_sdk():
    with Sandbox() as sandbox:
        context = Context(account_id="0.0.1004", mode=AgentMode.RETURN_BYTES)
        api = HederaAgentAPI.from_configuration(sandbox.client(None), Configuration(context=context))
        response = ok(api.run_sync(PAY, pay(3)))
        assert isinstance(response, ReturnBytesToolResponse)
        assert "Sends 3 HBAR from 0.0.1004 to 0.0.1003." in response.extra["summary"]
        assert paid(sandbox) == 0
        parsed = transaction_tool_output_parser(json.dumps(response.to_dict()))["raw"]
        Transaction.from_bytes(bytes.fromhex(parsed["bytes_data"])).execute(sandbox.client("0.0.1004"))
        assert paid(sandbox) == 3


async def test_an_ask_waits_for_its_named_approvers():
    kit = SandboxKit(hooks=[MaxAmountPolicy({"HBAR": 1}, action="ask", approvers=["ana", "ben"], quorum=2)])
    pending = await kit.run(PAY, pay(5))
    approval = pending.extra["approval_id"]
    assert (pending.status, bool(pending.error)) == ("PENDING_APPROVAL", True)
    assert [it["id"] for it in await kit.approvals()] == [approval]
    assert kit.question(approval).result() is None
    assert kit.answer(approval, True).result()["approved_by"] == []
    with pytest.raises(HakError):
        await kit.approve(approval, "eve")
    assert await kit.approve(approval, "ana") is None
    assert paid(kit) == 0
    ok(await kit.approve(approval, "ben"))
    assert paid(kit) == 5


async def test_a_pause_and_a_shutdown_stop_payments():
    paused, closed = SandboxKit(), SandboxKit()
    await paused.pause("ana")
    await closed.shutdown()
    refused(await paused.run(PAY, pay(1)), "PAUSED")
    assert (await closed.run(PAY, pay(1))).error
    assert paid(paused) == paid(closed) == 0


@pytest.mark.parametrize(
    "policy",
    [
        AllowRecipientsPolicy(["0.0.1004"]),
        BlockRecipientsPolicy(["0.0.1003"]),
        BudgetPolicy({"HBAR": Decimal("0.5")}, per="day", time_zone="Asia/Tokyo"),
        MaxAmountPolicy({"HBAR": 0.5}, tools=["transfer_hbar"]),
        MaxFeePolicy("0.00000001"),
        MaxRecipientsPolicy(1),
        RejectToolPolicy([PAY, "approve_fungible_token_allowance_tool"]),
    ],
)
def test_a_built_in_policy_blocks(policy):
    others = [
        AdminActsPolicy(),
        AllowContractsPolicy({"0.0.1012": ["f()"]}),
        AllowTopicsPolicy(["0.0.9"]),
        BusinessHoursPolicy("09:00", "17:00", ["mon"], action="log"),
        MaxMintPolicy({"*": 5}),
        RateLimitPolicy(5, "1h"),
    ]
    kit = SandboxKit(hooks=[*others, policy])
    rows = [{"account_id": account, "amount": 1} for account in ("0.0.1003", "0.0.1004")]
    assert refused(kit.run_sync(PAY, {"transfers": rows}), "POLICY_BLOCKED").extra["policy_name"] == policy.name
    assert paid(kit) == 0


def test_the_official_python_names_are_offered_and_guarded():
    name = "get_pending_airdrop_query_tool"
    kit = SandboxKit([core_token_query_plugin, core_account_plugin])
    schemas = {tool.method: tool.schema for tool in kit.list_tools()}
    assert {"transaction_memo", "idempotency_key"} <= schemas[PAY]["properties"].keys()
    assert [it["function"]["name"] for it in kit.definitions("openai")] == list(schemas)
    assert ok(kit.run_sync(name)).extra["accountId"] == "0.0.1002"
    rejecting = SandboxKit(hooks=[RejectToolPolicy([name])])
    assert name not in [tool.method for tool in rejecting.list_tools()]
    refused(rejecting.run_sync("get_pending_airdrop_tool"), "POLICY_BLOCKED")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"stor": "memory"}, "not an option"),
        ({"timeout": "30s"}, "seconds"),
        ({"hooks": [MaxAmountPolicy]}, "not an instance"),
        ({"hooks": [rule(relevant_tools=PAY)]}, "list of names"),
        ({"hooks": [rule(relevant_tools=["transfer_hbarr"])]}, "transfer_hbarr"),
        ({"hooks": [MaxAmountPolicy({"HBAR": 1}, acton="ask")]}, "acton"),
    ],
)
def test_a_mistake_in_the_settings_is_an_error(arguments, words):
    with pytest.raises(HakError, match=words) as raised:
        SandboxKit(**arguments)
    assert raised.value.code == "INVALID_CONFIG"


@pytest.mark.parametrize(
    "change",
    [
        lambda kit: kit.context.hooks.append(MaxAmountPolicy({"HBAR": 1})),
        lambda kit: kit.context.hooks[0].relevant_tools.append(PAY),
        lambda kit: setattr(kit.context, "mode", AgentMode.RETURN_BYTES),
        lambda kit: setattr(kit.context, "account_id", "0.0.1004"),
        lambda kit: kit.client.set_operator(AccountId(0, 0, 1004), kit.sandbox.key("0.0.1004")),
    ],
)
def test_a_late_change_is_not_passed_over(change):
    kit = SandboxKit(hooks=[RejectToolPolicy(["create_topic_tool"])])
    change(kit)
    with pytest.raises(HakError, match="has changed"):
        kit.run_sync(PAY, pay(5))
    assert paid(kit) == 0


def test_no_traceback_holds_the_key():
    with pytest.raises(HakError) as raised:
        SandboxKit(store="bogus")
    told = "".join(traceback.TracebackException.from_exception(raised.value, capture_locals=True).format())
    assert Sandbox().key("0.0.1002").to_string_raw() not in told


def test_a_config_file_and_its_store_outlast_the_toolkit(tmp_path, monkeypatch):
    monkeypatch.setenv("HAK_HOME", str(tmp_path))
    (tmp_path / "hak.toml").write_text('[[policy]]\ntype = "budget"\nlimits = { HBAR = "5" }\nper = "24h"\n')
    with Sandbox() as sandbox:
        for amount in (3, 4):
            api = HederaAgentAPI.from_configuration(sandbox.client(), Configuration(config_file=tmp_path / "hak.toml"))
            api.run_sync(PAY, pay(amount))
        assert paid(sandbox) == 3


def test_a_config_file_binds_the_mode_and_its_edits_apply(tmp_path, monkeypatch):
    monkeypatch.setenv("HAK_HOME", str(tmp_path))
    file = tmp_path / "hak.toml"
    with Sandbox() as sandbox:
        file.write_text('mode = "return_bytes"')
        with pytest.raises(HakError, match="this program would sign"):
            HederaAgentAPI.from_configuration(sandbox.client(), Configuration(config_file=file))
        file.write_text("# No policies.")
        api = HederaAgentAPI.from_configuration(sandbox.client(), Configuration(config_file=file))
        ok(api.run_sync(PAY, pay(3)))
        file.write_text('policy = [{ type = "max_amount", limits = { HBAR = "1" } }]')
        refused(api.run_sync(PAY, pay(4)), "POLICY_BLOCKED")
        assert paid(sandbox) == 3


@pytest.mark.parametrize("payer", [None, "0.0.1005"])
async def test_an_audit_message_is_paid_for_by_the_logging_client(payer):
    with Sandbox() as sandbox:
        reader = HederaAgentAPI.from_configuration(sandbox.client("0.0.1004"))
        topic = str(ok(await reader.run("create_topic_tool", {"submit_key": False})).raw.topic_id)
        context = Context(hooks=[HcsAuditTrailHook([PAY], topic, payer and sandbox.client(payer))])
        api = HederaAgentAPI.from_configuration(sandbox.client(), Configuration(context=context))
        ok(await api.run(PAY, pay(1)))
        await api.shutdown()
        [message] = ok(await reader.run("get_topic_messages_query_tool", {"topic_id": topic})).extra["messages"]
        assert (PAY in message["message"], message["payer_account_id"]) == (True, payer or "0.0.1002")


def test_on_mainnet_an_agent_needs_a_budget_and_an_audit_logger_does_not(tmp_path, monkeypatch):
    monkeypatch.setenv("HAK_HOME", str(tmp_path))
    with Sandbox() as sandbox:
        # Only the name is mainnet's: the nodes and the mirror node are the sandbox's.
        network = sandbox.client().network
        network.network, network.MIRROR_NODE_URLS = "mainnet", {"mainnet": sandbox.mirror_url}
        client = Client(network)
        client.set_operator(AccountId.from_string("0.0.1002"), PrivateKey.generate_ed25519())
        assert "127.0.0.1" in settings_of(client, Context(), [], [], {})["mirrorUrl"]
        with pytest.raises(HakError, match="no budget"):
            HederaAgentAPI.from_configuration(client, Configuration(plugins=[core_account_plugin]))
        assert HcsAuditTrailHook([PAY], "0.0.2000", client).has_code
