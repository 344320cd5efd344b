"""The MCP toolkit, with the SDK's own client. These tests pass on versions 1 and 2 of the SDK."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.shared._httpx_utils import create_mcp_http_client
from scenario import (
    MISTAKES,
    PAST_THE_REPEAT_WINDOW,
    THEIR_CODES,
    TRANSFER,
    Ledger,
    Stall,
    configuration,
    outcome,
    pay,
    served,
)

from hak_agent_kit import HederaAgentAPI
from hak_agent_kit.mcp import HederaMCPToolkit


@asynccontextmanager
async def connected(url: str, token: str | None = None) -> AsyncIterator[ClientSession]:
    async with (
        create_mcp_http_client({"Authorization": f"Bearer {token}"} if token else None) as http,
        streamable_http_client(url, http_client=http) as streams,
        ClientSession(streams[0], streams[1]) as session,
    ):
        await session.initialize()
        yield session


async def call(session: ClientSession, params: Any, call_id: object = None, name: str = TRANSFER) -> str:
    """The outcome of a call, or the words in which the server refused it."""
    meta: Any = None if call_id is None else {"hak/callId": call_id}
    try:
        result = (await session.call_tool(name, params, meta=meta)).model_dump(by_alias=True)
    except Exception as error:
        return str(error)
    text, structured = result["content"][0]["text"], result["structuredContent"]
    if not text.startswith("{"):
        return str(text)
    assert json.loads(text) == structured
    assert result["isError"] == (outcome(structured) != "SUCCESS")
    return outcome(structured)


def call_once(url: str, token: str | None = None, call_id: object = None, name: str = TRANSFER) -> str:
    async def run() -> str:
        async with connected(url, token) as session:
            return await call(session, pay(5), call_id, name)

    return asyncio.run(run())


@pytest.fixture
def can_sign(monkeypatch: pytest.MonkeyPatch) -> None:
    """A toolkit on a sandbox needs no token, and no test may use another network."""
    monkeypatch.setattr(HederaAgentAPI, "needs_token", lambda _: True)


def test_over_stdio_refusals_and_mistakes_are_answers() -> None:
    program = """
from hak_agent_kit import Sandbox
from hak_agent_kit.mcp import HederaMCPToolkit
from scenario import Ledger, configuration
ledger = Ledger(Sandbox())
toolkit = HederaMCPToolkit(ledger.client, configuration())
toolkit.server.add_tool(lambda: str(ledger.paid()), name="paid")
toolkit.run()
"""
    env = {"PYTHONPATH": ":".join([str(Path(__file__).parent), *sys.path]), "HAK_HTTP_TOKEN": "for HTTP only"}
    server = StdioServerParameters(command=sys.executable, args=["-c", program], env=env)

    async def run() -> list[str]:
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            assert (await session.initialize()).instructions
            return [*[await call(session, params) for params in MISTAKES], await call(session, {}, name="paid")]

    assert asyncio.run(run()) == [*THEIR_CODES, "5.0"]


def test_the_kits_tools_are_listed_beside_the_programs(ledger: Ledger) -> None:
    toolkit = HederaMCPToolkit(ledger.client, configuration())
    toolkit.server.add_tool(lambda: "noon", name="time")
    with pytest.raises(ValueError, match="one of the kit's tools"):
        toolkit.server.add_tool(lambda: "paid", name=TRANSFER)

    async def run(url: str) -> Any:
        async with connected(url) as session:
            assert "no tool named" in await call(session, {}, name="nothing")
            return (await session.list_tools()).model_dump(by_alias=True)["tools"]

    with served(toolkit.server.streamable_http_app()) as url:
        *kits, own = asyncio.run(run(url))
    listed = toolkit.get_hedera_agentkit_api().list_tools()
    assert [(it["name"], it["inputSchema"]) for it in kits] == [(it.method, it.schema) for it in listed]
    assert [it["annotations"]["readOnlyHint"] for it in kits] == [it.tool_type == "query" for it in listed]
    assert [it.name for it in toolkit.get_tools()] == [it.method for it in listed]
    assert own["name"] == "time"


def test_a_replay_with_its_call_id_pays_once(ledger: Ledger) -> None:
    with served(HederaMCPToolkit(ledger.client, configuration()).server.streamable_http_app()) as url:
        assert all("must be a string" in call_once(url, call_id=bad) for bad in ("", 7))
        assert call_once(url, call_id="first") == "SUCCESS"
        assert call_once(url, call_id="second") == "ALREADY_PAID"
        ledger.sandbox.advance_clock(PAST_THE_REPEAT_WINDOW)
        assert call_once(url, call_id="first") == "SUCCESS"
    assert ledger.paid() == 5


def test_a_call_that_timed_out_is_made_again_and_pays_once(ledger: Ledger) -> None:
    stall = Stall()
    ledger.sandbox.inject("dropReply", 1)

    async def run(url: str) -> str:
        async with connected(url) as session:
            await stall.time_out(call(session, pay(5)))
            return await call(session, pay(5))

    with served(HederaMCPToolkit(ledger.client, configuration(stall)).server.streamable_http_app()) as url:
        assert asyncio.run(run(url)) in ("SUCCESS", "ALREADY_PAID")
    assert ledger.paid() == 5


@pytest.mark.usefixtures("can_sign")
def test_a_server_that_can_sign_refuses_http_until_it_has_a_token(ledger: Ledger) -> None:
    with served(HederaMCPToolkit(ledger.client, configuration()).server.streamable_http_app()) as url:
        assert all("HAK_HTTP_TOKEN" in call_once(url, token) for token in (None, "any"))
    assert ledger.paid() == 0


def test_a_token_that_is_set_must_be_sent(ledger: Ledger, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HAK_HTTP_TOKEN", "right\n")
    with served(HederaMCPToolkit(ledger.client, configuration()).server.streamable_http_app()) as url:
        assert all("Authorization: Bearer" in call_once(url, token) for token in (None, "wrong"))
        assert ledger.paid() == 0
        assert call_once(url, "right") == "SUCCESS"
    assert ledger.paid() == 5


@pytest.mark.usefixtures("can_sign")
def test_the_sdks_own_authentication_stands_in_for_the_token(ledger: Ledger) -> None:
    class Verifier:
        async def verify_token(self, token: str) -> AccessToken | None:
            return AccessToken(token=token, client_id="ana", scopes=[]) if token == "issued" else None

    auth = AuthSettings.model_validate({"issuer_url": "http://127.0.0.1/", "resource_server_url": None})
    toolkit = HederaMCPToolkit(ledger.client, configuration(), auth=auth, token_verifier=Verifier())
    with served(toolkit.server.streamable_http_app()) as url:
        assert call_once(url, "issued") == "SUCCESS"
    assert ledger.paid() == 5
