"""Approvals as LangGraph interrupts."""

import asyncio
import json
from typing import Any

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from scenario import PAST_THE_REPEAT_WINDOW, PAYEE, TRANSFER, Ledger, configuration, outcome, pay
from scripted_langchain import PROMPT, THREAD, Scripted, agent, calls, graph_of, outcomes

from hak_agent_kit.langchain import HederaLangchainToolkit
from hak_agent_kit.policies import MaxAmountPolicy

PAST_THE_EXPIRY = 25 * 3600


def asking(ledger: Ledger, approvals: Any = "framework", **ask: Any) -> HederaLangchainToolkit:
    policy = MaxAmountPolicy(name="ask", limits={"HBAR": "10"}, action="ask", **ask)
    return HederaLangchainToolkit(ledger.client, configuration(policy, approvals=approvals))


def question_in(state: dict[str, Any]) -> Any:
    (asked,) = state["__interrupt__"]
    return asked.value


def say(approved: object, question: dict[str, Any]) -> Command[Any]:
    return Command(resume={"id": question["id"], "approved": approved})


def waiting(toolkit: HederaLangchainToolkit) -> list[str]:
    return [approval["id"] for approval in asyncio.run(toolkit.get_hedera_agentkit_api().approvals())]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("call_id", [None, "call_0"])
def test_the_user_is_asked_once_and_sees_the_effects(ledger: Ledger, is_async: bool, call_id: str | None) -> None:
    graph = agent(asking(ledger).get_tools(), calls(pay(1)), calls(pay(50), call_id=call_id))

    def invoke(given: Any) -> Any:
        return asyncio.run(graph.ainvoke(given, THREAD)) if is_async else graph.invoke(given, THREAD)

    question = question_in(invoke(PROMPT))
    assert question["type"] == "hak_approval"
    assert "50 HBAR" in question["message"]
    assert PAYEE in question["message"]
    assert question["approval"]["effects"]
    assert ledger.paid() == 1

    state = invoke(say(True, question))
    assert "__interrupt__" not in state
    assert outcomes(state) == ["SUCCESS", "SUCCESS"]
    assert ledger.paid() == 51


def test_a_no_denies(ledger: Ledger) -> None:
    toolkit = asking(ledger)
    graph = agent(toolkit.get_tools(), calls(pay(50)), calls(pay(50)))
    state = graph.invoke(say(False, question_in(graph.invoke(PROMPT, THREAD))), THREAD)
    assert outcomes(state) == ["APPROVAL_DENIED", "APPROVAL_DENIED"]
    assert (waiting(toolkit), ledger.paid()) == ([], 0)


@pytest.mark.parametrize("approved", ["yes", "false", 1, 0, None, [True]])
def test_an_unclear_answer_leaves_the_call_waiting(ledger: Ledger, approved: object) -> None:
    toolkit = asking(ledger)
    graph = agent(toolkit.get_tools(), calls(pay(50)))
    question = question_in(graph.invoke(PROMPT, THREAD))
    assert outcomes(graph.invoke(say(approved, question), THREAD)) == ["PENDING_APPROVAL"]
    assert (waiting(toolkit), ledger.paid()) == ([question["approval"]["id"]], 0)


def test_a_value_that_is_no_answer_leaves_the_question_open(ledger: Ledger) -> None:
    graph = agent(asking(ledger).get_tools(), calls(pay(50)))
    question = question_in(graph.invoke(PROMPT, THREAD))
    for value in (1, "yes", {"approved": "yes"}, {"id": question["approval"]["id"], "approved": True}):
        assert question_in(graph.invoke(Command(resume=value), THREAD)) == question
    assert ledger.paid() == 0
    assert outcomes(graph.invoke(say(True, question), THREAD)) == ["SUCCESS"]
    assert ledger.paid() == 50


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("value", "paid"), [(True, 110), ({"approved": True}, 110), (False, 0)])
def test_a_plain_answer_counts(ledger: Ledger, is_async: bool, value: object, paid: int) -> None:
    toolkit = asking(ledger)
    graph = agent(toolkit.get_tools(), calls(pay(50), pay(500)), calls(pay(60)))
    for given in (PROMPT, Command(resume=value), Command(resume=value)):
        state = asyncio.run(graph.ainvoke(given, THREAD)) if is_async else graph.invoke(given, THREAD)
    assert ("__interrupt__" in state, waiting(toolkit), ledger.paid()) == (False, [], paid)


