"""Serves the core tools under the policy over MCP, on stdio."""

from hak_agent_kit import Configuration, Context, Sandbox
from hak_agent_kit.mcp import HederaMCPToolkit
from hak_agent_kit.plugins import all_core_plugins

from . import __Pascal__

context = Context(hooks=[__Pascal__(100)])
HederaMCPToolkit(Sandbox().client(), Configuration(plugins=all_core_plugins, context=context)).run()
