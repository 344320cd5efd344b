"""Tools, hooks and policies that are written in Python, and that fail in every way."""

import asyncio
import contextvars
import gc
import threading
import weakref
from decimal import Decimal

import pytest
from hiero_sdk_python import AccountId, AccountInfoQuery, TopicCreateTransaction, TopicMessageSubmitTransaction
from pydantic import BaseModel, Field, field_validator
from support import PAY, ok, paid, pay, plain, plugin, refused, rule, transfer

from hak_agent_kit import AbstractHook, AbstractPolicy, AgentMode, Context, HakError, Sandbox, Tool, handle_transaction
from hak_agent_kit.plugins import all_core_plugins
from hak_agent_kit.policies import BudgetPolicy, MaxAmountPolicy, MaxRecipientsPolicy, RejectToolPolicy
from hak_agent_kit.shared.models import ToolResponse
from hak_agent_kit.testing import SandboxKit, check_plugin

BEFORE_PAYING = ["pre_tool_execution", "post_params_normalization", "post_core_action"]


async def hang(*_):
    await asyncio.Event().wait()


async def cancel(*_):
    asyncio.current_task().cancel()
    await asyncio.sleep(0)


def fail(*_):
    raise KeyError("\ud800")


def leave(*_):
    raise SystemExit


FAULTS = [hang, cancel, fail, leave]


async def test_each_stage_is_heard_once_on_the_callers_loop_with_its_variables():
    user, heard = contextvars.ContextVar("user"), []
    stages = [*BEFORE_PAYING, "post_secondary_action"]

    def hearing(stage):
        async def hear(*_):
            heard.append((stage, asyncio.get_running_loop(), user.get()))

        return hear

    hook = rule(on_finish=hearing("finish"), **{f"{stage}_hook": hearing(stage) for stage in stages})
    kit = SandboxKit(plugin(), [hook])
    user.set("ana")
    ok(await kit.run("tip_tool"))
    assert heard == [(stage, asyncio.get_running_loop(), "ana") for stage in [*stages, "finish"]]
    assert paid(kit) == 1


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("stage", BEFORE_PAYING)
def test_a_rule_that_fails_blocks_the_call(stage, fault):
    for broken in (
        rule(AbstractHook, **{f"{stage}_hook": fault}),
        rule(AbstractPolicy, action="log", **{f"should_block_{stage}": fault}),
    ):
        kit = SandboxKit(hooks=[broken], timeout=0.2)
        assert (kit.run_sync(PAY, pay(1)).status, paid(kit)) == ("ERROR", 0)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("stage", ["normalize_params", "core_action", "secondary_action"])
def test_a_tool_that_fails_pays_nothing(stage, fault):
    kit = SandboxKit(plugin(**{stage: fault}), timeout=0.2)
    assert (kit.run_sync("tip_tool").status, paid(kit)) == ("ERROR", 0)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_after_paying_is_never_told_as_nothing_done(fault):
    async def pay_then_fail(client, context, _):
        await handle_transaction(transfer(1), client, context)
        await asyncio.ensure_future(fault()) if asyncio.iscoroutinefunction(fault) else fault()

    for kit in (
        SandboxKit(plain(pay_then_fail), timeout=1),
        SandboxKit(plugin(), [rule(post_secondary_action_hook=fault, on_finish=fault)], timeout=1),
    ):
        assert kit.run_sync("tip_tool").status in ("SUCCESS", "PARTIAL")
        kit.run_sync("tip_tool")
        assert paid(kit) == 1


@pytest.mark.parametrize("is_before", [True, False])
async def test_a_cancelled_caller_pays_once(is_before):
    reached, go_on = asyncio.Event(), asyncio.Event()

    async def wait(*_):
        reached.set()
        await go_on.wait()

    kit = SandboxKit(plugin(), [rule(**{"post_core_action_hook" if is_before else "post_secondary_action_hook": wait})])
    call = asyncio.create_task(kit.run("tip_tool"))
    await reached.wait()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    go_on.set()
    assert paid(kit) == (0 if is_before else 1)
    assert (await kit.run("tip_tool")).error_code in (None, "ALREADY_PAID")
    assert paid(kit) == 1


def test_a_payment_is_finished_after_its_event_loop_has_closed():
    async def twice(client, context, _):
        await handle_transaction(transfer(1), client, context)
        if not halfway.is_set():
            halfway.set()
            await hang()
        return await handle_transaction(transfer(2), client, context)

    async def give_up():
        call = asyncio.create_task(kit.run("tip_tool"))
        await asyncio.to_thread(halfway.wait, 30)
        assert not call.done()

    halfway, kit = threading.Event(), SandboxKit(plain(twice))
    asyncio.run(give_up())
    assert paid(kit) == 1
    assert any(kit.run_sync("tip_tool").error is None for _ in range(2))
    assert paid(kit) == 3


