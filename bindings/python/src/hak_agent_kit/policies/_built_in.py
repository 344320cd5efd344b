"""What the built-in policies have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, TypedDict

from .._bridge.rules import BuiltInRule
from ..shared.policy import AbstractPolicy

Amount = str | int | float | Decimal
"""In display units."""
Limits = Mapping[str, Amount]
"""By `HBAR`, a token or contract id, `USD` or `*`. An asset that is not listed may not leave."""
Unbounded = Literal["block", "ask", "allow"]


class Raise(TypedDict, total=False):
    """Sets the policy's own keys higher until a time, which is required."""

    until: str | date
    """A date alone lasts to the end of that day, in `time_zone` or UTC. A naive `datetime` is in local time."""
    limits: Limits
    max: Amount
    fees: Amount
    recipient: str


Raises = Raise | Sequence[Raise]


class RuleOptions(TypedDict, total=False):
    """What an objection leads to."""

    name: str
    action: Literal["block", "ask", "log"]
    approvers: Sequence[str]
    """With `ask`, who alone may approve."""
    quorum: int
    """With `ask`, how many must."""


class PolicyOptions(RuleOptions, total=False):
    """Also where the policy applies; by default, wherever it can."""

    tools: Sequence[str]


def _as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_as_text(item) for item in value]
    if isinstance(value, date):
        return (value.astimezone() if isinstance(value, datetime) else value).isoformat()
    return repr(value) if isinstance(value, float) else value


class BuiltInPolicy(BuiltInRule, AbstractPolicy):
    """A `[[policy]]` table of `hak.toml`."""

    def __init__(self, kind: str, options: Mapping[str, Any], **keys: Any) -> None:
        keys["raise"] = keys.pop("raise_", None)
        table = {key: _as_text(value) for key, value in {"type": kind, **options, **keys}.items() if value is not None}
        self.settings = {"builtIn": table}
        self.action = table.get("action", "block")
        vars(self).update(name=table.get("name", kind), relevant_tools=table.get("tools", ["*"]))
