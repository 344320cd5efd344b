"""The kit's tools for Google's Agent Development Kit."""

from .._frameworks.extras import needs_extra

with needs_extra("adk"):
    from .tool import HederaAdkTool
    from .toolkit import HederaADKToolkit

__all__ = ["HederaADKToolkit", "HederaAdkTool"]
