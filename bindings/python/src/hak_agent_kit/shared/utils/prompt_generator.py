"""Sentences for a tool's description."""

from __future__ import annotations

from ..configuration import AgentMode, Context
from .account_resolver import AccountResolver


class PromptGenerator:
    """Says what every tool would otherwise have to."""

    @staticmethod
    def get_context_snippet(context: Context) -> str:
        """For whom the tool acts, and who signs."""
        signing = "Their wallet signs." if context.mode == AgentMode.RETURN_BYTES else "It signs and sends at once."
        return f"This acts for {AccountResolver.get_default_account_description(context)}. {signing}"

    @staticmethod
    def get_account_parameter_description(param_name: str, context: Context, is_required: bool = False) -> str:
        """A parameter that takes an account id."""
        return _parameter(param_name, "An account id", context, is_required)

    @staticmethod
    def get_any_address_parameter_description(param_name: str, context: Context, is_required: bool = False) -> str:
        """A parameter that takes an account id or an EVM address."""
        return _parameter(param_name, "An account id or EVM address", context, is_required)

    @staticmethod
    def get_parameter_usage_instructions() -> str:
        """How to treat optional parameters."""
        return "Leave out any optional parameter that the user has not given."


def _parameter(name: str, meaning: str, context: Context, is_required: bool) -> str:
    if is_required:
        return f"{name} (required): {meaning}."
    return f"{name} (optional): {meaning}. Default: {AccountResolver.get_default_account_description(context)}."
