"""What the tests share."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from hiero_sdk_python import AccountId, TransferTransaction
from pydantic import BaseModel

from hak_agent_kit import AbstractHook, BaseToolV2, Plugin, Tool

ROOT = Path(__file__).parents[3]
HAK = os.environ.get("HAK_BIN", ROOT / "target/debug/hak")
ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join(str(ROOT / "bindings/python" / it) for it in ("src", "tests"))
}
HBAR = 10**8
GENESIS = 100_000_000 * HBAR
PAY = "transfer_hbar_tool"


def pay(amount, to="0.0.1003", **more):
    return {"transfers": [{"account_id": to, "amount": amount}], **more}


def paid(kit, account="0.0.1003"):
    """What the ledger shows that an account has received, in HBAR."""
    return (getattr(kit, "sandbox", kit).balance(account) - GENESIS) / HBAR


def transfer(hbar, to="0.0.1003"):
    transaction = TransferTransaction().add_hbar_transfer(AccountId.from_string("0.0.1002"), -int(hbar * HBAR))
    return transaction.add_hbar_transfer(AccountId.from_string(to), int(hbar * HBAR))


def ok(response):
    assert response.error is None, response
    return response


def refused(response, code, words=""):
    assert (response.error_code, words in (response.error or "")) == (code, True), response
    return response


def rule(base=AbstractHook, **members):
    """A hook or policy for every tool, with these members."""
    members = {key: staticmethod(it) if callable(it) else it for key, it in members.items()}
    return type("Rule", (base,), {"name": "rule", "relevant_tools": ["*"], **members})()


class Tip(BaseModel):
    amount: float = 1


def plugin(base=BaseToolV2, **members):
    """A plugin whose `tip_tool` pays 0.0.1003, unless these members say otherwise."""
    about = {"method": "tip_tool", "name": "Tip", "description": "Tips.", "parameters": Tip}
    if base is BaseToolV2:
        members = {
            "normalize_params": lambda params, *_: Tip.model_validate(params),
            "core_action": lambda tip, *_: transfer(tip.amount),
        } | members
    members = {key: staticmethod(it) if callable(it) and key != "parameters" else it for key, it in members.items()}
    return [Plugin("tips", lambda _: [type("TipTool", (base,), about | members)()])]


def plain(execute):
    return plugin(Tool, execute=execute)


@contextmanager
def served(folder, *arguments, passphrase=""):
    """Runs a `hak` that serves, and gives the line with which it says that it is ready."""
    options = {"cwd": folder, "env": {"HAK_HOME": str(folder)}, "text": True, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([HAK, *arguments, "--json"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as hak:
        try:
            hak.stdin.write(passphrase)
            hak.stdin.close()
            yield json.loads(hak.stdout.readline())
        finally:
            hak.kill()
