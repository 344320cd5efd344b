"""Whose account a tool acts for."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hiero_sdk_python import Client

    from ..configuration import Context


class AccountResolver:
    """Finds the account that a parameter leaves out."""

    @staticmethod
    def get_default_account(context: Context, client: Client) -> str:
        """The user's account, or else the operator's."""
        account = context.account_id or client.operator_account_id
        if not account:
            raise ValueError("there is no default account; set context.account_id, or give the client an operator")
        return str(account)

    @staticmethod
    def resolve_account(provided_account: str | None, context: Context, client: Client) -> str:
        """`provided_account`, or the default one."""
        return provided_account or AccountResolver.get_default_account(context, client)

    @staticmethod
    def get_default_account_description(context: Context) -> str:
        """The default account, in words."""
        return f"the user's account, {context.account_id}" if context.account_id else "the operator's account"
