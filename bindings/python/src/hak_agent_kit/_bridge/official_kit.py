"""Tools that still import Hashgraph's package."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from ..shared.models import RawTransactionResponse, ToolResponse
from ..shared.strategies.tx_mode_strategy import GATE, handle_transaction

_PACKAGE = "hedera_agent_kit"


def is_official(value: object) -> bool:
    """Whether its class extends one of that kit's."""
    return any(kind.__module__.startswith(f"{_PACKAGE}.") for kind in type(value).__mro__)


def theirs(value: Any) -> Any:
    """A result or receipt of ours as that kit's class of the same name, for code that tests for it."""
    if not isinstance(value, (ToolResponse, RawTransactionResponse)):
        return value
    kind = getattr(importlib.import_module(f"{_PACKAGE}.shared.models"), type(value).__name__, None)
    return kind(**{name: theirs(field) for name, field in vars(value).items()}) if kind else value


class _Strategy:
    """Takes a transaction to the Gate."""

    async def handle(self, tx: Any, client: Any, context: Any, post_process: Any = None) -> Any:
        words = post_process and (lambda receipt: post_process(theirs(receipt)))
        return theirs(await handle_transaction(tx, client, context, words))


def route_to_gate() -> None:
    """Has that kit's `handle_transaction` reach our Gate while one of our toolkits runs the tool.

    It offers no setting for this, so its choice of strategy is wrapped. Were that to fail, the tool could still
    sign nothing, since its client cannot.
    """
    module: Any = sys.modules.get(f"{_PACKAGE}.shared.strategies.tx_mode_strategy")
    choose = getattr(module, "get_strategy_from_context", None)
    if choose is not None and choose.__module__ != __name__:
        module.get_strategy_from_context = lambda context: _Strategy() if GATE.get(None) else choose(context)
