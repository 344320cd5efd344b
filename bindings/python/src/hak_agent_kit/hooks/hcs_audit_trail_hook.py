"""An audit trail on a topic, in plain text."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._bridge.catalogue import built_in_plugin
from .._bridge.rules import BuiltInRule
from ..shared.api import HederaAgentAPI
from ..shared.configuration import Configuration, Context

if TYPE_CHECKING:
    from hiero_sdk_python import Client

    from ..shared.hook import FinishedParams


class HcsAuditTrailHook(BuiltInRule):
    """Writes one message for each call, at the expense of the operator or of `logging_client`."""

    def __init__(self, relevant_tools: Sequence[str], hcs_topic_id: str, logging_client: Client | None = None) -> None:
        vars(self).update(name="HCS audit trail", relevant_tools=relevant_tools)
        self.hcs_topic_id = hcs_topic_id
        self.settings = {"hcs": {"topic": hcs_topic_id, "tools": relevant_tools}}
        self._logger: HederaAgentAPI | None = None
        if logging_client is not None:
            # No model can call this toolkit, so it needs no budget.
            plugins = [built_in_plugin("core-consensus-plugin")]
            configuration = Configuration(plugins=plugins, agent="audit", unguarded=True)
            self._logger = HederaAgentAPI.from_configuration(logging_client, configuration)
            self.settings, self.has_code = {}, True

    async def on_finish(self, context: Context, params: FinishedParams, method: str) -> None:
        """Writes the message, if another account is to pay for it."""
        if self._logger is None or params.result.extra.get("replayed"):
            return
        receipt = params.result.to_dict().get("raw") or params.result.extra
        message = f"Tool {method}: {params.outcome}. Transaction ID: {receipt.get('transaction_id') or 'none'}"
        arguments = {"topic_id": self.hcs_topic_id, "message": message}
        written = await self._logger.run("submit_topic_message_tool", arguments, idempotency_key=str(uuid.uuid4()))
        if written.error:
            raise RuntimeError(written.error)
