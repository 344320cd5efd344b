"""What a tool answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from hiero_sdk_python import AccountId, TokenId, TopicId, TransactionId
from hiero_sdk_python.contract.contract_id import ContractId
from hiero_sdk_python.schedule.schedule_id import ScheduleId


class _TransactionId(TransactionId):  # type: ignore[misc]
    """The SDK's text drops the leading zeros of the nanoseconds, which then name another transaction."""

    def to_string(self) -> str:
        return f"{self.account_id}@{self.valid_start.seconds}.{self.valid_start.nanos:09}"


ID_TYPES: dict[str, Any] = {
    "account_id": AccountId,
    "token_id": TokenId,
    "transaction_id": _TransactionId,
    "topic_id": TopicId,
    "schedule_id": ScheduleId,
    "contract_id": ContractId,
    "factory_contract_id": ContractId,
}


@dataclass(kw_only=True)
class ToolResponse:
    """A result. From a toolkit, `error` is None only after a success."""

    human_message: str
    error: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def status(self) -> str:
        """`SUCCESS`, `ERROR`, `PENDING_APPROVAL`, `UNKNOWN` or `PARTIAL`. Only `ERROR` says that nothing was done."""
        return str(self.extra.get("status", "ERROR") if self.error else "SUCCESS")

    @property
    def error_code(self) -> str | None:
        """Such as `POLICY_BLOCKED` or `ALREADY_PAID`."""
        return self.extra.get("error_code") if self.error else None

    def to_dict(self) -> dict[str, Any]:
        """Its fields, with those of `extra` beside the others."""
        own = {"human_message": self.human_message, "error": self.error}
        return own | self.extra | own

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> ToolResponse:
        """The reverse of `to_dict`."""
        return cls(**_fields(data))


def _fields(data: dict[str, Any], *own: str) -> dict[str, Any]:
    extra = {key: value for key, value in data.items() if key not in ("human_message", "error", *own)}
    return {"human_message": data.get("human_message", ""), "error": data.get("error"), "extra": extra}


@dataclass(kw_only=True)
class RawTransactionResponse:
    """A receipt."""

    status: str
    account_id: AccountId | None = None
    token_id: TokenId | None = None
    transaction_id: TransactionId | None = None
    topic_id: TopicId | None = None
    schedule_id: ScheduleId | None = None
    contract_id: ContractId | None = None
    factory_contract_id: ContractId | None = None
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Its fields, with the ids as text."""
        ids = {name: getattr(self, name) for name in ID_TYPES}
        return {"status": self.status, **{name: it and str(it) for name, it in ids.items()}, "error": self.error}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> RawTransactionResponse:
        """The reverse of `to_dict`."""
        ids = {name: kind.from_string(data[name]) for name, kind in ID_TYPES.items() if data.get(name)}
        return cls(status=data.get("status", ""), error=data.get("error"), **ids)


@dataclass(kw_only=True)
class ExecutedTransactionToolResponse(ToolResponse):
    """The result of a transaction that the kit has sent."""

    raw: RawTransactionResponse

    def to_dict(self) -> dict[str, Any]:
        """Its fields, with the receipt under `raw`."""
        return super().to_dict() | {"type": "executed_transaction", "raw": self.raw.to_dict()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> ExecutedTransactionToolResponse:
        """The reverse of `to_dict`."""
        return cls(raw=RawTransactionResponse.from_dict(data["raw"]), **_fields(data, "type", "raw"))


@dataclass(kw_only=True)
class ReturnBytesToolResponse(ToolResponse):
    """A transaction for the user's wallet. `extra["summary"]` says what it does."""

    bytes_data: bytes

    def to_dict(self) -> dict[str, Any]:
        """Its fields, with the bytes in hex."""
        return super().to_dict() | {"type": "return_bytes", "bytes_data": self.bytes_data.hex()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> ReturnBytesToolResponse:
        """The reverse of `to_dict`."""
        return cls(bytes_data=bytes.fromhex(data["bytes_data"]), **_fields(data, "type", "bytes_data"))
