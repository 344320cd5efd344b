"""The official kit's module of this name."""

from .._bridge.catalogue import built_in_plugin, tool_names

core_account_plugin = built_in_plugin("core-account-plugin")
core_account_plugin_tool_names = tool_names(core_account_plugin)
