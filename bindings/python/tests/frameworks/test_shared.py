"""What holds for every toolkit."""

import importlib
import subprocess
import sys

import pytest
from scenario import TRANSFER, Ledger, configuration
from support import ENVIRONMENT

from hak_agent_kit import HakError
from hak_agent_kit._frameworks.call_id import call_id_of, looks_random


@pytest.mark.parametrize(
    ("given", "is_random"),
    [
        ("call_Ab3dE6gH9jK2mN5pQ8sT1vWx", True),
        ("toolu_01A09q90qw90lq917835lq9", True),
        ("adk-3f1c9a52-7d4e-4b0a-9c66-1e8f2b7a5d03", True),
        ("call_0", False),
        (f"functions.{TRANSFER}:0", False),
        (f"{TRANSFER}_12", False),
        ("pay_the_quarterly_invoices_17", False),
        ("call_000000000000000000000001", False),
        ("__fake_id__", False),
        (None, False),
    ],
)
def test_only_a_random_id_names_a_call(given: str | None, is_random: bool) -> None:
    assert looks_random(given, TRANSFER) is is_random


def test_parts_do_not_run_together() -> None:
    assert call_id_of("ab", "c") != call_id_of("a", "bc")
    assert call_id_of(object()) is None


def test_a_missing_framework_names_its_extra() -> None:
    program = """
import importlib, sys
for name in ("langchain_core", "google.adk", "mcp", "agents", "pydantic_ai"):
    sys.modules[name] = None
for name in ("langchain.toolkit", "adk.toolkit", "mcp", "openai_agents", "pydantic_ai"):
    try:
        importlib.import_module(f"hak_agent_kit.{name}")
    except ImportError as error:
        print(str(error).rpartition("pip install ")[2])
"""
    printed = subprocess.run([sys.executable, "-c", program], env=ENVIRONMENT, capture_output=True, text=True).stdout
    extras = ["langchain", "adk", "mcp", "openai-agents", "pydantic-ai"]
    assert printed.split() == [f"'hak-agent-kit[{extra}]'" for extra in extras]


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("adk", "HederaADKToolkit"),
        ("mcp", "HederaMCPToolkit"),
        ("openai_agents", "HederaOpenAIAgentsToolkit"),
        ("pydantic_ai", "HederaPydanticAIToolkit"),
    ],
)
def test_a_toolkit_that_cannot_ask_refuses_the_option(ledger: Ledger, module: str, name: str) -> None:
    toolkit = getattr(importlib.import_module(f"hak_agent_kit.{module}"), name)
    with pytest.raises(HakError, match=f"{name} does not support approvals"):
        toolkit(ledger.client, configuration(approvals="framework"))
