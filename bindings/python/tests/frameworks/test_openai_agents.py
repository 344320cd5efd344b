"""The OpenAI Agents toolkit, in a real runner."""

import asyncio
import json
from typing import Any

from agents import Agent, Model, ModelResponse, Runner, RunState, Usage, set_tracing_disabled
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from scenario import (
    MISTAKES,
    PAST_THE_REPEAT_WINDOW,
    THEIR_CODES,
    TRANSFER,
    Ledger,
    Stall,
    configuration,
    outcome,
    pay,
    random_id,
)

from hak_agent_kit.openai_agents import HederaOpenAIAgentsToolkit

set_tracing_disabled(True)

TEXT = ResponseOutputText(type="output_text", text="Done.", annotations=[])
DONE = ResponseOutputMessage(id="done", type="message", role="assistant", status="completed", content=[TEXT])


class Scripted(Model):
    def __init__(self, *script: Any) -> None:
        self.script = list(script)

    async def get_response(self, *_: Any, **__: Any) -> ModelResponse:
        return ModelResponse(output=[self.script.pop(0) if self.script else DONE], usage=Usage(), response_id=None)

    def stream_response(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError


def call(params: object, call_id: str | None = None) -> ResponseFunctionToolCall:
    text = params if isinstance(params, str) else json.dumps(params)
    return ResponseFunctionToolCall(type="function_call", name=TRANSFER, arguments=text, call_id=call_id or random_id())


def agent(tools: Any, *script: Any) -> Agent[Any]:
    return Agent(name="payer", model=Scripted(*script), tools=tools)


async def outcomes(payer: Agent[Any], given: Any = "Pay.") -> list[str]:
    result = await Runner.run(payer, given)
    assert result.final_output == "Done."
    return [outcome(json.loads(item.output)) for item in result.new_items if item.type == "tool_call_output_item"]


def test_the_model_is_shown_the_kits_schemas(ledger: Ledger) -> None:
    toolkit = HederaOpenAIAgentsToolkit(ledger.client, configuration())
    listed = toolkit.get_hedera_agentkit_api().list_tools()
    assert [(it.name, it.params_json_schema) for it in toolkit.get_tools()] == [(it.method, it.schema) for it in listed]


def test_refusals_and_mistakes_are_answers(ledger: Ledger) -> None:
    tools = HederaOpenAIAgentsToolkit(ledger.client, configuration()).get_tools()
    script = map(call, ['{"transfers": [', "[]", *MISTAKES])
    assert asyncio.run(outcomes(agent(tools, *script))) == ["INVALID_PARAMS"] * 2 + THEIR_CODES
    assert ledger.paid() == 5


def test_a_stored_run_that_is_resumed_twice_pays_once(ledger: Ledger) -> None:
    tools = HederaOpenAIAgentsToolkit(ledger.client, configuration()).get_tools()
    for tool in tools:
        tool.needs_approval = True
    payer = agent(tools, call(pay(5)))

    async def run() -> None:
        stored = (await Runner.run(payer, "Pay.")).to_state().to_string()
        for _ in range(2):
            state = await RunState.from_string(payer, stored)
            state.approve(state.get_interruptions()[0])
            assert await outcomes(payer, state) == ["SUCCESS"]
            ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)

    asyncio.run(run())
    assert ledger.paid() == 5


def test_a_short_id_or_another_scope_skips_no_payment(ledger: Ledger) -> None:
    toolkit, cached = HederaOpenAIAgentsToolkit(ledger.client, configuration()), random_id()
    for scope, call_id in [("1", "call_0"), ("1", "call_0"), ("1", cached), ("2", cached)]:
        asyncio.run(outcomes(agent(toolkit.get_tools(scope=scope), call(pay(5), call_id))))
        ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
    assert ledger.paid() == 20


def test_a_run_that_timed_out_is_made_again_and_pays_once(ledger: Ledger) -> None:
    stall = Stall()
    tools = HederaOpenAIAgentsToolkit(ledger.client, configuration(stall)).get_tools()
    payer = agent(tools, *(call(pay(5)) for _ in range(3)))
    ledger.sandbox.inject("dropReply", 1)

    async def run() -> list[str]:
        await stall.time_out(outcomes(payer))
        return await outcomes(payer)

    assert asyncio.run(run()) in (["SUCCESS", "ALREADY_PAID"], ["ALREADY_PAID", "ALREADY_PAID"])
    assert ledger.paid() == 5
