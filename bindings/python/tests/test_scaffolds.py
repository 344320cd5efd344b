"""The Python projects of `hak new` pass their tests, ruff and mypy as they stand, and serve MCP."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ENVIRONMENT, HAK

LONGEST = "aB" + "CdE" * 12 + "Fg"
# `check_plugin` and `AbstractPolicy` are also names of the kit's, which the projects use.
PROJECTS = [("plugin", "check"), ("policy", "abstract"), ("plugin", LONGEST), ("policy", LONGEST)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("scaffolds")


@pytest.fixture(scope="module", params=PROJECTS, ids="-".join)
def project(request, home):
    command = [Path(HAK).absolute(), "new", *request.param, "--lang", "python", "--json"]
    made = json.loads(subprocess.check_output(command, cwd=home, env={"HAK_HOME": str(home)}))
    return home / made["folder"]


def passes(project, *arguments):
    command = [sys.executable, "-m", *arguments]
    ran = subprocess.run(command, cwd=project, env=ENVIRONMENT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_its_tests_pass(project):
    passes(project, "pytest")


def test_it_is_tidy_and_typed(project, home):
    passes(project, "ruff", "check")
    passes(project, "ruff", "format", "--diff")
    passes(project, "mypy", "--strict", "--cache-dir", home / "mypy")


async def test_it_serves_mcp(project):
    mcp = pytest.importorskip("mcp")
    paths = os.pathsep.join([str(project / "src"), ENVIRONMENT["PYTHONPATH"]])
    arguments = ["-m", project.name.replace("-", "_")]
    server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env={"PYTHONPATH": paths})
    if project.name.endswith("-plugin"):
        tool, params, words = "send_tip_tool", {"account_id": "0.0.1003"}, "Tipped."
    else:
        params = {"transfers": [{"account_id": "0.0.1003", "amount": 101}]}
        tool, words = "transfer_hbar_tool", "Give away at most 100 HBAR"
    async with mcp.stdio_client(server, sys.__stderr__) as streams, mcp.ClientSession(*streams) as session:
        await session.initialize()
        result = await session.call_tool(tool, params)
    assert words in result.content[0].text
