"""From plugins to tools."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._bridge.catalogue import CORE_PLUGINS, BuiltInTool, built_in_plugin
from .._bridge.names import stem
from ..errors import HakError

if TYPE_CHECKING:
    from .configuration import Configuration, Context
    from .plugin import Plugin
    from .tool import Tool


class ToolDiscovery:
    """The tools of some plugins, or with none, of the core ones."""

    def __init__(self, plugins: Sequence[Plugin] | None = None) -> None:
        self._plugins = list(dict.fromkeys(plugins or map(built_in_plugin, CORE_PLUGINS)))

    @staticmethod
    def create_from_configuration(configuration: Configuration) -> ToolDiscovery:
        """For the plugins of `configuration`."""
        return ToolDiscovery(configuration.plugins)

    def get_all_tools(self, context: Context, configuration: Configuration | None = None) -> list[Tool]:
        """All the tools, or those that `configuration` lists."""
        offered = [tool for plugin in self._plugins for tool in plugin.tools(context)]
        # The treasury shares its tools with other built-in plugins.
        once = {it.method if isinstance(it, BuiltInTool) else place: it for place, it in enumerate(offered)}
        tools = once.values()
        wanted = configuration.tools if configuration else None
        if isinstance(wanted, str):
            raise HakError("INVALID_CONFIG", "tools must be a list of names")
        stems = set(map(stem, wanted or ()))
        return [tool for tool in tools if not stems or stem(tool.method) in stems]
