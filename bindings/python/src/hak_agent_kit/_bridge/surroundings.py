"""What tools get in place of the program's own client and context."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from hiero_sdk_python import AccountId, Client, PublicKey

_ED25519_DER = bytes.fromhex("302a300506032b6570032100")


class Overlay:
    """A context with some attributes of its own. The others are read from it and written to it."""

    def __init__(self, context: object, **own: object) -> None:
        vars(self).update(own, _context=context)

    def __getattr__(self, name: str) -> Any:
        if name == "_context":
            raise AttributeError(name)
        return getattr(self._context, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self):
            vars(self)[name] = value
        else:
            setattr(self._context, name, value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._context.__class__  # type: ignore[no-any-return]


def underneath(context: Any) -> Any:
    """The program's own context, if this is a tool's."""
    return underneath(context._context) if type(context) is Overlay else context


class QueryKey:
    """Stands where the SDK expects the operator's private key. It signs query payments and nothing else."""

    def __init__(self, key: PublicKey, sign: Callable[[bytes], bytes]) -> None:
        self.public_key = lambda: key
        self.is_ed25519 = key.is_ed25519
        self.is_ecdsa = key.is_ecdsa
        self.sign = sign


def public_key(text: str) -> PublicKey:
    """A key as the core writes it. The SDK cannot read Hedera's own DER form of an ECDSA key."""
    data = bytes.fromhex(text)
    if len(data) in (32, len(_ED25519_DER) + 32):
        return PublicKey.from_der(_ED25519_DER + data[-32:])
    return PublicKey.from_bytes_ecdsa(data[-33:])


def operator_of(client: Client) -> tuple[AccountId, PublicKey] | None:
    """The client's account and public key, if it can sign."""
    public = getattr(client, "operator_public_key", None)
    if client.operator_private_key is not None:
        public = client.operator_private_key.public_key()
    return (client.operator_account_id, public) if client.operator_account_id and public is not None else None


def query_client(
    client: Client, operator: tuple[AccountId, PublicKey] | None, sign: Callable[[bytes], bytes]
) -> Client:
    """A client on the same network that can pay for queries, and sign nothing else."""
    made = Client(client.network)
    made.max_attempts, made.default_max_query_payment = client.max_attempts, client.default_max_query_payment
    if operator:
        made.operator_account_id, made.operator_private_key = operator[0], QueryKey(operator[1], sign)
    return made
