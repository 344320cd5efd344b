"""The normalised parameters of the built-in tools, in the form that the official kit gives its hooks."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable
from datetime import datetime
from types import SimpleNamespace
from typing import Any

import hiero_sdk_python as sdk
from hiero_sdk_python import AccountId, Hbar, TokenId
from hiero_sdk_python.schedule.schedule_create_transaction import ScheduleCreateParams
from hiero_sdk_python.tokens.token_transfer import TokenTransfer

from .names import number
from .surroundings import public_key
from .values import Fields, snake_keys, units

_IDS = {
    "token_id": "TokenId",
    "topic_id": "TopicId",
    "schedule_id": "ScheduleId",
    "account_id": "AccountId",
    "transfer_account_id": "AccountId",
    "treasury_account_id": "AccountId",
    "staked_account_id": "AccountId",
    "auto_renew_account_id": "AccountId",
}
_ROLES = ("admin", "supply", "freeze", "wipe", "metadata", "pause", "kyc", "fee_schedule")


class Normalised(SimpleNamespace):
    """Read by attribute, as the official kit's models are."""

    def model_dump(self, **_: object) -> dict[str, Any]:
        """Its fields."""
        return copy.copy(vars(self))


class _ContractCall(Normalised):
    def __getattr__(self, name: str) -> Any:
        if name in ("function_parameters", "gas"):
            # Failing is better than letting a policy that reads these pass everything.
            raise TypeError(f"normalized_params.{name} is not known yet; read core_action_result.{name} at stage 5")
        raise AttributeError(name)


def _key(key: Any) -> Any:
    """A list or threshold key, which the official kit never gives, stays a dict."""
    return public_key(key) if isinstance(key, str) else key


def _revived(name: str, value: Any, is_query: bool) -> Any:
    if value is None or is_query:
        return value
    if name in _IDS and "." in str(value):
        return getattr(sdk, _IDS[name]).from_string(value)
    if name == "token_ids":
        return [TokenId.from_string(token) for token in value]
    if name == "amount":
        return number(value)
    if name == "expiration_time":
        return datetime.fromisoformat(f"{value[:19]}+00:00")
    return _key(value) if name.endswith("_key") else value


def _rows(ours: Fields) -> list[tuple[AccountId, int]]:
    credits = [(AccountId.from_string(it.account_id), units(it.amount, ours.decimals)) for it in ours.transfers]
    return [*credits, (AccountId.from_string(ours.source_account_id), -units(ours.amount, ours.decimals))]


def _balances(ours: Fields) -> dict[AccountId, int]:
    balances: dict[AccountId, int] = {}
    for account, amount in _rows(ours):
        balances[account] = balances.get(account, 0) + amount
    return balances


def _nfts(ours: Fields) -> dict[TokenId, list[Normalised]]:
    sender = AccountId.from_string(ours.source_account_id)
    transfers = [
        Normalised(
            sender_id=sender,
            receiver_id=AccountId.from_string(it.recipient_id),
            serial_number=it.serial_number,
            is_approval=ours.is_approval,
        )
        for it in ours.recipients
    ]
    return {TokenId.from_string(ours.token_id): transfers}


def _parties(ours: Fields) -> dict[str, AccountId]:
    return {key: AccountId.from_string(ours[key]) for key in ("owner_account_id", "spender_account_id") if key in ours}


def _keys(fields: dict[str, Any]) -> Normalised:
    return Normalised(**{f"{role}_key": fields.get(f"{role}_key") for role in _ROLES})


def _new_token(ours: Fields, fields: dict[str, Any]) -> dict[str, Any]:
    token = fields | {
        "initial_supply": units(ours.initial_supply, ours.decimals),
        "max_supply": units(ours.max_supply, ours.decimals) if ours.max_supply else 0,
        "supply_type": sdk.SupplyType.FINITE if ours.max_supply else sdk.SupplyType.INFINITE,
        "token_type": sdk.TokenType["NON_FUNGIBLE_UNIQUE" if ours.token_type == "nft" else "FUNGIBLE_COMMON"],
        "memo": ours.token_memo,
    }
    return {"token_params": Normalised(**token), "keys": _keys(fields)}


