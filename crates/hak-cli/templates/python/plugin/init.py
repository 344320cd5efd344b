"""Sends tips and reads balances."""

from hak_agent_kit import Plugin

from .tools.account.get_balance import GET_BALANCE_TOOL, GetBalanceTool
from .tools.account.send_tip import SEND_TIP_TOOL, SendTipTool

__snake__ = Plugin(
    name="__kebab__",
    version="0.1.0",
    description="Sends tips and reads balances",
    tools=lambda context: [SendTipTool(), GetBalanceTool()],
)

__snake___tool_names = {
    "SEND_TIP_TOOL": SEND_TIP_TOOL,
    "GET_BALANCE_TOOL": GET_BALANCE_TOOL,
}
