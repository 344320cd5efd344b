"""Runs the example on the sandbox with a scripted model."""

import json
import os
import tempfile
import unittest
from typing import Any, Self
from unittest import mock

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage

from agent import converse


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self


def call(number: int, tool: str, **args: Any) -> AIMessage:
    return AIMessage("", tool_calls=[{"id": f"call_{number}", "name": tool, "args": args}])


class ConversationTest(unittest.IsolatedAsyncioTestCase):
    async def test_one_payment_passes_and_the_model_is_told_why_another_does_not(self) -> None:
        script = [
            call(1, "transfer_hbar_tool", transfers=[{"accountId": "0.0.1003", "amount": 5}]),
            call(2, "transfer_hbar_tool", transfers=[{"accountId": "0.0.1003", "amount": 500}]),
            call(3, "get_hbar_balance_query_tool", accountId="0.0.1003"),
            AIMessage("The second payment was refused."),
        ]
        with tempfile.TemporaryDirectory() as home:
            only = {"HAK_HOME": home, "HAK_BIN": os.environ.get("HAK_BIN", "hak"), "PATH": os.environ["PATH"]}
            with mock.patch.dict(os.environ, only, clear=True):
                messages = await converse(ScriptedModel(messages=iter(script)), "Pay 5 HBAR, then 500.")

        paid, refused, balance = (json.loads(it.text) for it in messages if isinstance(it, ToolMessage))
        self.assertEqual(paid["raw"]["status"], "SUCCESS")
        self.assertEqual(refused["raw"]["errorCode"], "POLICY_BLOCKED")
        self.assertEqual(refused["raw"]["policyName"], "spending limit")
        self.assertEqual(refused["raw"]["details"]["limit"], "100")
        self.assertEqual(balance["raw"]["hbarBalance"], "100000005")
        self.assertEqual(messages[-1].text, "The second payment was refused.")
