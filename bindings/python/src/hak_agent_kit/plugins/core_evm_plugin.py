"""The official kit's module of this name."""

from .._bridge.catalogue import built_in_plugin, tool_names

core_evm_plugin = built_in_plugin("core-evm-plugin")
core_evm_plugin_tool_names = tool_names(core_evm_plugin)
