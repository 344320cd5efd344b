"""The Python kit of the package named, in process. It reads a job from each line, and prints a report for each.

With `start` after the name, it prints how long the kit took to import and build its core tools, and ends.
"""

import asyncio
import itertools
import json
import os
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

from hiero_sdk_python import AccountId, Client, Network, PrivateKey
from hiero_sdk_python.node import _Node

PACKAGE, SETUP = sys.argv[1], json.loads(os.environ["BENCH_SETUP"])
IS_OURS = PACKAGE == "hak_agent_kit"
WRITES = ("account", "token", "consensus", "evm")
CORE = [*WRITES, *(f"{name}_query" for name in (*WRITES, "misc", "transaction"))]
MEMOS = itertools.count()
REPORTS, sys.stdout = sys.stdout, sys.stderr


def sandbox_client() -> Client:
    """Without these the SDK would ask a public mirror node for testnet's nodes."""
    nodes = [_Node(AccountId.from_string(account), address, None) for address, account in SETUP["nodes"].items()]
    network = Network("localhost", nodes, next(iter(SETUP["nodes"])))
    network.MIRROR_NODE_URLS = {"localhost": SETUP["mirrorUrl"]}
    client, account = Client(network), SETUP["account"]
    read = PrivateKey.from_bytes_ecdsa if account["keyType"] == "ECDSA" else PrivateKey.from_bytes_ed25519
    client.set_operator(AccountId.from_string(account["accountId"]), read(bytes.fromhex(account["privateKey"])[-32:]))
    return client


def toolkit(client: Client, **options: Any) -> Any:
    """The ten core plugins, by the names that both kits have."""
    kit, plugins = import_module(PACKAGE), import_module(f"{PACKAGE}.plugins")
    context = kit.Context(account_id=SETUP["account"]["accountId"])
    if not IS_OURS:
        # Its own mirror service can be built only for a public network.
        module = import_module(f"{PACKAGE}.shared.hedera_utils.mirrornode.hedera_mirrornode_service_default_impl")
        context.mirrornode_service = object.__new__(module.HederaMirrornodeServiceDefaultImpl)
        context.mirrornode_service.base_url = f"{SETUP['mirrorUrl']}/api/v1"
    tools = kit.ToolDiscovery([getattr(plugins, f"core_{name}_plugin") for name in CORE]).get_all_tools(context)
    return kit.HederaAgentAPI(client, context, tools, **options)


async def lane(run: Callable[[str, Any], Awaitable[Any]], job: dict[str, Any], end: float) -> int:
    """How many transfers were confirmed. Now and then the SDK gives two the same id, and the second pays nothing."""
    calls = 0
    while time.perf_counter() < end:
        result = await run(job["tool"], {**job["params"], "transaction_memo": str(next(MEMOS))})
        if not result.error:
            calls += 1
        elif IS_OURS or "DUPLICATE_TRANSACTION" not in result.error:
            raise RuntimeError(result.error)
    return calls


async def work(kit: Any, job: dict[str, Any]) -> dict[str, float]:
    """The official kit blocks its event loop while it pays, so with `threads` each lane has one of its own."""
    start = time.perf_counter()
    lanes = [lane(kit.run, job, start + job["milliseconds"] / 1000) for _ in range(job["inFlight"])]
    if job.get("threads"):
        with ThreadPoolExecutor(len(lanes)) as pool:
            counts = list(pool.map(asyncio.run, lanes))
    else:
        counts = await asyncio.gather(*lanes)
    return {"calls": sum(counts), "micros": (time.perf_counter() - start) * 1e6}


def main() -> None:
    client = sandbox_client()
    if sys.argv[2:] == ["start"]:
        start = time.perf_counter()
        tools = len(toolkit(client).tools)
        print(json.dumps({"micros": (time.perf_counter() - start) * 1e6, "tools": tools}), file=REPORTS, flush=True)
        return
    kit = toolkit(client, config_file="hak.toml", store={"sqlite": "journal.db"}) if IS_OURS else toolkit(client)
    if IS_OURS and not asyncio.run(kit.budgets()):
        raise RuntimeError("the policies of hak.toml are not in force")
    for line in sys.stdin:
        print(json.dumps(asyncio.run(work(kit, json.loads(line)))), file=REPORTS, flush=True)


main()
