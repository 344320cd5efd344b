"""A built-in tool's transaction as an object of the SDK, for a hook at stage 5.

The SDK reads back only transfers and a few other kinds, and leaves the rest blank. A policy that
took a blank amount for the real one would pass everything, so here a field is either read or raises.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import hiero_sdk_python as sdk
from hiero_sdk_python.contract.contract_id import ContractId
from hiero_sdk_python.transaction.transaction import Transaction

from .transactions import envelope

_RENAMED = {"hbar_allowances": "cryptoallowances", "account_memo": "memo", "topic_memo": "memo"}
_CLASSES = {
    "AccountID": sdk.AccountId,
    "TokenID": sdk.TokenId,
    "TopicID": sdk.TopicId,
    "ContractID": ContractId,
    "ScheduleID": sdk.ScheduleId,
    "CryptoAllowance": sdk.HbarAllowance,
    "TokenAllowance": sdk.TokenAllowance,
    "NftAllowance": sdk.TokenNftAllowance,
}


class Unread:
    """Stands for whatever the SDK cannot read."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise TypeError(f"the Hiero SDK cannot read {name} back from this transaction; use params.effects or .bodies")


@cache
def _strict(kind: Any) -> type:
    return type(kind.__name__, (kind, Unread), {})


@cache
def _common_attributes() -> frozenset[str]:
    return frozenset(vars(sdk.TokenMintTransaction())) & frozenset(vars(sdk.FileDeleteTransaction()))


def decoded(bodies: Sequence[Any]) -> Any:
    """The first transaction, or a message that was cut into chunks, whole again."""
    body = type(bodies[0])()
    body.CopyFrom(bodies[0])
    if all(it.HasField("consensusSubmitMessage") for it in bodies):
        body.consensusSubmitMessage.message = b"".join(it.consensusSubmitMessage.message for it in bodies)
        body.consensusSubmitMessage.ClearField("chunkInfo")
    try:
        transaction = Transaction.from_bytes(envelope(body.SerializeToString()))
    except (ValueError, TypeError):
        return Unread()
    if "_from_protobuf" not in vars(type(transaction)):
        _fill(transaction, getattr(body, body.WhichOneof("data")))
    if body.HasField("consensusSubmitMessage"):
        # As the tool was given it, so that a policy which looks for a word finds it.
        transaction.message = body.consensusSubmitMessage.message.decode(errors="replace")
    if body.HasField("consensusCreateTopic") and "topic_memo" not in vars(transaction):
        # Before 0.3 the SDK has one attribute for both memos.
        transaction.memo = body.consensusCreateTopic.memo
    return transaction


def _fill(transaction: Any, data: Any) -> None:
    fields = {field.name.replace("_", "").lower(): field for field in data.DESCRIPTOR.fields}
    attributes = vars(transaction)
    for name in attributes.keys() - _common_attributes():
        letters = _RENAMED.get(name, name.replace("_", ""))
        spellings = (letters, letters.removesuffix("id"), letters.removesuffix("ids") + "s", f"delete{letters}")
        field = next((fields[it] for it in spellings if it in fields), None)
        if field is None or (field.message_type and field.message_type.name not in _CLASSES):
            del attributes[name]
            continue
        read = _CLASSES[field.message_type.name]._from_proto if field.message_type else lambda it: it
        value = getattr(data, field.name)
        if hasattr(value, "append"):
            attributes[name] = [read(item) for item in value]
        elif not field.has_presence or data.HasField(field.name):
            attributes[name] = read(value)
    transaction.__class__ = _strict(transaction.__class__)
