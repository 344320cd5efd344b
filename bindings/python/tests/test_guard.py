"""A program with no key, whose guard is the built `hak`."""

import subprocess

import pytest
from hiero_sdk_python import Client
from support import HAK, PAY, ok, paid, pay, plain, refused, rule, served, transfer

from hak_agent_kit import Configuration, Context, HakError, HederaAgentAPI, Sandbox, handle_transaction
from hak_agent_kit.plugins import core_account_plugin

PASSPHRASE = "correct horse battery staple\n"


async def test_tools_and_hooks_run_in_the_program_and_the_guard_signs_and_asks(tmp_path):
    def owner(*arguments):
        options = {"cwd": tmp_path, "env": {"HAK_HOME": str(tmp_path)}, "input": PASSPHRASE, "text": True}
        subprocess.run([HAK, *arguments, "--passphrase-stdin"], check=True, capture_output=True, **options)

    async def twice(client, context, _):
        assert str(client.operator_account_id) == "0.0.1002"
        await handle_transaction(transfer(2), client, context)
        return await handle_transaction(transfer(55), client, context, lambda _: "Both are paid.")

    sandbox, seen = Sandbox(), []
    (tmp_path / "hak.toml").write_text(f"""
        policy = [{{ type = "max_amount", limits = {{ HBAR = "50" }}, action = "ask" }}]
        [network]
        name = "local"
        nodes = {{ "{next(iter(sandbox.nodes))}" = "0.0.3" }}
        mirror_url = "{sandbox.mirror_url}"
    """)
    (tmp_path / ".env").write_text(f"HEDERA_ACCOUNT_ID=0.0.1002\nHEDERA_PRIVATE_KEY={sandbox.accounts[0].private_key}")
    owner("key", "seal")
    with sandbox, served(tmp_path, "serve", "--listen", "0", "--passphrase-stdin", passphrase=PASSPHRASE):
        hook = rule(post_core_action_hook=lambda _, it, __: seen.append(it.effects["outflows"]["HBAR"]["amount"]))
        configuration = Configuration(None, [core_account_plugin, *plain(twice)], Context(hooks=[hook]), guard=tmp_path)
        api = HederaAgentAPI.from_configuration(Client(sandbox.client().network), configuration)
        ok(await api.run(PAY, pay(1)))
        refused(await api.run(PAY, pay(1)), "ALREADY_PAID")
        stopped = await api.run("tip_tool")
        assert (stopped.status, seen, paid(sandbox)) == ("PARTIAL", ["1", "2", "57"], 3)

        approval = stopped.extra["approval_id"]
        assert api.question(approval).result() is None
        with pytest.raises(HakError, match="needs a passphrase"):
            await api.approve(approval, "the CFO")
        owner("approvals", "approve", approval)
        assert "Both are paid" in ok(await api.run("tip_tool")).human_message
        assert paid(sandbox) == 58