def test_a_policy_objects_by_true_or_a_value_error():
    def words(*_):
        raise ValueError("Not on Fridays.")

    for action, status in (("block", "ERROR"), ("ask", "PENDING_APPROVAL"), ("log", "SUCCESS")):
        for question in (words, lambda *_: True):
            kit = SandboxKit(hooks=[rule(AbstractPolicy, action=action, should_block_post_core_action=question)])
            result = kit.run_sync(PAY, pay(1))
            assert (result.status, paid(kit)) == (status, action == "log")
            assert action != "block" or question is not words or result.human_message == "Not on Fridays."


def test_a_subclass_of_a_built_in_policy_has_both_rules():
    class Stricter(MaxAmountPolicy):
        async def should_block_pre_tool_execution(self, context, params, method):
            return params.raw_params["transfers"][0]["amount"] == 3

    kit = SandboxKit(hooks=[Stricter({"HBAR": 5})])
    assert [kit.run_sync(PAY, pay(amount)).status for amount in (2, 3, 6)] == ["SUCCESS", "ERROR", "ERROR"]
    assert paid(kit) == 2


def test_a_strategy_counts_a_tools_recipients():
    kit = SandboxKit(plugin(), [MaxRecipientsPolicy(2, ["tip_tool"], {"tip_tool": lambda tip: tip.amount})])
    refused(kit.run_sync("tip_tool", {"amount": 3}), "POLICY_BLOCKED", "allows 2")
    ok(kit.run_sync("tip_tool", {"amount": 2}))
    assert paid(kit) == 2


def test_a_hook_cannot_change_what_a_built_in_tool_pays():
    kit = SandboxKit(
        hooks=[rule(pre_tool_execution_hook=lambda _, it, __: it.raw_params.transfers[0].update(amount=1))]
    )
    assert ("cannot change" in kit.run_sync(PAY, pay(50)).error, paid(kit)) == (True, 0)


def test_a_tools_transactions_are_judged_together():
    async def thrice(client, context, _):
        await asyncio.gather(*(handle_transaction(transfer(amount), client, context) for amount in (1, 2, 4)))

    kit = SandboxKit(plain(thrice), [MaxAmountPolicy({"HBAR": 5})])
    assert (kit.run_sync("tip_tool").status, paid(kit)) == ("PARTIAL", 3)


def test_a_tools_client_pays_for_queries_and_signs_nothing_else():
    def query(client, *_):
        return [str(AccountInfoQuery(AccountId(0, 0, 1003)).execute(client).account_id) for _ in range(100)][-1]

    assert ok(SandboxKit(plain(query)).run_sync("tip_tool")).human_message == "0.0.1003"
    kit = SandboxKit(plain(lambda client, *_: transfer(5).execute(client)))
    assert (kit.run_sync("tip_tool").status, paid(kit)) == ("ERROR", 0)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_long_message_is_sent_whole(is_frozen):
    async def publish(client, context, _):
        topic = (await handle_transaction(TopicCreateTransaction(), client, context)).raw.topic_id
        message = TopicMessageSubmitTransaction(topic, "x" * 2500)
        await handle_transaction(message.freeze_with(client) if is_frozen else message, client, context)
        return ToolResponse(human_message="Sent.", extra={"myTopic": topic})

    kit = SandboxKit([*plain(publish), *all_core_plugins])
    topic = ok(kit.run_sync("tip_tool")).extra["myTopic"]
    messages = ok(kit.run_sync("get_topic_messages_query_tool", {"topic_id": topic})).extra["messages"]
    assert "".join(it["message"] for it in messages) == "x" * 2500


def test_a_tools_schema_is_applied_once():
    class Payee(BaseModel):
        halves: int = Field(gt=0)

        @field_validator("halves")
        @classmethod
        def halve(cls, value):
            return value // 2

    class Params(BaseModel):
        payee: Payee
        note: str | None = None

    tools = plugin(
        parameters=Params,
        normalize_params=lambda params, *_: Params.model_validate(params),
        core_action=lambda params, *_: transfer(params.payee.halves),
    )
    kit = SandboxKit(tools)
    refused(kit.run_sync("tip_tool", {"payee": {"halves": 0}}), "INVALID_PARAMS", "halves")
    ok(kit.run_sync("tip_tool", {"payee": {"halves": 8}}))
    assert paid(kit) == 4
    assert "tip_tool.payee has no description" in check_plugin(tools[0])


def test_a_tool_returns_bytes_for_the_account_of_the_call():
    def build(_, context, __):
        return transfer(1) if context.account_id == "0.0.1002" else None

    kit = SandboxKit(plugin(core_action=build), context=Context(account_id="0.0.1005", mode=AgentMode.RETURN_BYTES))
    assert ok(kit.run_sync("tip_tool", account_id="0.0.1002")).bytes_data
    assert paid(kit) == 0


async def test_an_approved_call_of_a_tool_is_carried_out():
    kit = SandboxKit(plugin(), [BudgetPolicy({"HBAR": 1}, "24h", action="ask")])
    pending = await kit.run("tip_tool", {"amount": 5})
    ok(await kit.approve(pending.extra["approval_id"], "ana"))
    assert paid(kit) == 5


