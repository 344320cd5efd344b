"""A LangChain model that follows a script, and graphs to run it in."""

import json
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from scenario import TRANSFER, outcome, random_id

THREAD: Any = {"configurable": {"thread_id": "1"}}
PROMPT: Any = {"messages": [("user", "Pay.")]}


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools: Any, **_: Any) -> Any:
        return self


def calls(*params: dict[str, Any], call_id: str | None = None) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": TRANSFER, "args": one, "id": call_id or random_id()} for one in params])


def agent(tools: Any, *script: AIMessage | str) -> Any:
    model = Scripted(messages=iter([*script, "Done.", "Done."]))
    return create_agent(model, tools, checkpointer=InMemorySaver())


def graph_of(node: Any) -> Any:
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools")
    return graph.compile(checkpointer=InMemorySaver())


def outcomes(state: dict[str, Any]) -> list[str]:
    return [outcome(json.loads(message.text)) for message in state["messages"] if isinstance(message, ToolMessage)]