@pytest.mark.parametrize("shape", ["one node", "a task each", "a subgraph"])
def test_plain_answers_count_under_their_interrupts_ids(ledger: Ledger, shape: str) -> None:
    tools, message = asking(ledger).get_tools(), calls(pay(20), pay(30), pay(40))
    inner = create_agent(Scripted(messages=iter([message, "Done."])), tools)
    graph = {"one node": graph_of(ToolNode(tools)), "a task each": agent(tools, message)}.get(shape) or graph_of(inner)
    state, asked = graph.invoke({"messages": [message]} if shape == "one node" else PROMPT, THREAD), 0
    while (interrupts := state.get("__interrupt__")) and (asked := asked + len(interrupts)) <= 3:
        answers = {it.id: "30 HBAR" not in it.value["message"] for it in interrupts}
        state = graph.invoke(Command(resume=answers), THREAD)
    assert (asked, outcomes(state), ledger.paid()) == (3, ["SUCCESS", "APPROVAL_DENIED", "SUCCESS"], 60)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_plain_yes_is_not_used_again_for_the_next_question(ledger: Ledger, is_nested: bool) -> None:
    tools = asking(ledger).get_tools()
    inner = create_agent(Scripted(messages=iter([calls(pay(20)), calls(pay(30)), "Done."])), tools)
    graph = graph_of(inner if is_nested else ToolNode(tools))
    first = question_in(graph.invoke(PROMPT if is_nested else {"messages": [calls(pay(20), pay(30))]}, THREAD))
    for given in (Command(resume=True), None, None):
        assert question_in(graph.invoke(given, THREAD))
    assert ledger.paid() == (0 if is_nested else int(first["approval"]["effects"]["outflows"]["HBAR"]["amount"]))


def test_a_plain_yes_counts_for_one_task_of_an_entrypoint(ledger: Ledger) -> None:
    tool = next(tool for tool in asking(ledger).get_tools() if tool.name == TRANSFER)

    @task
    def make(call: Any) -> Any:
        return tool.invoke(call)

    @entrypoint(checkpointer=InMemorySaver())
    def flow(made: Any) -> Any:
        return [make(call).result() for call in made]

    for given in (calls(pay(20), pay(30)).tool_calls, Command(resume=True), None):
        assert question_in(flow.invoke(given, THREAD))
    assert ledger.paid() == 20


def test_a_plain_yes_does_not_count_once_what_was_shown_has_expired(ledger: Ledger) -> None:
    graph = agent(asking(ledger).get_tools(), calls(pay(50)))
    first = question_in(graph.invoke(PROMPT, THREAD))
    ledger.sandbox.advance_clock(PAST_THE_EXPIRY)
    for given in (Command(resume=True), None):
        assert question_in(graph.invoke(given, THREAD))["id"] != first["id"]
    assert ledger.paid() == 0


def test_a_plain_yes_to_a_nodes_own_interrupt_pays_nothing(ledger: Ledger) -> None:
    tool = next(tool for tool in asking(ledger).get_tools() if tool.name == TRANSFER)
    call = calls(pay(50)).tool_calls[0]
    graph = graph_of(lambda _: interrupt("Go on?") and {"messages": [tool.invoke(call)]})
    graph.invoke(PROMPT, THREAD)
    for given in (Command(resume=True), None):
        assert question_in(graph.invoke(given, THREAD))["type"] == "hak_approval"
    assert ledger.paid() == 0


def test_a_yes_to_an_expired_approval_does_not_count_for_the_next(ledger: Ledger) -> None:
    graph = agent(asking(ledger).get_tools(), calls(pay(50)))
    first = question_in(graph.invoke(PROMPT, THREAD))
    ledger.sandbox.advance_clock(PAST_THE_EXPIRY)
    second = question_in(graph.invoke(say(True, first), THREAD))
    assert second["approval"]["id"] != first["approval"]["id"]
    assert ledger.paid() == 0
    assert outcomes(graph.invoke(say(True, second), THREAD)) == ["SUCCESS"]
    assert ledger.paid() == 50


def test_a_no_to_an_expired_approval_does_not_run_the_call_afresh(ledger: Ledger) -> None:
    toolkit = asking(ledger)
    graph = agent(toolkit.get_tools(), calls(pay(50)))
    question = question_in(graph.invoke(PROMPT, THREAD))
    ledger.sandbox.advance_clock(PAST_THE_EXPIRY)
    assert outcomes(graph.invoke(say(False, question), THREAD)) == ["APPROVAL_DENIED"]
    assert (waiting(toolkit), ledger.paid()) == ([], 0)


@pytest.mark.parametrize("approved", [True, False])
def test_the_model_learns_that_the_owner_paid_before_the_answer(ledger: Ledger, approved: bool) -> None:
    toolkit = asking(ledger)
    graph = agent(toolkit.get_tools(), calls(pay(50)))
    question = question_in(graph.invoke(PROMPT, THREAD))
    asyncio.run(toolkit.get_hedera_agentkit_api().approve(question["approval"]["id"], "the owner"))
    assert (outcomes(graph.invoke(say(approved, question), THREAD)), ledger.paid()) == (["SUCCESS"], 50)


def test_a_yes_does_not_count_for_a_call_that_has_changed(ledger: Ledger) -> None:
    tool = next(tool for tool in asking(ledger).get_tools() if tool.name == TRANSFER)
    call = calls(pay(50)).tool_calls[0]
    graph = graph_of(lambda _: {"messages": [tool.invoke(call)]})
    first = question_in(graph.invoke(PROMPT, THREAD))
    call["args"] = pay(90)
    assert "90 HBAR" in question_in(graph.invoke(say(True, first), THREAD))["message"]
    assert ledger.paid() == 0


