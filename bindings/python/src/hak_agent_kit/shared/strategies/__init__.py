"""Handing a transaction to the Gate."""

from ..models import RawTransactionResponse
from .tx_mode_strategy import handle_transaction

__all__ = ["RawTransactionResponse", "handle_transaction"]
