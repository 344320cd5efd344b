"""The ADK toolkit, in a real runner."""

import asyncio
import itertools
from collections.abc import AsyncGenerator
from typing import Any

import pytest
from google.adk.agents import Agent
from google.adk.apps import App, ResumabilityConfig
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, FunctionCall, Part
from scenario import MISTAKES, PAST_THE_REPEAT_WINDOW, THEIR_CODES, TRANSFER, Ledger, Stall, configuration, outcome, pay

from hak_agent_kit.adk import HederaAdkTool
from hak_agent_kit.adk.toolkit import HederaADKToolkit

pytestmark = pytest.mark.filterwarnings(r"ignore:\[EXPERIMENTAL\]")

DONE = Part(text="Done.")


class Scripted(BaseLlm):
    model: str = "scripted"
    script: list[Part]
    requests: list[Any]

    async def generate_content_async(self, llm_request: Any, stream: bool = False) -> AsyncGenerator[LlmResponse, None]:
        self.requests.append(llm_request)
        yield LlmResponse(content=Content(role="model", parts=[self.script.pop(0) if self.script else DONE]))


def call(params: dict[str, Any], call_id: str | None = None) -> Part:
    return Part(function_call=FunctionCall(name=TRANSFER, args=params, id=call_id))


class Conversation:
    def __init__(self, ledger: Ledger, script: list[Part], *hooks: Any) -> None:
        self.toolkit = HederaADKToolkit(ledger.client, configuration(*hooks))
        self.model = Scripted(script=script, requests=[])
        agent = Agent(name="payer", model=self.model, tools=list(self.toolkit.get_tools()))
        app = App(name="app", root_agent=agent, resumability_config=ResumabilityConfig(is_resumable=True))
        self.runner = InMemoryRunner(app=app)
        self.session = asyncio.run(self.runner.session_service.create_session(app_name="app", user_id="ana"))
        self.invocation_id = ""

    async def _outcomes(self, **given: Any) -> list[str]:
        outcomes = []
        async for event in self.runner.run_async(user_id="ana", session_id=self.session.id, **given):
            self.invocation_id = event.invocation_id
            outcomes += [outcome(it.response or {}) for it in event.get_function_responses()]
        return outcomes

    async def ask(self) -> list[str]:
        return await self._outcomes(new_message=Content(role="user", parts=[Part(text="Pay.")]))

    async def lose_all_after_the_call(self) -> None:
        """Leaves the session as a process does that is killed before it has stored the tool's answer."""
        service = self.runner.session_service
        key: Any = {"app_name": "app", "user_id": "ana", "session_id": self.session.id}
        whole = await service.get_session(**key)
        assert whole
        await service.delete_session(**key)
        session = await service.create_session(**key)
        for event in itertools.takewhile(lambda event: not event.get_function_responses(), whole.events):
            await service.append_event(session, event)

    async def resume(self) -> list[str]:
        return await self._outcomes(invocation_id=self.invocation_id)


def test_refusals_and_mistakes_are_answers(ledger: Ledger) -> None:
    conversation = Conversation(ledger, [call(params) for params in MISTAKES])
    assert asyncio.run(conversation.ask()) == THEIR_CODES
    assert ledger.paid() == 5
    shown = conversation.model.requests[0].config.tools[0].function_declarations
    listed = conversation.toolkit.get_hedera_agentkit_api().list_tools()
    assert [(it.name, it.parameters_json_schema) for it in shown] == [(it.method, it.schema) for it in listed]


@pytest.mark.parametrize("call_id", [None, "call_0"])
def test_an_invocation_that_is_resumed_after_a_crash_pays_once(ledger: Ledger, call_id: str | None) -> None:
    conversation = Conversation(ledger, [call(pay(5), call_id)])
    asyncio.run(conversation.ask())
    asyncio.run(conversation.lose_all_after_the_call())
    ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
    assert asyncio.run(conversation.resume()) == ["SUCCESS"]
    assert ledger.paid() == 5


def test_an_id_that_comes_in_every_turn_skips_no_payment(ledger: Ledger) -> None:
    conversation = Conversation(ledger, [call(pay(5), "call_0"), DONE, call(pay(5), "call_0")])
    for _ in range(2):
        assert asyncio.run(conversation.ask()) == ["SUCCESS"]
        ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
    assert ledger.paid() == 10


def test_a_run_that_timed_out_is_made_again_and_pays_once(ledger: Ledger) -> None:
    stall = Stall()
    conversation = Conversation(ledger, [call(pay(5)) for _ in range(3)], stall)
    ledger.sandbox.inject("dropReply", 1)

    async def run() -> list[str]:
        await stall.time_out(conversation.ask())
        return await conversation.ask()

    assert asyncio.run(run()) in (["SUCCESS", "ALREADY_PAID"], ["ALREADY_PAID", "ALREADY_PAID"])
    assert ledger.paid() == 5


def test_a_tool_is_built_from_one_of_the_apis(ledger: Ledger) -> None:
    api = HederaADKToolkit(ledger.client, configuration()).get_hedera_agentkit_api()
    tool = HederaAdkTool(hedera_api=api, tool=next(tool for tool in api.tools if tool.method == TRANSFER))
    no_context: Any = None
    assert outcome(asyncio.run(tool.run_async(args=pay(5), tool_context=no_context))) == "SUCCESS"
    assert ledger.paid() == 5
