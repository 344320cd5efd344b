"""Tools that still import Hashgraph's package."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from ..shared.strategies.tx_mode_strategy import GATE, handle_transaction

_PACKAGE = "hedera_agent_kit"


class _Strategy:
    """Takes a transaction to the Gate, and answers with that kit's own classes."""

    async def handle(self, tx: Any, client: Any, context: Any, post_process: Any = None) -> Any:
        models = importlib.import_module(f"{_PACKAGE}.shared.models")

        def theirs(receipt: Any) -> Any:
            return models.RawTransactionResponse(**vars(receipt))

        response = await handle_transaction(tx, client, context, post_process and (lambda it: post_process(theirs(it))))
        fields = {name: theirs(value) if name == "raw" else value for name, value in vars(response).items()}
        return getattr(models, type(response).__name__)(**fields)


def route_to_gate() -> None:
    """Has that kit's `handle_transaction` reach our Gate while one of our toolkits runs the tool.

    It offers no setting for this, so its choice of strategy is wrapped. Were that to fail, the tool could still
    sign nothing, since its client cannot.
    """
    module: Any = sys.modules.get(f"{_PACKAGE}.shared.strategies.tx_mode_strategy")
    choose = getattr(module, "get_strategy_from_context", None)
    if choose is not None and choose.__module__ != __name__:
        module.get_strategy_from_context = lambda context: _Strategy() if GATE.get(None) else choose(context)
