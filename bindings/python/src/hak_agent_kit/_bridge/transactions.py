"""Between the Hiero SDK's transactions and bytes."""

from __future__ import annotations

import copy
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import BytesValue
from hiero_sdk_python import AccountId, TransactionId
from hiero_sdk_python.hapi.services.transaction_contents_pb2 import SignedTransaction
from hiero_sdk_python.hapi.services.transaction_pb2 import Transaction as Envelope
from hiero_sdk_python.hapi.services.transaction_pb2 import TransactionBody
from hiero_sdk_python.transaction.transaction import Transaction

# The SDK builds only the first chunk of these, and the kit cuts the whole again.
_CHUNKED = {"consensusSubmitMessage": "message", "fileAppend": "contents"}
_RENEWED = ("tokenCreation", "consensusCreateTopic")


def is_transaction(value: object) -> bool:
    """Whether it is a transaction of the SDK."""
    return isinstance(value, Transaction)


def envelope(body: bytes) -> bytes:
    """A `TransactionBody` as an unsigned transaction."""
    signed = SignedTransaction(bodyBytes=body).SerializeToString()
    return bytes(Envelope(signedTransactionBytes=signed).SerializeToString())


def bytes_of(transaction: Any, renewer: AccountId | None) -> bytes:
    """What the Gate is to judge. The tool's own object is left as it is."""
    if transaction._signature_map:
        raise ValueError("the transaction is signed already; pass it unsigned, since the kit gives it a new id")
    if transaction._transaction_body_bytes:
        frozen = next(iter(transaction._transaction_body_bytes.values()))
        body = TransactionBody.FromString(next(iter(frozen.values())) if isinstance(frozen, dict) else frozen)
    else:
        body = _unfrozen_body(transaction, renewer)
    if transaction.transaction_fee is None:
        # The SDK's own default is a fixed number of HBAR. At 0, the kit chooses by the exchange rate.
        body.transactionFee = 0
    kind = body.WhichOneof("data")
    content = getattr(transaction, _CHUNKED[kind], None) if kind in _CHUNKED else None
    if content:
        setattr(getattr(body, kind), _CHUNKED[kind], content.encode() if isinstance(content, str) else content)
        if kind == "consensusSubmitMessage":
            body.consensusSubmitMessage.ClearField("chunkInfo")
    # A `TransactionList` of one, which not every version of the SDK has, is encoded just so.
    return bytes(BytesValue(value=envelope(body.SerializeToString(deterministic=True))).SerializeToString())


def _unfrozen_body(transaction: Any, renewer: AccountId | None) -> Any:
    draft, own_id = copy.copy(transaction), transaction.transaction_id
    if "transaction_id" in vars(draft):
        # Before 0.3 the SDK builds no body without these.
        stand_in = TransactionId.generate(AccountId(0, 0, 2))
        vars(draft).update(transaction_id=stand_in, node_account_id=AccountId(0, 0, 3))
        vars(draft).update(_initial_transaction_id=stand_in, _transaction_ids=[stand_in])
    body = draft.build_transaction_body()
    body.ClearField("transactionID")
    if own_id is not None:
        body.transactionID.CopyFrom(own_id._to_proto())
    kind = body.WhichOneof("data")
    if kind in _RENEWED and renewer is not None:
        data = getattr(body, kind)
        if data.HasField("autoRenewPeriod") and not data.HasField("autoRenewAccount"):
            data.autoRenewAccount.CopyFrom(renewer._to_proto())
    return body


def wallet_bytes(listed: bytes) -> bytes:
    """Returned bytes as every version of the SDK reads them: one transaction, unless they hold several."""
    envelopes = [field.data for field in UnknownFieldSet(Empty.FromString(listed))]
    signed = [SignedTransaction.FromString(Envelope.FromString(it).signedTransactionBytes) for it in envelopes]
    ids = {TransactionBody.FromString(it.bodyBytes).transactionID.SerializeToString() for it in signed}
    return bytes(envelopes[0]) if len(ids) == 1 else listed
