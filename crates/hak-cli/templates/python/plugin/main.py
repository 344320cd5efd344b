"""Serves the plugin over MCP, on stdio."""

from hak_agent_kit import Configuration, Sandbox
from hak_agent_kit.mcp import HederaMCPToolkit

from . import __snake__

configuration = Configuration(plugins=[__snake__])
HederaMCPToolkit(Sandbox().client(), configuration).run()
