"""A query tool. It returns an answer, and builds no transaction to sign."""

import asyncio
from decimal import Decimal
from typing import Any

from hak_agent_kit import BaseToolV2, Context, ToolResponse
from hak_agent_kit.shared.utils.account_resolver import AccountResolver
from hiero_sdk_python import AccountId, AccountInfoQuery, Client
from pydantic import BaseModel, Field

GET_BALANCE_TOOL = "get_balance_tool"


class GetBalanceParameters(BaseModel):
    account_id: str | None = Field(default=None, description="Default: the user's account")


class GetBalanceTool(BaseToolV2):
    method = GET_BALANCE_TOOL
    name = "Get balance"
    description = "Reads an account's HBAR from a consensus node, for a small fee."
    parameters = GetBalanceParameters
    tool_type = "query"

    async def normalize_params(self, params: Any, context: Context, client: Client) -> AccountId:
        given = GetBalanceParameters.model_validate(params)
        return AccountId.from_string(AccountResolver.resolve_account(given.account_id, context, client))

    async def core_action(self, account_id: AccountId, context: Context, client: Client) -> ToolResponse:
        # The SDK's call blocks, so it runs in a thread.
        info = await asyncio.to_thread(AccountInfoQuery(account_id).execute, client)
        hbar = f"{Decimal(info.balance.to_tinybars()) / 10**8:f}"
        return ToolResponse(human_message=f"{account_id} has {hbar} HBAR.", extra={"hbar": hbar})
