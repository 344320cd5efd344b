"""Ctrl-C, the end of the program, and fork."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import urllib.request

import pytest
from support import ENVIRONMENT, paid

from hak_agent_kit import Sandbox

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork and signals")

START = """
import asyncio, multiprocessing, os, sys, threading
from hiero_sdk_python import AccountId, Client, Network, PrivateKey
from hiero_sdk_python.node import _Node
from hak_agent_kit import *
from hak_agent_kit.plugins import core_account_plugin
from hak_agent_kit.policies import BudgetPolicy
from support import PAY, ok, pay, plain, plugin, rule, transfer

node, mirror, key, store = sys.argv[1:]

def toolkit(plugins=(core_account_plugin,), hooks=()):
    client = Client(Network("localhost", [_Node(AccountId(0, 0, 3), node, None)]))
    client.set_operator(AccountId(0, 0, 1002), PrivateKey.from_bytes_ecdsa(bytes.fromhex(key)))
    context = Context(hooks=[BudgetPolicy({"HBAR": 20}, "24h", fees=100), *hooks])
    settings = Configuration(plugins=plugins, context=context, store={"sqlite": store}, mirror_url=mirror)
    return HederaAgentAPI.from_configuration(client, settings)
"""


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def start(sandbox, tmp_path):
    node = next(address for address, account in sandbox.nodes.items() if account == "0.0.3")
    arguments = [node, sandbox.mirror_url, sandbox.key("0.0.1002").to_string_raw(), tmp_path / "hak.db"]

    def start(code):
        command = [sys.executable, "-c", START + textwrap.dedent(code), *arguments]
        return subprocess.Popen(command, env=ENVIRONMENT, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    return start


def finish(program):
    output, errors = program.communicate(timeout=90)
    assert program.returncode == 0, errors
    return output.split()


@pytest.mark.parametrize("call", ["asyncio.run(kit.run('tip_tool'))", "kit.run_sync('tip_tool')"])
def test_ctrl_c_in_mid_payment_loses_nothing(sandbox, start, call):
    slow = urllib.request.Request(
        f"{sandbox.mirror_url}/sandbox/v1/consensus-delay",
        json.dumps({"millis": 1500}).encode(),
        {"content-type": "application/json"},
        method="PUT",
    )
    urllib.request.urlopen(slow).close()
    program = start(f"""
        async def send(transaction, client, context):
            asyncio.get_running_loop().call_later(0.4, lambda: print("sending", flush=True))
            return await handle_transaction(transaction, client, context)
        kit = toolkit(plugin(secondary_action=send), [rule(on_finish=lambda *_: print("finished", flush=True))])
        {call}
    """)
    assert program.stdout.readline() == "sending\n"
    program.send_signal(signal.SIGINT)
    output, errors = program.communicate(timeout=20)
    assert ("KeyboardInterrupt" in errors, output, paid(sandbox)) == (True, "finished\n", 1), errors
    again = start("""
        kit = toolkit(plugin())
        result = kit.run_sync("tip_tool")
        print(result.error_code or result.status, asyncio.run(kit.budgets())[0]["spent"])
    """)
    assert finish(again) in (["SUCCESS", "1"], ["ALREADY_PAID", "1"])
    assert paid(sandbox) == 1


def test_forked_workers_share_the_budget_and_the_keys(sandbox, start):
    program = start("""
        kit = toolkit(hooks=[rule()])
        ok(kit.run_sync(PAY, pay(1), idempotency_key="0"))
        def work(number):
            return asyncio.run(kit.run(PAY, pay(1), idempotency_key=str(number % 30))).status
        busy = threading.Thread(target=lambda: [work(number) for number in range(30)])
        busy.start()
        with multiprocessing.get_context("fork").Pool(3, maxtasksperchild=10) as pool:
            pool.map(work, range(60), 1)
        busy.join()
        print(asyncio.run(kit.budgets())[0]["spent"])
    """)
    assert (finish(program), paid(sandbox)) == (["20"], 20)


def test_what_a_child_pays_after_its_parent_has_gone_is_kept(sandbox, start):
    program = start("""
        kit = toolkit()
        ok(kit.run_sync(PAY, pay(1)))
        (opened, tell), (gone, alive) = os.pipe(), os.pipe()
        if os.fork():
            os.read(opened, 1)
            del kit
            sys.exit()
        os.close(alive)
        ok(kit.run_sync(PAY, pay(2)))
        os.write(tell, b".")
        os.read(gone, 1)
        print(kit.run_sync(PAY, pay(4)).status)
    """)
    assert finish(program) == ["SUCCESS"]
    again = start("kit = toolkit()\nprint(*(kit.run_sync(PAY, pay(amount)).error_code for amount in (1, 2, 4)))")
    assert (finish(again), paid(sandbox)) == (["ALREADY_PAID"] * 3, 7)


def test_a_child_reaches_its_parents_sandbox_but_not_a_store_in_memory(start):
    program = start("""
        from support import paid
        sandbox = Sandbox()
        kits = [
            HederaAgentAPI.from_configuration(sandbox.client(), Configuration(store=it))
            for it in ({"sqlite": store}, "memory")
        ]
        ok(kits[0].run_sync(PAY, pay(1)))
        if child := os.fork():
            print(os.waitpid(child, 0)[1], kits[1].run_sync(PAY, pay(4)).status, paid(sandbox))
        else:
            print(kits[0].run_sync(PAY, pay(1)).error_code, kits[0].run_sync(PAY, pay(2)).status)
            try:
                kits[1].run_sync(PAY, pay(8))
            except HakError as error:
                print(error.code)
    """)
    assert finish(program) == ["ALREADY_PAID", "SUCCESS", "INVALID_CONFIG", "0", "SUCCESS", "7.0"]


def test_a_child_in_another_folder_keeps_the_store_and_refuses_a_changed_file(sandbox, start):
    program = start("""
        os.chdir(os.path.dirname(store))
        store = "relative.db"
        kit = toolkit()
        ok(kit.run_sync(PAY, pay(10), idempotency_key="x"))
        open("hak.toml", "w").write('policy = [{ type = "max_amount", limits = { HBAR = "1" } }]')
        ruled = Configuration(config_file="hak.toml", store={"sqlite": store}, mirror_url=mirror)
        ruled = HederaAgentAPI.from_configuration(kit.client, ruled)
        open("hak.toml", "w").close()
        if not os.fork():
            os.mkdir("other")
            os.chdir("other")
            print(kit.run_sync(PAY, pay(10), idempotency_key="x").extra["replayed"], flush=True)
            ruled.run_sync(PAY, pay(5))
        print(os.wait()[1] > 0)
    """)
    assert (finish(program), paid(sandbox)) == (["True", "True"], 10)
