"""The owner's names for accounts and tokens."""

from pydantic import BaseModel, Field
from support import PAY, ok, paid, pay, plugin, refused, transfer

from hak_agent_kit.policies import AllowRecipientsPolicy, BlockRecipientsPolicy, NewPayeesPolicy
from hak_agent_kit.testing import SandboxKit

CONTACTS = {"Ana María": "0.0.1003", "ben": "0.0.1004"}


def test_a_name_works_in_a_call_and_in_a_policy():
    policies = [AllowRecipientsPolicy(accounts=["my contacts"]), BlockRecipientsPolicy(accounts=["BEN"])]
    kit = SandboxKit(hooks=policies, contacts=CONTACTS)
    assert "Ana María (0.0.1003)" in ok(kit.run_sync(PAY, pay(2, "ana maría"))).human_message
    for to in ("ben", "0.0.1005"):
        refused(kit.run_sync(PAY, pay(2, to)), "POLICY_BLOCKED")
    assert paid(kit) == 2


def test_a_first_payment_to_anyone_but_a_contact_waits_for_the_owner():
    kit = SandboxKit(hooks=[NewPayeesPolicy()], contacts=CONTACTS)
    assert kit.run_sync(PAY, pay(2, "0.0.1005")).extra["status"] == "PENDING_APPROVAL"
    ok(kit.run_sync(PAY, pay(2)))
    assert paid(kit) == 2


def test_a_tool_that_marks_an_address_gets_the_id():
    class Tip(BaseModel):
        to: str = Field(json_schema_extra={"format": "hak-address"})

    tips = plugin(
        parameters=Tip,
        normalize_params=lambda params, *_: Tip.model_validate(params),
        core_action=lambda tip, *_: transfer(1, tip.to),
    )
    kit = SandboxKit(tips, contacts=CONTACTS)
    ok(kit.run_sync("tip_tool", {"to": "Ben"}))
    assert paid(kit, "0.0.1004") == 1
