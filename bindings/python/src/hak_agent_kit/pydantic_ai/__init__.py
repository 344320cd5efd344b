"""The kit's tools for Pydantic AI."""

from .._frameworks.extras import needs_extra

with needs_extra("pydantic-ai"):
    from .toolkit import HederaPydanticAIToolkit

__all__ = ["HederaPydanticAIToolkit"]
