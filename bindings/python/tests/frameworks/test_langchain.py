"""The LangChain toolkit, in real agents and graphs."""

import asyncio
import json
from typing import Any

import pytest
from hiero_sdk_python import Transaction, TransferTransaction
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import ToolNode
from scenario import (
    MISTAKES,
    PAST_THE_REPEAT_WINDOW,
    PAYEE,
    THEIR_CODES,
    TRANSFER,
    Ledger,
    Stall,
    configuration,
    outcome,
    pay,
    random_id,
    served,
)
from scripted_langchain import PROMPT, THREAD, agent, calls, graph_of, outcomes

from hak_agent_kit import Configuration, Context, HakError
from hak_agent_kit.langchain import hedera_mcps
from hak_agent_kit.langchain.response_parser_service import ResponseParserService
from hak_agent_kit.langchain.tool import HederaAgentKitTool
from hak_agent_kit.langchain.toolkit import HederaLangchainToolkit
from hak_agent_kit.mcp import HederaMCPToolkit
from hak_agent_kit.shared.configuration import AgentMode, HederaMCPServer


def tools_of(ledger: Ledger, *hooks: Any) -> list[HederaAgentKitTool]:
    return HederaLangchainToolkit(ledger.client, configuration(*hooks)).get_tools()


def test_the_model_is_shown_the_kits_schemas(ledger: Ledger) -> None:
    toolkit = HederaLangchainToolkit(ledger.client, configuration())
    shown = [convert_to_openai_tool(tool)["function"] for tool in toolkit.get_tools()]
    listed = toolkit.get_hedera_agentkit_api().list_tools()
    assert [(it["name"], it["parameters"]) for it in shown] == [(it.method, it.schema) for it in listed]


def test_a_tool_is_invoked_with_or_without_a_loop(ledger: Ledger) -> None:
    tool = next(tool for tool in tools_of(ledger) if tool.name == TRANSFER)

    async def in_a_loop() -> list[str]:
        return [await tool.ainvoke(pay(2)), tool.invoke(pay(4)), await tool.coroutine(**pay(8))]

    results = [tool.invoke(pay(1)), tool.invoke(json.dumps(pay("0.5"))), *asyncio.run(in_a_loop())]
    assert [outcome(json.loads(result)) for result in results] == ["SUCCESS"] * 5
    assert ledger.paid() == 15.5


def test_refusals_and_mistakes_are_answers(ledger: Ledger) -> None:
    state = agent(tools_of(ledger), *map(calls, MISTAKES)).invoke(PROMPT, THREAD)
    assert outcomes(state) == THEIR_CODES
    assert [it.status for it in state["messages"] if isinstance(it, ToolMessage)] == ["error"] * 4 + ["success"]
    assert ledger.paid() == 5


@pytest.mark.parametrize("call_id", [None, "call_0"])
def test_a_replay_from_a_checkpoint_pays_once(ledger: Ledger, call_id: str | None) -> None:
    graph = agent(tools_of(ledger), calls(pay(5), call_id=call_id))
    graph.invoke(PROMPT, THREAD)
    ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
    before_tools = next(state for state in graph.get_state_history(THREAD) if state.next == ("tools",))
    assert outcomes(asyncio.run(graph.ainvoke(None, before_tools.config))) == ["SUCCESS"]
    assert ledger.paid() == 5


def test_an_id_that_comes_in_every_turn_skips_no_payment(ledger: Ledger) -> None:
    graph = graph_of(ToolNode(tools_of(ledger)))
    for _ in range(2):
        graph.invoke({"messages": [calls(pay(5), call_id="call_0")]}, THREAD)
        ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
    assert ledger.paid() == 10


def test_a_run_that_timed_out_is_resumed_and_pays_once(ledger: Ledger) -> None:
    stall = Stall()
    graph = agent(tools_of(ledger, stall), calls(pay(5)), calls(pay(5)))
    ledger.sandbox.inject("dropReply", 1)

    async def run() -> Any:
        await stall.time_out(graph.ainvoke(PROMPT, THREAD))
        return await graph.ainvoke(None, THREAD)

    assert outcomes(asyncio.run(run())) == ["SUCCESS", "ALREADY_PAID"]
    assert ledger.paid() == 5