def test_a_yes_does_not_count_in_another_thread(ledger: Ledger) -> None:
    graph, other = graph_of(ToolNode(asking(ledger).get_tools())), {"configurable": {"thread_id": "2"}}
    first = question_in(graph.invoke({"messages": [calls(pay(50))]}, THREAD))
    second = question_in(graph.invoke({"messages": [calls(pay(60))]}, other))
    assert question_in(graph.invoke(say(True, first), other)) == second
    assert ledger.paid() == 0


@pytest.mark.parametrize("is_async", [False, True])
def test_calls_in_one_node_each_get_their_own_answer(ledger: Ledger, is_async: bool) -> None:
    graph = graph_of(ToolNode(asking(ledger).get_tools()))

    async def converse() -> tuple[list[int], Any]:
        given: Any = {"messages": [calls(pay(20), pay(1), pay(30), pay(40))]}
        asked: list[int] = []
        for _ in range(4):
            state = await graph.ainvoke(given, THREAD) if is_async else graph.invoke(given, THREAD)
            if "__interrupt__" not in state:
                break
            question = question_in(state)
            asked += [amount for amount in (20, 30, 40) if f"{amount} HBAR" in question["approval"]["total"]]
            given = say(asked[-1] != 30, question)
        return asked, state

    asked, state = asyncio.run(converse())
    assert sorted(asked) == [20, 30, 40]
    assert outcomes(state) == ["SUCCESS", "SUCCESS", "APPROVAL_DENIED", "SUCCESS"]
    assert ledger.paid() == 61


def test_an_agents_parallel_calls_are_answered_together(ledger: Ledger) -> None:
    graph = agent(asking(ledger).get_tools(), calls(pay(20), pay(30)))
    asked = graph.invoke(PROMPT, THREAD)["__interrupt__"]
    answers = {it.id: {"id": it.value["id"], "approved": "20 HBAR" in it.value["message"]} for it in asked}
    assert outcomes(graph.invoke(Command(resume=answers), THREAD)) == ["SUCCESS", "APPROVAL_DENIED"]
    assert ledger.paid() == 20


def test_calls_one_after_another_are_each_asked_about_once(ledger: Ledger) -> None:
    tool = next(tool for tool in asking(ledger).get_tools() if tool.name == TRANSFER)
    made = calls(pay(20), pay(30), pay(40)).tool_calls
    graph = graph_of(lambda _: {"messages": [tool.invoke(call) for call in made]})
    state = graph.invoke(PROMPT, THREAD)
    for amount, approved in [(20, True), (30, False), (40, True)]:
        assert f"{amount} HBAR" in question_in(state)["message"]
        state = graph.invoke(say(approved, question_in(state)), THREAD)
        ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
    assert (outcomes(state), ledger.paid()) == (["SUCCESS", "APPROVAL_DENIED", "SUCCESS"], 60)


def test_a_nodes_own_interrupts_keep_their_answers(ledger: Ledger) -> None:
    tool = next(tool for tool in asking(ledger).get_tools() if tool.name == TRANSFER)
    call = calls(pay(50)).tool_calls[0]

    def node(_: Any) -> Any:
        before, result, after = interrupt("Before?"), tool.invoke(call), interrupt("After?")
        return {"messages": [result, ("ai", f"{before} {after}")]}

    graph = graph_of(node)
    assert question_in(graph.invoke(PROMPT, THREAD)) == "Before?"
    question = question_in(graph.invoke(Command(resume="one"), THREAD))
    assert question_in(graph.invoke(Command(resume="no answer"), THREAD)) == question
    (asked,) = graph.get_state(THREAD).interrupts
    assert question_in(graph.invoke(Command(resume={asked.id: "nor this"}), THREAD)) == question
    assert question_in(graph.invoke(say(True, question), THREAD)) == "After?"
    state = graph.invoke(Command(resume="two"), THREAD)
    assert (state["messages"][-1].text, outcomes(state), ledger.paid()) == ("one two", ["SUCCESS"], 50)


def test_the_user_cannot_stand_in_for_a_named_approver(ledger: Ledger) -> None:
    toolkit = asking(ledger, approvers=["ana"])
    state = agent(toolkit.get_tools(), calls(pay(50))).invoke(PROMPT, THREAD)
    assert "__interrupt__" not in state
    assert (outcomes(state), len(waiting(toolkit)), ledger.paid()) == (["PENDING_APPROVAL"], 1, 0)


def test_nobody_is_asked_without_the_option(ledger: Ledger) -> None:
    state = agent(asking(ledger, approvals=None).get_tools(), calls(pay(50))).invoke(PROMPT, THREAD)
    assert outcomes(state) == ["PENDING_APPROVAL"]


def test_a_call_stays_pending_where_nothing_could_resume_it(ledger: Ledger) -> None:
    tools = asking(ledger).get_tools()
    forgetful = create_agent(Scripted(messages=iter([calls(pay(50)), "Done."])), tools)
    assert outcomes(forgetful.invoke(PROMPT)) == ["PENDING_APPROVAL"]
    tool = next(tool for tool in tools if tool.name == TRANSFER)
    assert outcome(json.loads(tool.invoke(pay(60)))) == "PENDING_APPROVAL"
