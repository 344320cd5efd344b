"""The official kit's module of this name."""

from .._bridge.catalogue import built_in_plugin, tool_names

core_token_query_plugin = built_in_plugin("core-token-query-plugin")
core_token_query_plugin_tool_names = tool_names(core_token_query_plugin)
