"""Descriptions of contracts, with the keys of a `[[contract]]` table of `hak.toml`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict


class AmountDescription(TypedDict):
    """An amount of an asset."""

    amount: str
    """The argument that holds it, in base units."""
    asset: str
    """The argument that holds the token's address, or else a token's id or name, or `HBAR`."""


class FunctionDescription(TypedDict, total=False):
    """What one function does with its arguments, which are named like `amount`, `params.recipient` or `path[0]`."""

    signature: str
    """Its Solidity signature with the names of its arguments, which is required."""
    spends: AmountDescription | Sequence[AmountDescription]
    """What it may take from the user."""
    withdraws: AmountDescription | Sequence[AmountDescription]
    """What it pays out of the user's holdings in the contract."""
    recipient: str | Sequence[str]
    """The arguments that say who benefits. Each must be the user, or be among the contract's `recipients`."""
    require: Mapping[str, str | int | Sequence[str | int] | Mapping[Literal["min", "max"], str | int]]
    """What arguments must be: a value, one of a list, within a range, or `"any"`."""


class PoolDescription(TypedDict, total=False):
    """One pool of a router."""

    pair: Sequence[str]
    """Its two assets in either order, each a token's id or name, or `HBAR`. It is required."""
    fee: str | int
    """For a v3 pool, its fee tier, as `"0.3%"` or in millionths."""


class ContractDescription(TypedDict, total=False):
    """What the calls of one contract give away."""

    id: str
    """It is required."""
    kind: Literal["uniswap-v2-router", "uniswap-v3-router"]
    """A built-in kind, whose functions need no description."""
    max_slippage: str
    """For a router, how much worse than a fresh quote a swap's price may be; by default `"1%"`."""
    quoter: str
    """For a v3 router, the id of the contract that gives quotes."""
    pools: Sequence[PoolDescription]
    """For a router, the only pools that a swap may use."""
    recipients: Sequence[str]
    """Who may get what a call yields, beside the user."""
    functions: Sequence[FunctionDescription]
