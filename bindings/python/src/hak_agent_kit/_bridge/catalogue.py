"""The built-in plugins and their tools, which run in the native library."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from .. import _native
from ..shared.plugin import Plugin
from ..shared.tool import Tool
from ..shared.utils.default_tool_output_parsing import transaction_tool_output_parser
from .names import PYTHON_METHODS, python_schema, python_text

if TYPE_CHECKING:
    from hiero_sdk_python import Client
    from pydantic import BaseModel

    from ..shared.configuration import Context
    from ..shared.models import ToolResponse

_CORE = ("account", "token", "consensus", "evm")
CORE_PLUGINS = (
    *(f"core-{service}-plugin" for service in _CORE),
    *(f"core-{service}-query-plugin" for service in _CORE),
    "core-misc-queries-plugin",
    "core-transaction-query-plugin",
)
# The official Python kit has these in another plugin than the TypeScript one.
_MOVED = {"approve_nft_allowance_tool": "core-account-plugin", "delete_token_allowance_tool": "core-token-plugin"}


@cache
def catalogue() -> dict[str, list[Any]]:
    """The core's `plugins` and `tools`, and the methods of the set `treasury`."""
    return dict(json.loads(_native.catalogue()))


class BuiltInTool(Tool):
    """Stands for a tool of the core's."""

    runner: ClassVar[Callable[[Tool, Client, Context, Any], Awaitable[ToolResponse]]]

    def __init__(self, entry: dict[str, Any]) -> None:
        self.entry = entry
        self.method = PYTHON_METHODS.get(entry["method"], entry["method"])
        self.name = entry["name"]
        self.description = python_text(entry["description"])
        self.tool_type = entry["toolType"]
        self.outputParser = transaction_tool_output_parser

    @property
    def parameters(self) -> type[BaseModel]:  # type: ignore[override]
        """For code that expects a pydantic model."""
        return _parameters(self.entry["method"])

    async def execute(self, client: Client, context: Context, params: Any) -> ToolResponse:
        """Runs the tool in a toolkit of its own, under `context.hooks`."""
        return await BuiltInTool.runner(self, client, context, params)


@cache
def _parameters(method: str) -> type[BaseModel]:
    schema = next(entry["schema"] for entry in catalogue()["tools"] if entry["method"] == method)
    model: type[BaseModel] = _annotation(method, python_schema(method, schema))
    return model


def _annotation(name: str, schema: dict[str, Any]) -> Any:
    # Importing pydantic takes longer than all the rest of starting up.
    from pydantic import ConfigDict, Field, create_model

    kind = schema.get("type")
    if kind == "array":
        return list[_annotation(name, schema.get("items", {}))]  # type: ignore[misc]
    if kind != "object":
        return {"string": str, "number": Decimal, "integer": int, "boolean": bool}.get(str(kind), Any)
    fields: dict[str, Any] = {}
    for key, field in schema.get("properties", {}).items():
        annotation, about = _annotation(key, field), field.get("description")
        is_required = key in schema.get("required", ())
        fields[key] = (
            annotation if is_required else annotation | None,
            Field(... if is_required else None, description=about),
        )
    return create_model(name, __config__=ConfigDict(extra="allow"), **fields)


def _entries(plugin: str) -> list[dict[str, Any]]:
    return [it for it in catalogue()["tools"] if _MOVED.get(it["method"], it["plugin"]) == plugin]


@cache
def built_in_plugin(name: str) -> Plugin:
    """The plugin that the core calls `name`."""
    about = next(plugin for plugin in catalogue()["plugins"] if plugin["name"] == name)
    return Plugin(name, lambda _: [BuiltInTool(it) for it in _entries(name)], about["version"], about["description"])


def treasury_tools() -> list[Tool]:
    """The tools of the set `treasury`."""
    return [BuiltInTool(it) for it in catalogue()["tools"] if it["method"] in catalogue()["treasury"]]


def tool_names(plugin: Plugin) -> dict[str, str]:
    """A built-in plugin's method names, each under its own name in capitals."""
    methods = [PYTHON_METHODS.get(it["method"], it["method"]) for it in _entries(plugin.name)]
    return {method.upper(): method for method in methods}
