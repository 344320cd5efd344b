"""The official kit's module of this name."""

from .._bridge.catalogue import built_in_plugin, tool_names

core_consensus_plugin = built_in_plugin("core-consensus-plugin")
core_consensus_plugin_tool_names = tool_names(core_consensus_plugin)
