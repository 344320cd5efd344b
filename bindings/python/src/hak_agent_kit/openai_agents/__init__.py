"""The kit's tools for the OpenAI Agents SDK."""

from .._frameworks.extras import needs_extra

with needs_extra("openai-agents"):
    from .toolkit import HederaOpenAIAgentsToolkit

__all__ = ["HederaOpenAIAgentsToolkit"]
