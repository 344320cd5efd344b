"""A Hedera network in this process."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Literal

from hiero_sdk_python import AccountId, Client, Network, PrivateKey
from hiero_sdk_python.node import _Node

from . import _native
from ._bridge.connection import SANDBOX
from ._bridge.engine import engine
from .errors import HakError

Fault = Literal["busy", "dropReply", "dropRequest", "receiptsUnavailable", "nodeDown", "mirrorThrottled", "mirrorDown"]


@dataclass(frozen=True)
class SandboxAccount:
    """A funded account. Anyone can derive its key, which is DER in hex."""

    account_id: str
    key_type: Literal["ECDSA", "ED25519"]
    private_key: str = field(repr=False)
    evm_address: str | None


class Sandbox:
    """A new ledger in memory, with loopback ports that the Hiero SDK can use. By default it takes free ones."""

    def __init__(self, port: int = 0, mirror_port: int = 0) -> None:
        self._engine = engine()
        self._native = _native.Sandbox(self._engine.native, port, mirror_port)
        ready = json.loads(self._native.ready_line())
        self.nodes: dict[str, str] = ready["nodes"]
        self.mirror_url: str = ready["mirrorUrl"]
        self.accounts = [
            SandboxAccount(it["accountId"], it["keyType"], it["privateKey"], it.get("evmAddress"))
            for it in ready["accounts"]
        ]
        """0.0.1002 to 0.0.1011, and 0.0.1014 to 0.0.1023."""

    def client(self, operator: str | None = "0.0.1002") -> Client:
        """A client with one of the funded accounts as its operator, or with None, none."""
        nodes = [_Node(AccountId.from_string(account), address, None) for address, account in self.nodes.items()]
        network = Network("localhost", nodes, next(iter(self.nodes)))
        # The SDK would take the mirror node's REST API to be on the port of its gRPC one.
        network.MIRROR_NODE_URLS = {"localhost": self.mirror_url}
        client = Client(network)
        if operator is not None:
            client.set_operator(AccountId.from_string(operator), self.key(operator))
        setattr(client, SANDBOX, (self._engine, self._native))
        return client

    def key(self, account_id: str) -> PrivateKey:
        """The key of a funded account."""
        for account in self.accounts:
            if account.account_id == account_id:
                raw = bytes.fromhex(account.private_key)[-32:]
                return (PrivateKey.from_bytes_ecdsa if account.key_type == "ECDSA" else PrivateKey.from_bytes_ed25519)(
                    raw
                )
        raise HakError("INVALID_CONFIG", f"{account_id} is not one of the sandbox's funded accounts")

    def balance(self, account_id: str | AccountId) -> int:
        """An account's HBAR, in tinybars."""
        return self._native.balance(str(account_id))

    def advance_clock(self, seconds: int) -> None:
        """Moves the ledger's clock on. Toolkits follow it; the SDK's own transactions do not."""
        self._native.advance_clock(seconds)

    def inject(self, type: Fault, count: int = 1) -> None:
        """Stages a failure, which strikes the next `count` requests that it applies to."""
        self._native.inject(json.dumps({"type": type, "count": count}))

    def close(self) -> None:
        """Closes its ports."""
        self._native.close()

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
