"""Reads the calls and results of the kit's tools out of an agent's messages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage
    from langchain_core.tools import BaseTool

ParsingFunction = Callable[[str], Any]


@dataclass
class AgentResponse:
    """What an agent returns. A dict with the key `messages` serves as well."""

    messages: list[BaseMessage]


@dataclass
class ParsedToolData:
    """One tool's result. `parsedData` has the keys `raw` and `humanMessage`, unless the tool has its own parser."""

    toolName: str
    toolCallId: str
    parsedData: Any


@dataclass
class ToolRequest:
    """One call that the model asked for."""

    name: str
    args: dict[str, Any]
    tool_call_id: str


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(block if isinstance(block, str) else _field(block, "text") or "" for block in content)
    return str(content)


class ResponseParserService:
    """Gives each call and each result once, however often it is shown the conversation."""

    def __init__(self, tools: Iterable[BaseTool]) -> None:
        self.tools = list(tools)
        self.processedMessageIds: set[str] = set()
        parsers = {tool.name: getattr(tool, "responseParsingFunction", None) for tool in self.tools}
        self.parsingMap: dict[str, ParsingFunction] = {name: parser for name, parser in parsers.items() if parser}

    def get_new_tool_requests(self, response: AgentResponse | Mapping[str, Any]) -> list[ToolRequest]:
        """The calls, of any tool, in messages that this service has not seen."""
        return [
            ToolRequest(call["name"], call.get("args") or {}, call.get("id") or "")
            for message in _field(response, "messages") or []
            if self._is_new_request(message)
            for call in _field(message, "tool_calls")
        ]

    def parse_new_tool_messages(self, response: AgentResponse | Mapping[str, Any]) -> list[ParsedToolData]:
        """The results of the kit's tools that this service has not given. The calls before them count as seen."""
        results = []
        for message in _field(response, "messages") or []:
            if self._is_new_request(message) or _field(message, "type") != "tool":
                continue
            name, call_id = _field(message, "name"), _field(message, "tool_call_id")
            artifact = _field(message, "artifact")
            text = artifact if isinstance(artifact, str) else _text(_field(message, "content"))
            # Outside a graph a message has no id, and a provider may use a call's id again.
            if name in self.parsingMap and self._is_new(_field(message, "id") or f"{call_id}:{text}"):
                results.append(ParsedToolData(name, call_id, self.parsingMap[name](text)))
        return results

    def _is_new_request(self, message: object) -> bool:
        calls = _field(message, "tool_calls") if _field(message, "type") == "ai" else None
        return bool(calls) and self._is_new(_field(message, "id") or repr(calls))

    def _is_new(self, key: str) -> bool:
        is_new = key not in self.processedMessageIds
        self.processedMessageIds.add(key)
        return is_new
