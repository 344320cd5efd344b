"""Between Python's values and the JSON that crosses the bridge."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import inspect
import json
import math
import os
import re
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

_CAMEL = re.compile(r"[a-z][a-z0-9]*(?:[A-Z][a-z0-9]*)+")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Fields(dict[str, Any]):
    """A dict whose keys are also attributes, since the official kit gives now a dict and now a model."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no field {name}; the fields are: {', '.join(self) or 'none'}") from None


def with_attributes(value: Any) -> Any:
    """`value` with each dict in it as `Fields`."""
    if isinstance(value, dict):
        return Fields({key: with_attributes(item) for key, item in value.items()})
    return [with_attributes(item) for item in value] if isinstance(value, list) else value


def units(amount: object, decimals: int) -> int:
    """An amount that the core has written, in base units."""
    whole, _, fraction = str(amount).partition(".")
    return int(whole + fraction.ljust(decimals, "0"))


@lru_cache(maxsize=2048)
def snake(name: str) -> str:
    """`account_id` for `accountId`. What is not in camel case, such as `HBAR`, stays."""
    return re.sub("[A-Z]+", r"_\g<0>", name).lower() if _CAMEL.fullmatch(name) else name


def snake_keys(value: Any) -> Any:
    """`value` with its keys in snake case, and readable as attributes."""
    if isinstance(value, dict):
        return Fields({snake(key): snake_keys(item) for key, item in value.items()})
    return [snake_keys(item) for item in value] if isinstance(value, list) else value


def exact(value: Any) -> Any:
    """Parameters or settings as JSON's values. It raises `ValueError` for what might not be what was meant."""
    if isinstance(value, enum.Enum):
        return exact(value.value)
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        if not math.isfinite(value) or float(f"{value:.15g}") != value:
            raise ValueError(f"{value} is not exact; write a number of over 15 digits as a string or a Decimal")
        return value
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else str(key): exact(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [exact(item) for item in value]
    if hasattr(value, "model_dump"):
        return exact(value.model_dump(by_alias=True, exclude_unset=True))
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if type(value).__name__ == "TransactionId":
        return f"{value.account_id}@{value.valid_start.seconds}.{value.valid_start.nanos:09}"
    if isinstance(value, (Decimal, os.PathLike)) or type(value).__name__.endswith(("Id", "UUID")):
        return str(value)
    if type(value).__name__ == "PublicKey":
        return value.to_string_der()
    raise ValueError(f"a {type(value).__name__} cannot be sent")


def plain(value: Any) -> Any:
    """What a tool returned, as JSON's values. The SDK's ids, keys and amounts become their text."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if value is None or isinstance(value, bool) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else str(value)
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [plain(item) for item in value]
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    if hasattr(value, "model_dump"):
        return plain(value.model_dump())
    if dataclasses.is_dataclass(value) and type(value).__str__ is object.__str__:
        return {it.name: plain(getattr(value, it.name)) for it in dataclasses.fields(value)}
    return plain(str(value))


def message_of(error: BaseException) -> str:
    """An exception's message, whatever its class does."""
    try:
        message = str(error)
    except Exception:
        message = ""
    return str(plain(message or type(error).__name__))


def to_json(value: Any) -> str:
    """Compact JSON."""
    return json.dumps(value, separators=(",", ":"))


async def settled(value: Any) -> Any:
    """What a method gave, whether or not it is `async`."""
    return await value if inspect.isawaitable(value) else value
