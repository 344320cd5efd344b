"""The official kit's module of this name."""

from .._bridge.catalogue import built_in_plugin, tool_names

core_token_plugin = built_in_plugin("core-token-plugin")
core_token_plugin_tool_names = tool_names(core_token_plugin)
core_token_plugin_tool_names["TRANSFER_NFT_WITH_ALLOWANCE_TOOL"] = "transfer_non_fungible_token_with_allowance_tool"