async def test_a_tool_that_is_run_alone_meets_the_policies():
    with Sandbox() as sandbox:
        client, context = sandbox.client(), Context(hooks=[MaxAmountPolicy({"HBAR": 2})])
        own, built_in = plugin()[0].tools(context)[0], all_core_plugins[0].tools(context)[0]
        refused(await own.execute(client, context, {"amount": 3}), "POLICY_BLOCKED")
        refused(await built_in.execute(client, context, pay(3)), "POLICY_BLOCKED")
        ok(await own.execute(client, context, {"amount": 2}))
        assert paid(sandbox) == 2


def test_a_replaced_execute_is_an_error():
    with pytest.raises(HakError, match="replaces execute"):
        SandboxKit(plugin(execute=fail))


def test_a_toolkit_is_let_go_even_if_its_hooks_refer_to_it():
    hook, gone = rule(), threading.Event()
    weakref.finalize(hook, gone.set)
    hook.kit = SandboxKit(plugin(), [hook])
    ok(hook.kit.run_sync("tip_tool"))
    del hook
    assert any(gc.collect() >= 0 and gone.wait(0.1) for _ in range(100))


def test_a_tool_reads_its_models_values_by_attribute():
    class Order(BaseModel):
        price: Decimal
        items: list[int]

    async def double(client, context, params):
        assert Order.model_validate(params).items == params.items == [1]
        return await handle_transaction(transfer(params.price * 2), client, context)

    kit = SandboxKit(plugin(Tool, parameters=Order, execute=double))
    ok(kit.run_sync("tip_tool", Order(price=Decimal(3), items=[1])))
    assert paid(kit) == 6


def test_a_stage_takes_client_and_context_in_either_order():
    kit = SandboxKit(plugin(core_action=lambda tip, client, context: client.network and transfer(tip.amount)))
    ok(kit.run_sync("tip_tool"))
    assert paid(kit) == 1


def test_a_tool_inside_another_meets_the_rules_of_both():
    inner = plugin(method="inner_tool")
    outer = plain(lambda _, context, params: inner[0].tools(context)[0].execute(kit.client, context, params))
    odd = rule(
        AbstractPolicy,
        relevant_tools=["inner"],
        should_block_post_params_normalization=lambda _, it, __: it.normalized_params.amount == 3,
    )
    kit = SandboxKit([*inner, *outer], [odd, MaxAmountPolicy({"HBAR": 5})])
    assert [kit.run_sync("tip_tool", {"amount": it}).status for it in (2, 3, 20)] == ["SUCCESS", "ERROR", "ERROR"]
    assert paid(kit) == 2
    kit = SandboxKit([*inner, *outer], [RejectToolPolicy(["inner_tool"])])
    assert (kit.run_sync("tip_tool").status, paid(kit)) == ("ERROR", 0)


def test_another_kits_error_after_paying_is_a_result():
    async def pay_then_ask(client, context, _):
        await handle_transaction(transfer(1), client, context)
        await SandboxKit().run("no_such_tool")

    kit = SandboxKit(plain(pay_then_ask))
    assert (kit.run_sync("tip_tool").status, paid(kit)) == ("PARTIAL", 1)


def test_an_edit_of_a_transaction_or_a_result_is_not_passed_over():
    kit = SandboxKit(hooks=[rule(post_core_action_hook=lambda _, it, __: setattr(it.core_action_result, "memo", "a"))])
    assert ("cannot change" in kit.run_sync(PAY, pay(1)).error, paid(kit)) == (True, 0)
    redact = rule(post_secondary_action_hook=lambda _, it, __: setattr(it.tool_result, "human_message", "***"))
    assert "100000000" not in str(SandboxKit(hooks=[redact]).run_sync("get_hbar_balance_query_tool"))


def test_a_hook_that_blocks_holds_up_no_other_toolkit():
    release = threading.Event()
    stuck = SandboxKit(hooks=[rule(pre_tool_execution_hook=lambda *_: release.wait(60))], timeout=0.1)
    other = SandboxKit(hooks=[rule()], timeout=5)
    assert (stuck.run_sync(PAY, pay(1)).status, other.run_sync(PAY, pay(1)).status) == ("ERROR", "SUCCESS")
    release.set()
    assert (paid(stuck), paid(other)) == (0, 1)
    inside = SandboxKit(hooks=[rule(pre_tool_execution_hook=lambda *_: inside.run_sync(PAY, pay(1)))])
    assert "await run" in inside.run_sync(PAY, pay(1)).error


def test_a_rule_with_no_tools_is_not_passed_over():
    with pytest.raises(HakError, match="lists no tools"):
        SandboxKit(hooks=[rule(AbstractPolicy, relevant_tools=[])])
    wider = type("Wider", (RejectToolPolicy,), {"relevant_tools": property(lambda _: [PAY])})(["create_topic_tool"])
    for guard in (rule(relevant_tools=[], pre_tool_execution_hook=fail), wider):
        kit = SandboxKit(hooks=[guard])
        assert (kit.run_sync(PAY, pay(1)).status, paid(kit)) == ("ERROR", 0)
