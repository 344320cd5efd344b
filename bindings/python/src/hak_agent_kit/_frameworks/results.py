"""A result as a model reads it."""

import json

from ..shared.models import ToolResponse


def as_text(response: ToolResponse) -> str:
    """The result as JSON, with no space spent on layout."""
    return json.dumps(response.to_dict(), separators=(",", ":"), ensure_ascii=False)


def has_failed(response: ToolResponse) -> bool:
    """Whether a framework should mark the answer as an error. A call that waits for approval is none."""
    return response.status not in ("SUCCESS", "PENDING_APPROVAL")