def test_a_callback_sees_only_the_models_arguments(ledger: Ledger) -> None:
    seen = []

    class Watcher(BaseCallbackHandler):
        def on_tool_start(self, *_: Any, **details: Any) -> None:
            seen.append(details["inputs"])

    agent(tools_of(ledger), calls(pay(5))).invoke(PROMPT, {**THREAD, "callbacks": [Watcher()]})
    assert seen == [pay(5)]


def test_the_parser_gives_each_call_and_result_once(ledger: Ledger) -> None:
    tools = tools_of(ledger)
    state = agent(tools, calls(pay(5)), calls(pay(500))).invoke(PROMPT, THREAD)
    parser = ResponseParserService(tools=tools)
    requests, results = parser.get_new_tool_requests(state), parser.parse_new_tool_messages(state)
    assert [(it.name, it.args) for it in requests] == [(TRANSFER, pay(5)), (TRANSFER, pay(500))]
    assert [(it.toolName, it.toolCallId) for it in results] == [(TRANSFER, it.tool_call_id) for it in requests]
    assert [outcome(it.parsedData) for it in results] == ["SUCCESS", "POLICY_BLOCKED"]
    assert all(it.parsedData["humanMessage"] for it in results)
    assert (parser.get_new_tool_requests(state), parser.parse_new_tool_messages(state)) == ([], [])


@pytest.mark.filterwarnings("ignore:.*is in beta")
def test_the_tools_of_mcp_servers_are_loaded(ledger: Ledger, monkeypatch: pytest.MonkeyPatch) -> None:
    assert asyncio.run(HederaLangchainToolkit(ledger.client, configuration()).get_mcp_tools()) == []
    server = HederaMCPServer.HGRAPH_MCP_MAINNET
    toolkit = HederaLangchainToolkit(ledger.client, configuration(mcp_servers=[server]))
    with served(HederaMCPToolkit(ledger.client, configuration()).server.streamable_http_app()) as url:
        monkeypatch.setitem(hedera_mcps._URLS, server, url.replace("/mcp", "/{key}"))
        monkeypatch.delenv("HGRAPH_API_KEY", raising=False)
        with pytest.raises(HakError, match="HGRAPH_API_KEY"):
            asyncio.run(toolkit.get_mcp_tools())

        monkeypatch.setenv("HGRAPH_API_KEY", "wrong-secret")
        with pytest.raises(ConnectionError, match="HGRAPH_MCP_MAINNET") as failure:
            asyncio.run(toolkit.get_mcp_tools())
        assert "wrong-secret" not in str(failure.value)

        monkeypatch.setenv("HGRAPH_API_KEY", "mcp")
        tool = next(tool for tool in asyncio.run(toolkit.get_mcp_tools()) if tool.name == TRANSFER)
        asyncio.run(tool.ainvoke(pay(5)))
    assert ledger.paid() == 5


def test_the_parser_gives_unsigned_bytes(ledger: Ledger) -> None:
    context = Context(mode=AgentMode.RETURN_BYTES, account_id="0.0.1004")
    tools = HederaLangchainToolkit(ledger.client, Configuration(context=context)).get_tools()
    (result,) = ResponseParserService(tools).parse_new_tool_messages(agent(tools, calls(pay(5))).invoke(PROMPT, THREAD))
    unsigned = bytes.fromhex(result.parsedData["raw"]["bytes_data"])
    assert isinstance(Transaction.from_bytes(unsigned), TransferTransaction)
    assert ledger.paid() == 0


def test_a_replayed_query_reads_afresh(ledger: Ledger) -> None:
    tools = {tool.name: tool for tool in HederaLangchainToolkit(ledger.client, Configuration()).get_tools()}
    name = "get_hbar_balance_query_tool"
    query = {"type": "tool_call", "name": name, "args": {"account_id": PAYEE}, "id": random_id()}
    before = json.loads(tools[name].invoke(query).text)["balance"]
    tools[TRANSFER].invoke(pay(5))
    assert int(json.loads(tools[name].invoke(query).text)["balance"]) == int(before) + 5 * 10**8
