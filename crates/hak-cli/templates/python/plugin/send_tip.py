"""A transaction tool. It only builds the transaction; the kit applies the policies, signs and sends."""

from dataclasses import dataclass
from typing import Any

from hak_agent_kit import BaseToolV2, Context, ToolResponse, handle_transaction
from hak_agent_kit.shared.models import RawTransactionResponse
from hak_agent_kit.shared.utils.account_resolver import AccountResolver
from hiero_sdk_python import AccountId, Client, Hbar, TransferTransaction
from pydantic import BaseModel, Field

SEND_TIP_TOOL = "send_tip_tool"


class SendTipParameters(BaseModel):
    account_id: str = Field(description="Who gets the tip")
    amount: float = Field(default=1, gt=0, le=10, description="HBAR, at most 10. Default: 1")


@dataclass(frozen=True)
class Tip:
    sender: AccountId
    recipient: AccountId
    tinybars: int


def post_process(receipt: RawTransactionResponse) -> str:
    return f"Tipped. Transaction ID: {receipt.to_dict()['transaction_id']}"


class SendTipTool(BaseToolV2):
    method = SEND_TIP_TOOL
    name = "Send tip"
    description = "Sends a small tip in HBAR."
    parameters = SendTipParameters

    async def normalize_params(self, params: Any, context: Context, client: Client) -> Tip:
        given = SendTipParameters.model_validate(params)
        return Tip(
            sender=AccountId.from_string(AccountResolver.get_default_account(context, client)),
            recipient=AccountId.from_string(given.account_id),
            tinybars=Hbar(given.amount).to_tinybars(),
        )

    async def core_action(self, tip: Tip, context: Context, client: Client) -> TransferTransaction:
        transaction = TransferTransaction().add_hbar_transfer(tip.sender, -tip.tinybars)
        return transaction.add_hbar_transfer(tip.recipient, tip.tinybars)

    async def secondary_action(
        self, transaction: TransferTransaction, client: Client, context: Context
    ) -> ToolResponse:
        return await handle_transaction(transaction, client, context, post_process)