async def _own_fields(
    tool: str, ours: Fields, fields: dict[str, Any], decimals_of: Callable[[str], Awaitable[int]]
) -> dict[str, Any]:
    token = fields.get("token_id")
    match tool:
        case "transfer_hbar":
            return {"hbar_transfers": _balances(ours)}
        case "transfer_hbar_with_allowance":
            return {"hbar_approved_transfers": _balances(ours)}
        case "transfer_fungible_token":
            return {"ft_transfers": {token: _balances(ours)}}
        case "transfer_fungible_token_with_allowance":
            return {"ft_approved_transfer": {token: _balances(ours)}}
        case "airdrop_fungible_token":
            return {"token_transfers": [TokenTransfer(token, account, amount) for account, amount in _rows(ours)]}
        case "transfer_non_fungible_token":
            return {"nft_transfers": _nfts(ours)}
        case "transfer_non_fungible_token_with_allowance":
            return {"nft_approved_transfer": _nfts(ours)}
        case "approve_hbar_allowance" | "delete_hbar_allowance":
            return {"hbar_allowances": [sdk.HbarAllowance(**_parties(ours), amount=units(ours.get("amount", 0), 8))]}
        case "approve_token_allowance" | "delete_token_allowance":
            rows = ours.get("token_approvals", [])
            amounts = [(it.token_id, units(it.amount, await decimals_of(it.token_id))) for it in rows]
            amounts += [(it, 0) for it in ours.get("token_ids", [])]
            allowances = [sdk.TokenAllowance(TokenId.from_string(it), **_parties(ours), amount=n) for it, n in amounts]
            return {"token_allowances": allowances}
        case "approve_nft_allowance" | "delete_non_fungible_token_allowance":
            serials = {"serial_numbers": ours.serial_numbers, "approved_for_all": ours.get("all_serials", False)}
            name = "nft_allowances" if tool.startswith("approve") else "nft_wipe"
            return {name: [sdk.TokenNftAllowance(token, **_parties(ours), **serials)]}
        case "create_account":
            balance = Hbar.from_tinybars(units(ours.initial_balance, 8))
            return {"memo": ours.account_memo, "initial_balance": balance, "key": fields["public_key"]}
        case "update_account":
            return {"account_params": Normalised(**fields)}
        case "create_fungible_token" | "create_non_fungible_token":
            return _new_token(ours, fields)
        case "update_token":
            return {"token_params": Normalised(**fields), "token_keys": _keys(fields)}
        case "mint_fungible_token":
            return {"amount": units(ours.amount, await decimals_of(ours.token_id))}
        case "mint_non_fungible_token":
            return {"metadata": [uri.encode() for uri in ours.uris]}
        case "create_topic" | "update_topic":
            return {"memo": ours.topic_memo, "auto_renew_account": fields["auto_renew_account_id"]}
    return {}


def _schedule(asked: Fields | None) -> Any:
    if not asked or not asked.get("is_scheduled"):
        return None
    payer, expiry = asked.get("payer_account_id"), _revived("expiration_time", asked.get("expiration_time"), False)
    return ScheduleCreateParams(
        payer_account_id=payer and AccountId.from_string(payer),
        admin_key=_key(asked.get("admin_key")),
        expiration_time=expiry and sdk.Timestamp.from_date(expiry),
        wait_for_expiry=asked.get("wait_for_expiry", False),
    )


async def official_form(
    entry: dict[str, Any], normalised: Any, decimals_of: Callable[[str], Awaitable[int]]
) -> Normalised:
    """The core's own fields in snake case, and over them those of the official kit."""
    tool, is_query = entry["method"].removesuffix("_tool"), entry["toolType"] == "query"
    ours = snake_keys(normalised if isinstance(normalised, dict) else {})
    is_core = entry["plugin"].startswith("core-")
    fields = {name: _revived(name, value, is_query or not is_core) for name, value in ours.items()}
    fields = {"transaction_memo": None} | fields | await _own_fields(tool, ours, fields, decimals_of)
    kind = _ContractCall if entry["plugin"] == "core-evm-plugin" else Normalised
    return kind(**fields | {"scheduling_params": _schedule(ours.get("scheduling_params"))})
