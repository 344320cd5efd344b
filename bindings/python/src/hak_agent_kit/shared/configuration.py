"""What a toolkit is made from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from .contracts import ContractDescription

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .plugin import Plugin


class AgentMode(str, Enum):
    """Who signs."""

    AUTONOMOUS = "autonomous"
    """The kit signs and sends."""
    RETURN_BYTES = "returnBytes"
    """The kit returns unsigned bytes for the user's wallet."""


class HederaMCPServer(str, Enum):
    """Other people's MCP servers. Their tools do not pass through the kit or its policies."""

    HEDERION_MCP_MAINNET = "HEDERION_MCP_MAINNET"
    HGRAPH_MCP_MAINNET = "HGRAPH_MCP_MAINNET"


class Context:
    """What tools and hooks know of their surroundings. A plugin may keep attributes of its own on it."""

    def __init__(
        self,
        account_id: str | None = None,
        account_public_key: str | None = None,
        mode: AgentMode | None = None,
        mirrornode_service: Any = None,
        hooks: Sequence[Any] | None = None,
    ) -> None:
        self.account_id = account_id
        """The user's account, if it is not the client's operator."""
        self.account_public_key = account_public_key
        """The user's public key, which saves a look-up in return-bytes mode."""
        self.mode = mode
        self.mirrornode_service = mirrornode_service
        """For plugins written for the official kit. Built-in tools use its `base_url`."""
        self.hooks: list[Any] = hooks if isinstance(hooks, list) else list(hooks or [])
        """Hooks and policies, of this kit or the official one, in the order in which they run."""


class X402Options(TypedDict, total=False):
    """Where `x402_plugin` may buy."""

    hosts: Sequence[str]
    network: str
    timeout: float


class Options(TypedDict, total=False):
    """Settings beyond the official kit's. Times are in seconds."""

    guard: str | PathLike[str] | bool
    """A sealed folder, or True for the working one. Its guard signs and keeps the records."""
    config_file: str | PathLike[str]
    """A `hak.toml` whose policies, audit hooks, approval settings and store apply first. Edits apply at once."""
    unguarded: bool
    """Lets a toolkit sign on mainnet with no budget."""
    store: Literal["memory"] | dict[Literal["sqlite", "postgres"], Any]
    """Where records are kept. To sign on a public network, the default is `hak`'s own store."""
    agent: str
    """The agent's name in the audit trail, and its section of the `config_file`."""
    contacts: Mapping[str, str]
    """Names for accounts, beside those of the `config_file`. A name works wherever its id does."""
    tokens: Mapping[str, str]
    """Names for tokens."""
    contracts: Sequence[ContractDescription]
    """Contracts whose calls then have bounds, beside those of the `config_file`."""
    trusted_issuers: Sequence[str]
    max_waiting_approvals: int
    repeat_window: float
    """For how long a call with no key is taken to repeat one that did the same thing; by default an hour."""
    x402: X402Options
    mirror_url: str
    mirror_rate: int
    discover_nodes: bool
    allow_plaintext: bool
    timeout: float
    """How long Python code may take at one stage before the call is stopped; by default 30."""


class Configuration:
    """With no `plugins` a toolkit has the core ones. `tools` narrows them, unless it is empty."""

    def __init__(
        self,
        tools: Sequence[str] | None = None,
        plugins: Sequence[Plugin] | None = None,
        context: Context | None = None,
        mcp_servers: Sequence[HederaMCPServer] | None = None,
        *,
        approvals: Literal["framework"] | None = None,
        **options: Unpack[Options],
    ) -> None:
        if approvals not in (None, "framework"):
            raise ValueError(f'approvals must be "framework" or None, not {approvals!r}')
        self.tools = tools
        self.plugins = plugins
        self.context = context
        self.mcp_servers = mcp_servers
        self.approvals = approvals
        """With "framework", a toolkit puts a policy's question to the user in its framework's own way."""
        self.options = options
