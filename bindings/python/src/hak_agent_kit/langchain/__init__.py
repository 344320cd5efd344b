"""The kit's tools for LangChain and LangGraph."""

from .._frameworks.extras import needs_extra

with needs_extra("langchain"):
    from .response_parser_service import ResponseParserService
    from .tool import HederaAgentKitTool
    from .toolkit import HederaLangchainToolkit

__all__ = ["HederaAgentKitTool", "HederaLangchainToolkit", "ResponseParserService"]
