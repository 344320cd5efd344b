"""The toolkit for ADK."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._frameworks.toolkit import Toolkit
from .tool import HederaAdkTool

if TYPE_CHECKING:
    from google.adk.tools.base_tool import BaseTool
    from hiero_sdk_python import Client

    from .. import Configuration


class HederaADKToolkit(Toolkit):
    """A configuration's tools, for an ADK `Agent`."""

    def __init__(self, client: Client, configuration: Configuration) -> None:
        super().__init__(client, configuration)
        self._tools: list[BaseTool] = [HederaAdkTool(self._api, tool) for tool in self._api.list_tools()]

    def get_tools(self) -> list[BaseTool]:
        """The tools, for `Agent(tools=...)`."""
        return self._tools
