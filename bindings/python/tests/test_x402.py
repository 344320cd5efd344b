"""The httpx transport, against a seller on loopback."""

import base64
import json
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from support import HBAR, paid

from hak_agent_kit.plugins import x402_plugin
from hak_agent_kit.policies import BudgetPolicy
from hak_agent_kit.testing import SandboxKit
from hak_agent_kit.x402 import PurchaseError, X402Transport

OFFER = {
    "scheme": "exact",
    "network": "hedera:devnet",
    "amount": str(2 * HBAR),
    "asset": "0.0.0",
    "payTo": "0.0.1003",
    "maxTimeoutSeconds": 120,
    "extra": {"feePayer": "0.0.402"},
}


class Seller(BaseHTTPRequestHandler):
    def do_POST(self):
        body, payment = self.rfile.read(int(self.headers["content-length"] or 0)), self.headers["payment-signature"]
        status, header = 402, ("payment-required", {"x402Version": 2, "accepts": [OFFER]})
        if self.path == "/free":
            status = 404
        elif payment:
            order = {"x402Version": 2, "paymentPayload": json.loads(base64.b64decode(payment))}
            settled = httpx.post(self.server.facilitator, json=order | {"paymentRequirements": OFFER}, trust_env=False)
            if self.server.is_honest:
                status, header = 200, ("payment-response", settled.json())
        self.send_response(status)
        self.send_header(header[0], base64.b64encode(json.dumps(header[1]).encode()).decode())
        self.end_headers()
        if status != 402:
            self.wfile.write(b"\xff" + body + self.headers.get("authorization", "").encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def shop():
    with ThreadingHTTPServer(("127.0.0.1", 0), Seller) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        server.kit = SandboxKit([x402_plugin], [BudgetPolicy({"HBAR": 5}, "24h")], x402={"hosts": [host], "timeout": 5})
        server.facilitator, server.is_honest = f"{server.kit.sandbox.mirror_url}/x402/settle", True
        server.options = {"transport": X402Transport(server.kit), "base_url": f"http://{host}"}
        yield server
        server.shutdown()


async def test_each_request_is_a_purchase_within_the_budget(shop):
    with httpx.Client(**shop.options) as client:
        response = client.post("/report", content=b"\x00\x80", auth=("a", "b"))
        purchase = response.extensions["purchase"]
        assert (response.content, purchase.amount, purchase.pay_to) == (
            b"\xff\x00\x80Basic YTpi",
            Decimal(2),
            "0.0.1003",
        )
        free = client.get("/free")
        assert (free.status_code, "purchase" in free.extensions) == (404, False)
        with pytest.raises(PurchaseError):
            client.get("/report", extensions={"max_amount": 1})
        with pytest.raises(PurchaseError, match=r"pays only in 0\.0\.5005"):
            client.get("/report", extensions={"max_amount": 2, "asset": "0.0.5005"})
    async with httpx.AsyncClient(**shop.options) as client:
        assert (await client.get("/report")).status_code == 200
        with pytest.raises(PurchaseError) as raised:
            await client.get("/report")
    assert (raised.value.code, paid(shop.kit)) == ("POLICY_BLOCKED", 4)


def test_a_body_that_is_too_long_is_refused_and_not_paid_for(shop):
    with httpx.Client(**shop.options) as client:
        with pytest.raises(PurchaseError, match="the limit is") as raised:
            client.post("/report", content=b"a" * 800_000)
        assert (raised.value.code, paid(shop.kit)) == ("INVALID_PARAMS", 0)
        assert client.post("/report", content=b"a" * 750_000).content == b"\xff" + b"a" * 750_000
    assert paid(shop.kit) == 2


def test_the_key_of_an_error_goes_on_with_the_purchase(shop):
    shop.is_honest = False
    with httpx.Client(**shop.options) as client:
        with pytest.raises(PurchaseError) as raised:
            client.post("/report", files={"file": b"text"})
        assert raised.value.code == "PAID_NOT_DELIVERED"
        shop.is_honest, again = True, {"idempotency_key": raised.value.idempotency_key}
        assert client.post("/report", files={"file": b"text"}, extensions=again).status_code == 200
    assert paid(shop.kit) == 2


def test_a_retry_with_no_key_continues_an_open_purchase(shop):
    shop.is_honest = False
    with httpx.Client(**shop.options) as client:
        with pytest.raises(PurchaseError):
            client.post("/report", files={"file": b"text"})
        shop.is_honest = True
        assert client.post("/report", files={"file": b"text"}).status_code == 200
    assert paid(shop.kit) == 2


def test_the_cap_of_a_transport_is_never_read_in_another_asset(shop):
    with httpx.Client(**shop.options | {"transport": X402Transport(shop.kit, 2, "0.0.5005")}) as client:
        with pytest.raises(ValueError, match="its own max_amount"):
            client.get("/report", extensions={"asset": "HBAR"})
        with pytest.raises(PurchaseError):
            client.get("/report")
    assert paid(shop.kit) == 0
