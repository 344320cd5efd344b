"""For the tests of plugins and policies."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .sandbox import Sandbox
from .shared import Context, HederaAgentAPI, Plugin, ToolDiscovery
from .shared.configuration import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SandboxKit(HederaAgentAPI):
    """A toolkit on a new `sandbox`, paying from 0.0.1002, with a store in memory.

    With no `plugins` it has the core ones. It keeps no process alive, so it need not be closed.
    """

    def __init__(
        self,
        plugins: Sequence[Plugin] | None = None,
        hooks: Sequence[Any] | None = None,
        context: Context | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.sandbox = Sandbox()
        context = context or Context()
        context.hooks = [*context.hooks, *(hooks or [])]
        options.setdefault("store", "memory")
        super().__init__(self.sandbox.client(), context, ToolDiscovery(plugins).get_all_tools(context), **options)


def check_plugin(plugin: Plugin) -> list[str]:
    """Where a plugin departs from the conventions; empty if nowhere."""
    problems = [] if re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", plugin.name) else [f"{plugin.name} is not in kebab-case"]
    for tool in plugin.tools(Context()):
        if not re.fullmatch(r"[a-z][a-z0-9_]*_tool", tool.method):
            problems.append(f"{tool.method} is not in snake_case with _tool at the end")
        if not tool.description.strip():
            problems.append(f"{tool.method} has no description")
        schema = tool.parameters.model_json_schema()
        for part in (schema, *schema.get("$defs", {}).values()):
            problems.extend(_field_problems(tool.method, part))
    return problems


def _field_problems(method: str, schema: dict[str, Any]) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            yield f"{method}.{name} is not in snake_case"
        if not field.get("description"):
            yield f"{method}.{name} has no description"
