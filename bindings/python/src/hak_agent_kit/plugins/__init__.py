"""The built-in plugins. Their tools run in the native library."""

from .._bridge.catalogue import built_in_plugin, tool_names, treasury_tools
from ..shared.plugin import Plugin
from .core_account_plugin import core_account_plugin, core_account_plugin_tool_names
from .core_account_query_plugin import core_account_query_plugin, core_account_query_plugin_tool_names
from .core_consensus_plugin import core_consensus_plugin, core_consensus_plugin_tool_names
from .core_consensus_query_plugin import core_consensus_query_plugin, core_consensus_query_plugin_tool_names
from .core_evm_plugin import core_evm_plugin, core_evm_plugin_tool_names
from .core_evm_query_plugin import core_evm_query_plugin, core_evm_query_plugin_tool_names
from .core_misc_query_plugin import core_misc_query_plugin, core_misc_query_plugin_tool_names
from .core_token_plugin import core_token_plugin, core_token_plugin_tool_names
from .core_token_query_plugin import core_token_query_plugin, core_token_query_plugin_tool_names
from .core_transaction_query_plugin import core_transaction_query_plugin, core_transaction_query_plugin_tool_names

token_admin_plugin = built_in_plugin("token-admin-plugin")
token_admin_plugin_tool_names = tool_names(token_admin_plugin)
account_admin_plugin = built_in_plugin("account-admin-plugin")
account_admin_plugin_tool_names = tool_names(account_admin_plugin)
payments_plugin = built_in_plugin("payments-plugin")
payments_plugin_tool_names = tool_names(payments_plugin)
contracts_plugin = built_in_plugin("contracts-plugin")
contracts_plugin_tool_names = tool_names(contracts_plugin)
swaps_plugin = built_in_plugin("swaps-plugin")
swaps_plugin_tool_names = tool_names(swaps_plugin)
explorer_plugin = built_in_plugin("explorer-plugin")
explorer_plugin_tool_names = tool_names(explorer_plugin)
x402_plugin = built_in_plugin("x402-plugin")
x402_plugin_tool_names = tool_names(x402_plugin)
guard_plugin = built_in_plugin("guard-plugin")
guard_plugin_tool_names = tool_names(guard_plugin)

treasury_plugin = Plugin("treasury", lambda _: treasury_tools(), description="Paying, reading and checking limits")
"""For a small prompt. Any other plugin may be loaded beside it."""

all_core_plugins = [
    core_account_plugin,
    core_token_plugin,
    core_consensus_plugin,
    core_evm_plugin,
    core_account_query_plugin,
    core_token_query_plugin,
    core_consensus_query_plugin,
    core_evm_query_plugin,
    core_misc_query_plugin,
    core_transaction_query_plugin,
]
"""The official kit's ten plugins."""
all_plugins = [
    *all_core_plugins,
    token_admin_plugin,
    account_admin_plugin,
    payments_plugin,
    contracts_plugin,
    swaps_plugin,
    explorer_plugin,
    x402_plugin,
    guard_plugin,
]

__all__ = [
    "account_admin_plugin",
    "account_admin_plugin_tool_names",
    "all_core_plugins",
    "all_plugins",
    "contracts_plugin",
    "contracts_plugin_tool_names",
    "core_account_plugin",
    "core_account_plugin_tool_names",
    "core_account_query_plugin",
    "core_account_query_plugin_tool_names",
    "core_consensus_plugin",
    "core_consensus_plugin_tool_names",
    "core_consensus_query_plugin",
    "core_consensus_query_plugin_tool_names",
    "core_evm_plugin",
    "core_evm_plugin_tool_names",
    "core_evm_query_plugin",
    "core_evm_query_plugin_tool_names",
    "core_misc_query_plugin",
    "core_misc_query_plugin_tool_names",
    "core_token_plugin",
    "core_token_plugin_tool_names",
    "core_token_query_plugin",
    "core_token_query_plugin_tool_names",
    "core_transaction_query_plugin",
    "core_transaction_query_plugin_tool_names",
    "explorer_plugin",
    "explorer_plugin_tool_names",
    "guard_plugin",
    "guard_plugin_tool_names",
    "payments_plugin",
    "payments_plugin_tool_names",
    "swaps_plugin",
    "swaps_plugin_tool_names",
    "token_admin_plugin",
    "token_admin_plugin_tool_names",
    "treasury_plugin",
    "x402_plugin",
    "x402_plugin_tool_names",
]
