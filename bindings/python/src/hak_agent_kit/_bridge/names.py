"""The built-in tools under the official Python kit's names, which differ a little from the core's."""

from __future__ import annotations

import contextlib
import json
import re
from decimal import Decimal
from typing import Any

from .values import Fields, exact, snake, to_json

PYTHON_METHODS = {
    "approve_token_allowance_tool": "approve_fungible_token_allowance_tool",
    "get_pending_airdrop_tool": "get_pending_airdrop_query_tool",
}
_CORE_STEMS = {python.removesuffix("_tool"): core.removesuffix("_tool") for core, python in PYTHON_METHODS.items()}
_NFT_TRANSFERS = ("transfer_non_fungible_token", "transfer_non_fungible_token_with_allowance")
_NEW_TOKENS = ("create_fungible_token", "create_non_fungible_token")
_ADAPTED = (*_NFT_TRANSFERS, *_NEW_TOKENS, "transfer_erc20", "delete_non_fungible_token_allowance", "preview_call")
_SUPPLY_TYPES = {"0": "infinite", "1": "finite"}
_NAME = re.compile(r"\b(?:[a-z]+(?:[A-Z][a-z0-9]+)+|[a-z_]+_tool)\b")


def stem(method: str) -> str:
    """What every spelling of one tool's name has in common."""
    bare = method.strip().lower().removesuffix("_tool")
    return _CORE_STEMS.get(bare, bare)


def python_text(text: str) -> str:
    """A description, with the parameters and tools that it names as Python has them."""
    return _NAME.sub(lambda name: PYTHON_METHODS.get(name[0]) or snake(name[0]), text)


def _python_name(method: str, name: str) -> str:
    return "recipient" if name == "recipientId" and stem(method) in _NFT_TRANSFERS else snake(name)


def python_schema(method: str, schema: dict[str, Any]) -> dict[str, Any]:
    """A built-in tool's schema, in any dialect."""
    made = dict(schema)
    if "description" in schema:
        made["description"] = python_text(schema["description"])
    if "items" in schema:
        made["items"] = python_schema(method, schema["items"])
    if "required" in schema:
        made["required"] = [_python_name(method, name) for name in schema["required"]]
    if "properties" in schema:
        fields = schema["properties"].items()
        made["properties"] = {_python_name(method, name): python_schema(method, it) for name, it in fields}
        if stem(method) == "transfer_erc20" and "amount" in made["properties"]:
            made["properties"]["amount"]["description"] = "In base units. Give one of over 15 digits as a string."
        if stem(method) == "create_fungible_token" and "is_supply_key" in made["properties"]:
            field = made["properties"]["is_supply_key"]
            field.pop("default", None)
            field["description"] = "True lets your key mint more later. Default: true if the supply is finite."
    return made


def with_python_key(schema: dict[str, Any]) -> dict[str, Any]:
    """A Python tool's schema, with the parameter that the core adds to it in snake case too."""

    def spelled(name: str) -> str:
        return snake(name) if name == "idempotencyKey" else name

    made = schema | {"properties": {spelled(name): it for name, it in schema.get("properties", {}).items()}}
    return made | {"required": list(map(spelled, schema["required"]))} if "required" in schema else made


def python_params(method: str, value: Any, schema: dict[str, Any]) -> Any:
    """Parameters that the core has read, as hooks see them. An amount, which it keeps as text, is a number."""
    if isinstance(value, list):
        return [python_params(method, item, schema.get("items", {})) for item in value]
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        return Fields(
            {
                _python_name(method, name): python_params(method, item, fields.get(name, {}))
                for name, item in value.items()
            }
        )
    return number(value) if schema.get("type") == "number" and value is not None else value


def number(amount: str | float) -> float:
    """An amount as the official kit has it, and exact if it is whole."""
    value = Decimal(str(amount))
    return int(value) if value == value.to_integral_value() else float(value)


def core_params(method: str, text: str, account: str | None) -> str:
    """The parameters of a call for `account`, as the core takes them. It reads snake case itself."""
    if stem(method) not in _ADAPTED:
        return text
    params = json.loads(text.lstrip("\ufeff").strip() or "{}", parse_float=Decimal)
    if not isinstance(params, dict):
        raise ValueError("they must be an object")
    _adapt(stem(method), params, account)
    return to_json(exact(params))


def _key(params: dict[str, Any], name: str) -> str:
    letters = name.replace("_", "")
    return next((key for key in params if key.strip().replace("_", "").lower() == letters), name)


def _adapt(tool: str, params: dict[str, Any], account: str | None) -> None:
    if tool == "transfer_erc20":
        params["inBaseUnits"] = True
    elif tool in _NEW_TOKENS:
        kind, supply_key = _key(params, "supply_type"), _key(params, "is_supply_key")
        if kind in params:
            params[kind] = _SUPPLY_TYPES.get(str(params[kind]).removesuffix(".0"), params[kind])
        if tool == "create_fungible_token" and params.get(supply_key) is None:
            params[supply_key] = str(params.get(kind)).strip().lower() != "infinite"
    elif tool in _NFT_TRANSFERS:
        source = _key(params, "source_account_id")
        if tool == "transfer_non_fungible_token" and params.get(source) in (None, "", account):
            params.pop(source, None)
        rows = params.get(_key(params, "recipients"))
        for row in rows if isinstance(rows, list) else []:
            if isinstance(row, dict) and "recipient" in row and _key(row, "recipient_id") not in row:
                row["recipient_id"] = row.pop("recipient")
    elif tool == "preview_call":
        inner, key = str(params.get("tool")), _key(params, "params")
        given = params.get(key) or {}
        params["tool"] = f"{stem(inner)}_tool" if inner in PYTHON_METHODS.values() else params.get("tool")
        with contextlib.suppress(ValueError):
            params[key] = core_params(inner, given if isinstance(given, str) else to_json(exact(given)), account)
    elif not params.get(_key(params, "all_serials")):
        params.pop(_key(params, "all_serials"), None)
