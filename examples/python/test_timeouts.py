"""langchain-mcp-adapters gives up on a call without telling the server. The same call again must not pay again."""

import asyncio
import json
import os
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path
from typing import Any

from anyio import BrokenResourceError
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp import ClientSession

HAK = os.environ.get("HAK_BIN", "hak")
TOKEN = "the-token-of-this-test"
PAYMENT = {"transfers": [{"accountId": "0.0.1003", "amount": 5}]}


class TimeoutTest(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        self.home = self.enterContext(tempfile.TemporaryDirectory())
        self.env = {"HAK_HOME": self.home, "HAK_LOG": "error", "PATH": os.environ["PATH"]}
        sandbox = self.serve("sandbox", "--ephemeral", "--port", "0", "--mirror-port", "0")
        self.mirror = sandbox["mirrorUrl"]
        nodes = ", ".join(f'"{address}" = "{node}"' for address, node in sandbox["nodes"].items())
        config = f'[network]\nname = "local"\nnodes = {{ {nodes} }}\nmirror_url = "{self.mirror}"'
        Path(self.home, "hak.toml").write_text(config)
        key = sandbox["accounts"][0]["privateKey"]
        self.env |= {"HEDERA_ACCOUNT_ID": "0.0.1002", "HEDERA_PRIVATE_KEY": key, "HAK_HTTP_TOKEN": TOKEN}

    def serve(self, *args: str) -> Any:
        """Starts a server, and returns the line that says it is ready."""
        process = subprocess.Popen([HAK, *args, "--json"], cwd=self.home, env=self.env, stdout=subprocess.PIPE)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return json.loads(process.stdout.readline())

    def ask_sandbox(self, method: str, path: str, body: object = None) -> Any:
        request = urllib.request.Request(self.mirror + path, json.dumps(body).encode() if body else None, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def paid(self) -> int:
        return self.ask_sandbox("GET", "/api/v1/accounts/0.0.1003")["balance"]["balance"] // 10**8 - 10**8

    async def give_up_and_repeat(self, session: ClientSession) -> Any:
        tools = {tool.name: tool for tool in await load_mcp_tools(session)}
        transfer = tools["transfer_hbar_tool"]
        # The server learns which ledger this is while the mirror still answers.
        await tools["get_hbar_balance_query_tool"].ainvoke({})
        for fault in ["receiptsUnavailable", "mirrorDown"]:
            self.ask_sandbox("POST", "/sandbox/v1/faults", {"type": fault, "count": 2**32 - 1})
        with self.assertRaises(TimeoutError):
            await asyncio.wait_for(transfer.ainvoke(PAYMENT), 0.5)
        self.ask_sandbox("DELETE", "/sandbox/v1/faults")
        async with asyncio.timeout(60):
            while self.paid() == 0:
                await asyncio.sleep(0.05)
        repeat = await transfer.ainvoke({"type": "tool_call", "id": "2", "name": transfer.name, "args": PAYMENT})
        return json.loads(repeat.text)["raw"]

    async def assert_paid_once(self, connection: Any) -> None:
        try:
            async with MultiServerMCPClient({"hedera": connection}).session("hedera") as session:
                raw = await self.give_up_and_repeat(session)
        except* BrokenResourceError:
            pass  # The client raises this if the first call's answer arrives while it closes.
        self.assertEqual(self.paid(), 5, "HBAR on the ledger")
        self.assertIn(raw.get("errorCode", raw["status"]), ["SUCCESS", "ALREADY_PAID"])

    async def test_on_stdio(self) -> None:
        connection = {"transport": "stdio", "command": HAK, "args": ["mcp"], "cwd": self.home, "env": self.env}
        await self.assert_paid_once(connection)

    async def test_over_http(self) -> None:
        url, headers = self.serve("mcp", "--http", "0")["url"], {"Authorization": f"Bearer {TOKEN}"}
        await self.assert_paid_once({"transport": "streamable_http", "url": url, "headers": headers})
