"""The policies that the official kit lacks. Each takes the keys of its `[[policy]]` table in `hak.toml`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from ._built_in import Amount, BuiltInPolicy, Limits, PolicyOptions, Raises, Unbounded

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MaxAmountPolicy(BuiltInPolicy):
    """Limits what one call gives away."""

    def __init__(
        self,
        limits: Limits,
        unbounded: Unbounded | None = None,
        raise_: Raises | None = None,
        **options: Unpack[PolicyOptions],
    ) -> None:
        super().__init__("max_amount", options, limits=limits, unbounded=unbounded, raise_=raise_)


class BudgetPolicy(BuiltInPolicy):
    """Limits what is given away over time. `per` is rolling, such as `24h`, or a calendar `day`, `week` or `month`."""

    def __init__(
        self,
        limits: Limits,
        per: str,
        fees: Amount | None = None,
        counts: Literal["all", "unapproved"] | None = None,
        unbounded: Unbounded | None = None,
        time_zone: str | None = None,
        each: Literal["recipient"] | None = None,
        raise_: Raises | None = None,
        **options: Unpack[PolicyOptions],
    ) -> None:
        super().__init__(
            "budget",
            options,
            limits=limits,
            per=per,
            fees=fees,
            counts=counts,
            unbounded=unbounded,
            time_zone=time_zone,
            each=each,
            raise_=raise_,
        )


class AdminActsPolicy(BuiltInPolicy):
    """Refuses administrative acts, by default all of them, in a schedule or batch too."""

    def __init__(self, acts: Sequence[str] | None = None, **options: Unpack[PolicyOptions]) -> None:
        super().__init__("admin_acts", options, acts=acts)


class MaxMintPolicy(BuiltInPolicy):
    """Limits new supply, per call or over time."""

    def __init__(
        self,
        limits: Limits,
        per: str | None = None,
        time_zone: str | None = None,
        raise_: Raises | None = None,
        **options: Unpack[PolicyOptions],
    ) -> None:
        super().__init__("max_mint", options, limits=limits, per=per, time_zone=time_zone, raise_=raise_)


class MaxFeePolicy(BuiltInPolicy):
    """Limits the network fee of one call, in HBAR."""

    def __init__(self, max: Amount, raise_: Raises | None = None, **options: Unpack[PolicyOptions]) -> None:
        super().__init__("max_fee", options, max=max, raise_=raise_)


class AllowRecipientsPolicy(BuiltInPolicy):
    """Only these accounts may receive value or authority."""

    def __init__(self, accounts: Sequence[str], **options: Unpack[PolicyOptions]) -> None:
        super().__init__("allow_recipients", options, accounts=accounts)


class NewPayeesPolicy(BuiltInPolicy):
    """Asks the owner before the first payment to anyone but a contact or one of `accounts`."""

    def __init__(self, accounts: Sequence[str] | None = None, **options: Unpack[PolicyOptions]) -> None:
        super().__init__("new_payees", {"action": "ask", **options}, accounts=accounts)


class BlockRecipientsPolicy(BuiltInPolicy):
    """These accounts may not receive value or authority, however they are spelled."""

    def __init__(self, accounts: Sequence[str], **options: Unpack[PolicyOptions]) -> None:
        super().__init__("block_recipients", options, accounts=accounts)


class AllowContractsPolicy(BuiltInPolicy):
    """Only these contracts may be called, and of one that has a list, only those functions."""

    def __init__(
        self, contracts: Sequence[str] | Mapping[str, Sequence[str]], **options: Unpack[PolicyOptions]
    ) -> None:
        super().__init__("allow_contracts", options, contracts=contracts)


class AllowTopicsPolicy(BuiltInPolicy):
    """Only these topics may be written to."""

    def __init__(self, topics: Sequence[str], **options: Unpack[PolicyOptions]) -> None:
        super().__init__("allow_topics", options, topics=topics)


class RateLimitPolicy(BuiltInPolicy):
    """Limits the number of transactions over time."""

    def __init__(
        self,
        max: int,
        per: str,
        time_zone: str | None = None,
        raise_: Raises | None = None,
        **options: Unpack[PolicyOptions],
    ) -> None:
        super().__init__("rate_limit", options, max=max, per=per, time_zone=time_zone, raise_=raise_)


class BusinessHoursPolicy(BuiltInPolicy):
    """Limits when a transaction may run, a scheduled one included. `to` is exclusive."""

    def __init__(
        self,
        from_: str,
        to: str,
        days: Sequence[str] | None = None,
        time_zone: str | None = None,
        **options: Unpack[PolicyOptions],
    ) -> None:
        super().__init__("business_hours", options, to=to, days=days, time_zone=time_zone, **{"from": from_})
