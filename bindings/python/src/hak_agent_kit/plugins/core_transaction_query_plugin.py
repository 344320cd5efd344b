"""The official kit's module of this name."""

from .._bridge.catalogue import built_in_plugin, tool_names

core_transaction_query_plugin = built_in_plugin("core-transaction-query-plugin")
core_transaction_query_plugin_tool_names = tool_names(core_transaction_query_plugin)
