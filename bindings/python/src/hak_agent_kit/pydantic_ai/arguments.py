"""Carries a model's arguments past Pydantic AI's validation, whose second failure in a row ends the run."""

import json
from decimal import Decimal
from typing import Any

_UNREAD = "hak_unread_arguments"


class _Unread(str):
    """The model's own text. No model can send a value of this type."""

    __slots__ = ()


def _exact(number: str) -> float:
    value = float(number)
    if Decimal(repr(value)) != Decimal(number):
        raise ValueError("a float would round it")
    return value


class Unchecked:
    """A validator that accepts anything.

    The program's hooks get a dict, as for any tool. Text that a dict cannot hold exactly goes to the kit unread.
    """

    def validate_json(self, text: str, **_: object) -> dict[str, Any]:
        try:
            arguments = json.loads(text, parse_float=_exact, parse_constant=_exact)
        except (ValueError, ArithmeticError, RecursionError):
            arguments = None
        return arguments if isinstance(arguments, dict) else {_UNREAD: _Unread(text)}

    def validate_python(self, arguments: object, **_: object) -> dict[str, Any]:
        return arguments if isinstance(arguments, dict) else {_UNREAD: _Unread(json.dumps(arguments, default=str))}


def as_sent(arguments: dict[str, Any]) -> dict[str, Any] | str:
    """What the model sent, from what `Unchecked` made of it."""
    text = arguments.get(_UNREAD)
    return str(text) if isinstance(text, _Unread) else arguments
