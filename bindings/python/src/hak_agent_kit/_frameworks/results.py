"""A result as a model reads it."""

import json
from typing import Any

from .. import _native
from .._bridge.values import snake_keys
from ..shared.models import ToolResponse


def whole(response: ToolResponse) -> str:
    """The result as JSON, with no space spent on layout."""
    return json.dumps(response.to_dict(), separators=(",", ":"), ensure_ascii=False)


def as_dict(response: ToolResponse) -> dict[str, Any]:
    """Its keys, each under one spelling, and of `human_message` only what they do not say."""
    fields = response.to_dict()
    for key, value in list(fields.items()):
        [twin] = snake_keys({key: None})
        if twin != key and isinstance(value, dict) and fields.get(twin) == value:
            del fields[twin]
    short = json.loads(_native.for_model(json.dumps(fields)))
    return fields | {key: short[key] for key in ("human_message", "error")}


def as_text(response: ToolResponse) -> str:
    """The same as JSON."""
    return json.dumps(as_dict(response), separators=(",", ":"), ensure_ascii=False)


def has_failed(response: ToolResponse) -> bool:
    """Whether a framework should mark the answer as an error. A call that waits for approval is none."""
    return response.status not in ("SUCCESS", "PENDING_APPROVAL")
