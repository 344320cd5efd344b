"""Code that imports Hashgraph's Python kit, unmodified. It needs requirements-official.txt."""

import importlib
from types import SimpleNamespace

import hedera_agent_kit as official
import pytest
from hak_saucerswap_plugin import saucerswap_plugin
from hedera_agent_kit.plugins import core_account_plugin, core_consensus_plugin
from hedera_agent_kit.shared.models import ExecutedTransactionToolResponse
from hedera_agent_kit.shared.strategies.tx_mode_strategy import handle_transaction
from support import HBAR, PAY, Tip, ok, paid, pay, plain, refused, rule, transfer

import hak_agent_kit
from hak_agent_kit import AgentMode, Context, HederaAgentAPI, Sandbox
from hak_agent_kit.policies import MaxAmountPolicy
from hak_agent_kit.testing import SandboxKit


class TipTool(official.BaseToolV2):
    method, name, description, parameters = "tip_tool", "Tip", "Tips.", Tip

    async def normalize_params(self, params, context, client):
        return Tip.model_validate(params)

    async def core_action(self, normalized_params, context, client):
        return transfer(normalized_params.amount)

    async def secondary_action(self, core_result, client, context):
        response = await handle_transaction(core_result, client, context, lambda raw: f"Tipped: {raw.status}")
        response.extra["is_theirs"] = isinstance(response, ExecutedTransactionToolResponse)
        return response


class SmallPayments(official.AbstractPolicy):
    name, description, relevant_tools = "Small payments", "at most 5 HBAR", (PAY,)

    async def should_block_post_params_normalization(self, context, params, method):
        return max(params.normalized_params.hbar_transfers.values()) > 5 * HBAR


TIPS = official.Plugin("tips", lambda _: [TipTool()])


def test_a_plugin_meets_our_policies_and_each_hook_once():
    heard = []
    hook = rule(official.AbstractHook, pre_tool_execution_hook=lambda *arguments: heard.append(arguments[2]))
    kit = SandboxKit([TIPS], [hook, MaxAmountPolicy({"HBAR": 5})])
    result = ok(kit.run_sync("tip_tool", {"amount": 2}))
    assert (result.human_message.startswith("Tipped: SUCCESS"), result.extra["is_theirs"]) == (True, True)
    assert heard == ["tip_tool"]
    refused(kit.run_sync("tip_tool", {"amount": 2}), "ALREADY_PAID")
    refused(kit.run_sync("tip_tool", {"amount": 6}), "POLICY_BLOCKED")
    assert paid(kit) == 2


def test_their_hook_gets_their_classes():
    seen = []
    hook = rule(official.AbstractHook, post_secondary_action_hook=lambda _, it, __: seen.append(it.tool_result))
    ok(SandboxKit(hooks=[hook]).run_sync(PAY, pay(1)))
    assert isinstance(seen[0], ExecutedTransactionToolResponse)


def test_their_tool_inside_another_meets_its_own_policy():
    outer = plain(lambda client, context, params: TipTool().execute(client, context, params))[0].tools(None)[0]
    outer.method = "outer_tool"
    plugins = [TIPS, official.Plugin("outer", lambda _: [outer])]
    for hooks, amount in (([], 1), ([official.RejectToolPolicy(["tip_tool"])], 0)):
        kit = SandboxKit(plugins, hooks)
        kit.run_sync("outer_tool")
        assert paid(kit) == amount


def test_a_plugin_returns_bytes():
    kit = SandboxKit([TIPS], context=Context(account_id="0.0.1002", mode=AgentMode.RETURN_BYTES))
    assert (bool(ok(kit.run_sync("tip_tool")).bytes_data), paid(kit)) == (True, 0)


@pytest.mark.parametrize("plugins", [None, [core_account_plugin, core_consensus_plugin]], ids=["ours", "theirs"])
def test_their_policies_judge_our_tools_and_theirs(plugins):
    hooks = [SmallPayments(), official.MaxRecipientsPolicy(1), official.RejectToolPolicy(["create_topic_tool"])]
    with Sandbox() as sandbox:
        configuration = official.Configuration(plugins=plugins, context=official.Context("0.0.1002", hooks=hooks))
        api = HederaAgentAPI.from_configuration(sandbox.client(), configuration)
        ok(api.run_sync(PAY, pay(5)))
        refused(api.run_sync(PAY, pay(6)), "POLICY_BLOCKED", "Action blocked by policy: Small payments")
        two = {"transfers": pay(1)["transfers"] + pay(1, "0.0.1004")["transfers"]}
        refused(api.run_sync(PAY, two), "POLICY_BLOCKED", "Max Recipients")
        refused(api.run_sync("create_topic_tool"), "POLICY_BLOCKED")
        assert paid(sandbox) == 5


async def test_their_own_toolkit_still_works_beside_ours():
    kit = SandboxKit([TIPS])
    ok(await kit.run("tip_tool"))
    ok(await official.HederaAgentAPI(kit.client, official.Context(), [TipTool()]).run("tip_tool", {"amount": 2}))
    assert paid(kit) == 3


def test_saucerswap_builds_its_swap_for_the_policies_to_judge():
    async def token(name):
        return {"id": name, "decimals": 6}

    async def quote(**_):
        return {"amountOut": "2000000"}

    async def same(name):
        return name

    built, context = [], Context()
    context.saucerswap = {"router_contract_id": "0.0.1012", "default_pool_version": "v1"}
    context.saucerswap_client = SimpleNamespace(
        resolve_token_id=same, get_token_by_id_or_symbol=token, get_swap_quote=quote
    )
    watch = rule(post_core_action_hook=lambda _, params, __: built.extend(params.bodies))
    kit = SandboxKit([saucerswap_plugin], [watch, MaxAmountPolicy({"HBAR": 5})], context)
    before = kit.sandbox.balance("0.0.1002")
    swap = {"from_token": "0.0.5001", "to_token": "0.0.5002", "amount": "1.5"}
    refused(kit.run_sync("saucerswap_swap_tokens", swap), "POLICY_BLOCKED")
    data = built[0].contractCall.functionParameters
    assert (data[:4].hex(), int.from_bytes(data[4:36], "big")) == ("38ed1739", 1_500_000)
    assert kit.sandbox.balance("0.0.1002") == before


@pytest.mark.parametrize("module", ["", ".shared", ".plugins", ".policies", ".hooks"])
def test_we_have_their_names(module):
    theirs, ours = (importlib.import_module(package + module) for package in ("hedera_agent_kit", "hak_agent_kit"))
    assert set(theirs.__all__) <= set(ours.__all__)
    for name in theirs.__all__:
        if name.endswith("_tool_names"):
            assert getattr(theirs, name).items() <= getattr(ours, name).items()


def test_we_take_their_parameters():
    def names(tool):
        schema = tool.parameters.model_json_schema()
        return {name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())}

    ours = {tool.method: names(tool) for tool in hak_agent_kit.ToolDiscovery().get_all_tools(Context())}
    missing = {
        it.method: names(it) - ours[it.method] for it in official.ToolDiscovery().get_all_tools(official.Context())
    }
    assert {method for method, lacking in missing.items() if lacking} == {
        "airdrop_fungible_token_tool",
        "associate_token_tool",
        "delete_non_fungible_token_allowance_tool",
        "dissociate_token_tool",
        "transfer_non_fungible_token_tool",
    }
