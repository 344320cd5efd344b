"""What the native library is told of a client, a context and their tools."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from hiero_sdk_python import Client

from ..errors import HakError
from ..shared.configuration import Options
from .catalogue import BuiltInTool
from .names import PYTHON_METHODS, stem
from .rules import BuiltInRule, declared, has_code, is_policy, name_of, overrides, tools_of
from .run import has_stages
from .surroundings import operator_of
from .values import exact

PUBLIC_NETWORKS = ("mainnet", "testnet", "previewnet")
_HOME_VARIABLES = ("HAK_HOME", "HAK_STORE_URL")
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|\[::1\]):")


def _invalid(message: str) -> HakError:
    return HakError("INVALID_CONFIG", message)


def _milliseconds(seconds: float | timedelta | None) -> int | None:
    if isinstance(seconds, timedelta):
        seconds = seconds.total_seconds()
    if seconds is not None and not (isinstance(seconds, (int, float)) and 0 <= seconds < 1e12):
        raise _invalid(f"{seconds!r} is not a number of seconds")
    return None if seconds is None else round(seconds * 1000)


def _network(client: Client, context: Any, options: Options) -> dict[str, Any]:
    name, allows_plaintext = client.network.network, options.get("allow_plaintext", False)
    nodes = {str(node._address): str(node._account_id) for node in client.network.nodes}
    # The kit finds the nodes of a public network itself, with their pins.
    is_sdks_list = name in PUBLIC_NETWORKS and not allows_plaintext
    is_sdks_list &= all(it.endswith((":443", ":50211", ":50212")) and not _LOOPBACK.match(it) for it in nodes)
    mirror = options.get("mirror_url") or getattr(context.mirrornode_service, "base_url", None)
    if mirror is None:
        mirror = client.network.get_mirror_rest_url()
        if name in PUBLIC_NETWORKS and str(urlsplit(mirror).hostname).endswith(".mirrornode.hedera.com"):
            mirror = None
    return {
        "network": name if name in PUBLIC_NETWORKS else "local",
        "nodes": None if is_sdks_list or options.get("discover_nodes") else nodes,
        "allowPlaintext": allows_plaintext,
        "mirrorRate": options.get("mirror_rate"),
        "mirrorUrl": mirror,
    }


def _tool(tool: Any) -> dict[str, Any]:
    # The toolkit runs a tool's stages itself, so a check in a replaced `execute` would be passed over.
    owner = getattr(tool.execute, "__qualname__", "")
    if (
        has_stages(tool)
        and owner != "BaseToolV2.execute"
        and any(it.__name__ == "BaseToolV2" for it in type(tool).mro())
    ):
        raise _invalid(f"{tool.method} replaces execute, which a toolkit does not call; put that code in a policy")
    return {
        "method": tool.method,
        "name": tool.name,
        "description": tool.description,
        "schema": tool.parameters.model_json_schema(),
        "isQuery": getattr(tool, "tool_type", None) == "query",
    }


def _core_names(names: list[str], own_tools: Sequence[Any]) -> list[str]:
    own = {stem(tool.method): tool.method for tool in own_tools}
    renamed = {stem(core): own.get(stem(core), core) for core in PYTHON_METHODS}
    return ["*"] if "*" in names else [renamed.get(stem(name), name) for name in names]


def _rule(rule: Any, index: int, own_tools: Sequence[Any]) -> list[dict[str, Any]]:
    tools, described = _core_names(tools_of(rule), own_tools), []
    if isinstance(rule, BuiltInRule):
        for kind, settings in rule.settings.items():
            is_narrowed = "tools" in settings or tools != ["*"]
            described.append({kind: settings | ({"tools": tools} if is_narrowed else {})})
    if has_code(rule):
        own = {
            "index": index,
            "name": name_of(rule),
            "description": declared(rule, "description", ""),
            "tools": tools,
            "action": getattr(rule, "action", "block"),
            "completeEffects": getattr(rule, "complete_effects", False),
        }
        described.append({"policy" if is_policy(rule) else "hook": own})
    return described


def _integers_as_text(value: Any) -> Any:
    """JSON's numbers cannot hold all of Solidity's."""
    if isinstance(value, Mapping):
        return {key: _integers_as_text(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_integers_as_text(item) for item in value]
    return str(value) if type(value) is int else value


def _contracts(descriptions: Any) -> Any:
    if not isinstance(descriptions, Sequence) or not all(isinstance(it, Mapping) for it in descriptions):
        raise _invalid("contracts must be a list, with a dict for each contract")
    tables = [{"function" if key == "functions" else key: value for key, value in it.items()} for it in descriptions]
    return _integers_as_text(tables)


def _store(store: Any) -> Any:
    """A forked process may have another working folder."""
    return (
        store | {"sqlite": os.path.abspath(store["sqlite"])} if isinstance(store, dict) and "sqlite" in store else store
    )


def _environment() -> dict[str, str]:
    variables = {name: os.environ[name] for name in _HOME_VARIABLES if name in os.environ}
    home = variables.get("HAK_HOME", "").strip()
    return variables | {"HAK_HOME": os.path.abspath(os.path.expanduser(home))} if home else variables


def settings_of(client: Client, context: Any, tools: Sequence[Any], hooks: Sequence[Any], options: Options) -> Any:
    """The settings, as JSON's values."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise _invalid(f"{min(unknown)} is not an option; the options are {', '.join(Options.__annotations__)}")
    methods = [tool.method for tool in tools]
    if twice := next((method for index, method in enumerate(methods) if method in methods[:index]), None):
        raise _invalid(f"two tools are called {twice}; load one of them, or rename it")
    built_in = [tool.entry for tool in tools if isinstance(tool, BuiltInTool)]
    own = [tool for tool in tools if not isinstance(tool, BuiltInTool)]
    if any(overrides(tool, "execute") for tool in tools if isinstance(tool, BuiltInTool)):
        raise _invalid("a built-in tool's execute is replaced, which a toolkit does not call; put that in a policy")
    operator, guard = operator_of(client), options.get("guard")
    x402: Any = options.get("x402")
    if x402:
        x402 = {name: it for name, it in x402.items() if name != "timeout"} | {
            "timeoutMs": _milliseconds(x402.get("timeout"))
        }
    settings = _network(client, context, options) | {
        "operator": operator and [operator[0], operator[1].to_string_der()],
        "mode": context.mode or "autonomous",
        "account": context.account_id,
        "publicKey": context.account_public_key,
        "agent": options.get("agent"),
        "builtInPlugins": list(dict.fromkeys(entry["plugin"] for entry in built_in)),
        "only": [entry["method"] for entry in built_in] + [tool.method for tool in own],
        "rules": [it for index, rule in enumerate(hooks) for it in _rule(rule, index, own)],
        "contacts": dict(options.get("contacts") or {}),
        "tokens": dict(options.get("tokens") or {}),
        "contracts": _contracts(options.get("contracts") or []),
        "trustedIssuers": options.get("trusted_issuers", []),
        "maxWaitingApprovals": options.get("max_waiting_approvals"),
        "repeatWindowMs": _milliseconds(options.get("repeat_window")),
        "x402": x402 or None,
        "unguarded": options.get("unguarded", False),
        "store": _store(options.get("store")),
        "configFile": options.get("config_file") and os.path.abspath(options["config_file"]),
        "guard": os.path.abspath("." if guard is True else guard) if guard else None,
        "environment": _environment(),
        "timeoutMs": _milliseconds(options.get("timeout", 30)),
    }
    try:
        return exact(settings) | {"tools": [_tool(tool) for tool in own]}
    except HakError:
        raise
    except ValueError as error:
        raise _invalid(str(error)) from None
