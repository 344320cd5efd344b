"""A ledger for each test, and no way off this machine."""

import os
from collections.abc import Iterator

import pytest
from scenario import Ledger

from hak_agent_kit import Sandbox

# Before any framework is imported.
os.environ.update(
    FASTMCP_CHECK_FOR_UPDATES="off",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    NO_PROXY="127.0.0.1,localhost",
)
os.environ.pop("HAK_HTTP_TOKEN", None)


@pytest.fixture
def ledger() -> Iterator[Ledger]:
    with Sandbox() as sandbox:
        yield Ledger(sandbox)
