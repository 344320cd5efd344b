"""A LangChain agent whose Hedera tools come from `hak mcp`, under the policies in hak.toml.

    pip install -r requirements.txt
    OPENAI_API_KEY=... python agent.py openai:gpt-5.2 "Pay 5 HBAR to 0.0.1003"
"""

import asyncio
import os
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import StdioConnection
from langchain_mcp_adapters.tools import load_mcp_tools


async def converse(model: str | BaseChatModel, prompt: str) -> list[BaseMessage]:
    """Runs one request to its end, and returns the whole conversation."""
    hak: StdioConnection = {
        "transport": "stdio",
        "command": os.environ.get("HAK_BIN", "hak"),
        "args": ["mcp", "--config", str(Path(__file__).with_name("hak.toml"))],
        # The MCP client passes on only the variables that it is given.
        "env": {name: value for name, value in os.environ.items() if name.startswith(("HAK_", "HEDERA_"))},
    }
    # Without a session, the adapter would start a server for each call.
    async with MultiServerMCPClient({"hedera": hak}).session("hedera") as session:
        agent = create_agent(model, await load_mcp_tools(session))
        state = await agent.ainvoke({"messages": [HumanMessage(prompt)]})
    return list(state["messages"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: agent.py PROVIDER:MODEL PROMPT")
    for message in asyncio.run(converse(sys.argv[1], sys.argv[2])):
        message.pretty_print()
