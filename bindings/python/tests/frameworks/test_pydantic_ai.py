"""The Pydantic AI toolkit, in a real agent."""

import asyncio
import json
from typing import Any

import pytest
from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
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

from hak_agent_kit.pydantic_ai import HederaPydanticAIToolkit

DONE = TextPart("Done.")


def call(params: Any, call_id: str | None = None) -> ToolCallPart:
    return ToolCallPart(TRANSFER, params, call_id or random_id())


def agent(ledger: Ledger, script: list[Any], *hooks: Any) -> Agent[Any, str]:
    toolkit = HederaPydanticAIToolkit(ledger.client, configuration(*hooks))
    listed = {it.method: it.schema for it in toolkit.get_hedera_agentkit_api().list_tools()}

    async def model(_: Any, info: AgentInfo) -> ModelResponse:
        assert {it.name: it.parameters_json_schema for it in info.function_tools} == listed
        return ModelResponse([script.pop(0) if script else DONE])

    return Agent(FunctionModel(model), tools=toolkit.get_tools())


def outcomes(result: Any) -> list[str]:
    assert result.output == "Done."
    parts: list[Any] = [part for it in result.new_messages() for part in it.parts if isinstance(part, ToolReturnPart)]
    return [outcome(part.content) for part in parts]


@pytest.mark.parametrize("written", [dict, json.dumps])
def test_refusals_and_mistakes_are_answers(ledger: Ledger, written: Any) -> None:
    script = [call('{"transfers": ['), call("[]"), *(call(written(params)) for params in MISTAKES)]
    assert outcomes(asyncio.run(agent(ledger, script).run("Pay."))) == ["INVALID_PARAMS"] * 2 + THEIR_CODES
    assert ledger.paid() == 5


def test_an_amount_is_not_rounded_on_its_way(ledger: Ledger) -> None:
    script = [call(json.dumps(pay(7)).replace("7", "1.00000000000000000001")), call(json.dumps(pay(0.25)))]
    assert outcomes(asyncio.run(agent(ledger, script).run("Pay."))) == ["INVALID_PARAMS", "SUCCESS"]
    assert ledger.paid() == 0.25


@pytest.mark.parametrize("call_id", [None, "call_0"])
def test_a_stored_history_that_is_run_again_pays_once(ledger: Ledger, call_id: str | None) -> None:
    payer = agent(ledger, [call(pay(5), call_id)])
    stored = asyncio.run(payer.run("Pay.")).all_messages_json()
    ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
    up_to_the_call = ModelMessagesTypeAdapter.validate_json(stored)[:2]
    assert outcomes(asyncio.run(payer.run(message_history=up_to_the_call))) == ["SUCCESS"]
    assert ledger.paid() == 5


@pytest.mark.parametrize("call_id", ["call_0", "call_Ab3dE6gH9jK2mN5pQ8sT1vWx"])
def test_an_id_that_comes_again_skips_no_payment(ledger: Ledger, call_id: str) -> None:
    payer = agent(ledger, [part for _ in range(3) for part in (call(pay(5), call_id), DONE)])
    first = asyncio.run(payer.run("Pay."))
    for history in (first.all_messages(), None):
        ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
        asyncio.run(payer.run("Pay.", message_history=history))
    assert ledger.paid() == 15


def test_a_run_that_timed_out_is_made_again_and_pays_once(ledger: Ledger) -> None:
    stall = Stall()
    payer = agent(ledger, [call(pay(5)) for _ in range(3)], stall)
    ledger.sandbox.inject("dropReply", 1)

    async def run() -> Any:
        await stall.time_out(payer.run("Pay."))
        return await payer.run("Pay.")

    assert outcomes(asyncio.run(run())) in (["SUCCESS", "ALREADY_PAID"], ["ALREADY_PAID", "ALREADY_PAID"])
    assert ledger.paid() == 5
