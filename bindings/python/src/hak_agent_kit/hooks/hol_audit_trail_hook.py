"""An audit trail in the HOL standards' form."""

from collections.abc import Sequence

from .._bridge.rules import BuiltInRule


class HolAuditTrailHook(BuiltInRule):
    """Writes an HCS-1 file for each call, and lists it in the HCS-2 registry `session_id`. The operator pays."""

    def __init__(self, relevant_tools: Sequence[str], session_id: str) -> None:
        vars(self).update(name="HOL audit trail", relevant_tools=relevant_tools)
        self.session_id = session_id
        self.settings = {"hol": {"topic": session_id, "tools": relevant_tools}}
