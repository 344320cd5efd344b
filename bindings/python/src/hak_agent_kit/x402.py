"""An `httpx` transport that pays sellers who ask by x402, through a toolkit and so within its policies."""

from __future__ import annotations

import base64
import hashlib
import re
import uuid
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from .errors import HakError
from .shared.api import HederaAgentAPI
from .shared.models import ToolResponse

try:
    import httpx
except ImportError as error:
    raise ImportError("hak_agent_kit.x402 needs httpx; install hak-agent-kit[x402]") from error

_TOOL = "x402_fetch_tool"
_NO_KEY = re.compile(r"\s*(|null|none|nil|undefined|n/a)\s*", re.IGNORECASE)
"""The toolkit takes these for no key."""


@dataclass(frozen=True)
class Purchase:
    """The payment for a response, in its `extensions["purchase"]`."""

    amount: Decimal
    """The price, in display units."""
    asset: str
    """`HBAR` or a token's id."""
    pay_to: str
    transaction_id: str
    settled: bool
    """Whether the ledger has shown the transfer. Until it does or cannot, the price is held from the budgets."""


class PurchaseError(HakError):
    """Why there is no response.

    After `UNKNOWN`, `PAID_NOT_DELIVERED` or `PENDING_APPROVAL`, repeating the request continues the same purchase.
    It is not an `httpx.TransportError`, because a retry after some other codes would buy again.
    """

    def __init__(self, code: str, result: ToolResponse, idempotency_key: str) -> None:
        super().__init__(code, result.human_message)
        self.args = (code, result, idempotency_key)
        self.result = result
        self.idempotency_key = idempotency_key


class X402Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """For `httpx.Client` and `httpx.AsyncClient`. The toolkit needs `x402_plugin` and the option `x402`.

    Each request is a new purchase, unless its `extensions` have an `idempotency_key` or it repeats a purchase that is
    still open. `max_amount` refuses a higher price, and is in HBAR unless `asset` names a token. A request can have
    both in its `extensions` too.
    """

    def __init__(
        self, api: HederaAgentAPI, max_amount: str | Decimal | float | None = None, asset: str | None = None
    ) -> None:
        self._api, self._max_amount, self._asset = api, max_amount, asset

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        """Makes the request, and pays if need be."""
        params, key = self._order(request, request.read())
        return _response(self._api.run_sync(_TOOL, params, idempotency_key=key), key)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """Makes the request, and pays if need be."""
        params, key = self._order(request, await request.aread())
        return _response(await self._api.run(_TOOL, params, idempotency_key=key), key)

    def _order(self, request: httpx.Request, body: bytes) -> tuple[dict[str, Any], str]:
        key = str(request.extensions.get("idempotency_key"))
        if is_generated := bool(_NO_KEY.fullmatch(key)):
            key = f"fetch-{uuid.uuid4()}"
        if self._max_amount is not None and "asset" in request.extensions and "max_amount" not in request.extensions:
            raise ValueError("a request that names its own asset needs its own max_amount, in that asset")
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        if form := re.fullmatch(r"multipart/form-data; boundary=([0-9a-f]{32})", headers.get("content-type", "")):
            # A form gets a new boundary each time, which would make its repeat another request.
            steady = hashlib.sha256(body.replace(form[1].encode(), b"")).hexdigest()[:32]
            headers["content-type"] = f"multipart/form-data; boundary={steady}"
            body = body.replace(form[1].encode(), steady.encode())
        params = {
            "url": str(request.url.copy_with(userinfo=b"")),
            "method": request.method,
            "headers": headers,
            "bodyBase64": base64.b64encode(body).decode(),
            "maxAmount": request.extensions.get("max_amount", self._max_amount),
            "asset": request.extensions.get("asset", self._asset),
            "wholeResponse": True,
            "keyIsGenerated": is_generated,
        }
        return params, key


def _response(result: ToolResponse, key: str) -> httpx.Response:
    extra = result.to_dict()
    answer = extra.get("response")
    is_answer = result.status == "SUCCESS" or result.error_code == "HTTP_ERROR"
    if not is_answer or not answer or answer.get("truncated"):
        withheld = "RESPONSE_CUT" if answer else "POLICY_BLOCKED"
        code = {"SUCCESS": withheld, "PENDING_APPROVAL": "PENDING_APPROVAL"}.get(result.status)
        raise PurchaseError(code or result.error_code or result.status, result, key)
    body = answer["body"].encode() if "body" in answer else base64.b64decode(answer["body_base64"])
    extensions = {}
    if price := extra.get("price"):
        paid_by = extra.get("transaction_id") or extra["raw"]["transaction_id"]
        amount = Decimal(price["amount"])
        extensions["purchase"] = Purchase(amount, price["asset"], extra["pay_to"], paid_by, extra["settled"])
    headers = [(name.encode(), value.encode()) for name, value in answer["headers"].items()]
    return httpx.Response(answer["status"], headers=headers, stream=httpx.ByteStream(body), extensions=extensions)
