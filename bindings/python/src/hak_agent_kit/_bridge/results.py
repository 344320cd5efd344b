"""Between the core's results and `ToolResponse`."""

from __future__ import annotations

import base64
from typing import Any

from ..errors import HakError
from ..shared.models import (
    ID_TYPES,
    ExecutedTransactionToolResponse,
    RawTransactionResponse,
    ReturnBytesToolResponse,
    ToolResponse,
)
from .transactions import wallet_bytes
from .values import plain, snake_keys, to_json, units

_READY = "The transaction is ready to sign. Nothing has been sent."


def _official_keys(method: str | None, extra: dict[str, Any]) -> dict[str, Any]:
    """What the official Python kit's answer has under another name, or in another form."""
    match method:
        case "get_hbar_balance_query_tool":
            return {"balance": str(units(extra["hbar_balance"], 8))}
        case "get_exchange_rate_tool":
            return {"exchange_rate": {key: extra.pop(key, None) for key in ("current_rate", "next_rate", "timestamp")}}
        case "get_token_info_query_tool":
            return {"tokenInfo": extra.get("token_info"), "tokenId": extra.get("token_id")}
        case "get_pending_airdrop_tool":
            return {"accountId": extra.get("account_id")}
        case "get_topic_messages_query_tool":
            return {"topicId": extra.get("topic_id")}
    return {}


def response_of(result: dict[str, Any], built_in_method: str | None) -> ToolResponse:
    """A result of either mode."""
    fields = result.get("raw", {}) | result
    message = fields.pop("humanMessage", _READY)
    fields.pop("raw", None)
    has_bytes, encoded = fields.pop("bytes", None) is not None, fields.pop("bytesBase64", "")
    # What a Python tool gave keeps its own spelling.
    own = fields.pop("extra", {})
    extra = snake_keys(fields)
    extra.update({key: value for key, value in own.items() if extra.get(key) is None})
    if extra.get("status") != "SUCCESS":
        extra.pop("error", None)
        return ToolResponse(human_message=message, error=message, extra=extra)
    if has_bytes:
        data = wallet_bytes(base64.b64decode(encoded))
        return ReturnBytesToolResponse(human_message=message, bytes_data=data, extra=extra)
    if ("serials" in fields and "transactionId" in fields) or fields.get("withheld"):
        ids = {name: extra.pop(name, None) for name in ID_TYPES} | {"factory_contract_id": fields.get("factoryId")}
        return ExecutedTransactionToolResponse(human_message=message, raw=receipt_of(ids), extra=extra)
    if not extra.get("dry_run"):
        extra.update(_official_keys(built_in_method, extra))
    return ToolResponse(human_message=message, extra=extra)


def receipt_of(fields: dict[str, Any]) -> RawTransactionResponse:
    """The receipt of a success. An id that the SDK cannot read is left out, since the payment has been made."""
    receipt = RawTransactionResponse(status="SUCCESS")
    for name, kind in ID_TYPES.items():
        try:
            setattr(receipt, name, kind.from_string(fields[name]))
        except (KeyError, TypeError, ValueError, AttributeError):
            continue
    return receipt


def refusal(code: str, message: str) -> dict[str, Any]:
    """The result of a call that cannot be handed to the core."""
    return {"raw": {"status": "ERROR", "errorCode": code}, "humanMessage": message}


def done(result: Any) -> dict[str, Any]:
    """What a Python tool returned, for the core. A bare value is wrapped."""
    if hasattr(result, "human_message"):
        message, error, extra = plain(str(result.human_message)), result.error, plain(result.extra)
    else:
        value = plain(result)
        extra = value if isinstance(value, dict) else {"result": value}
        message = extra.pop("human_message", value if isinstance(value, str) else to_json(value))
        error = extra.pop("error", None)
    if error:
        raise HakError("TOOL_FAILED", str(message or plain(error)))
    return {"done": {"raw": {"extra": extra}, "message": str(message), "beside": {}}}
