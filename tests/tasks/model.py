"""Stands in for a model provider: `model.py REPLIES SHELL_PID` serves OpenAI's chat completions on a free port.

REPLIES is a JSON list. Each item is a text, or a tool call with `name` and `arguments`.
It prints the exports that point a client at it, and serves in the background until that shell ends.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

REPLIES: list[str | dict[str, Any]] = json.loads(sys.argv[1])


def completion(reply: str | dict[str, Any], is_streamed: bool) -> dict[str, Any]:
    name = f"reply_{len(REPLIES)}"
    message: dict[str, Any] = {"role": "assistant", "content": reply}
    if not isinstance(reply, str):
        function = {"name": reply["name"], "arguments": json.dumps(reply["arguments"])}
        message |= {"content": None, "tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}
    reason = "stop" if isinstance(reply, str) else "tool_calls"
    return {
        "id": name,
        "object": "chat.completion.chunk" if is_streamed else "chat.completion",
        "created": 1,
        "model": "script",
        "choices": [{"index": 0, "delta" if is_streamed else "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self.path.endswith("/chat/completions") or not REPLIES:
            return self.send_error(400, f"The script has no reply for {self.path}")
        reply = REPLIES.pop(0)
        offered = [tool["function"]["name"] for tool in request.get("tools", [])]
        if not isinstance(reply, str) and reply["name"] not in offered:
            return self.send_error(400, f"The model was not offered {reply['name']}")
        is_streamed = bool(request.get("stream"))
        body = json.dumps(completion(reply, is_streamed))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_streamed else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if is_streamed else body).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


server = HTTPServer(("127.0.0.1", 0), Model)
server.timeout = 1
print(f"export OPENAI_BASE_URL=http://127.0.0.1:{server.server_port}/v1 OPENAI_API_KEY=scripted", flush=True)
if os.fork() == 0:
    os.setsid()
    os.close(sys.stdout.fileno())
    while os.path.exists(f"/proc/{sys.argv[2]}"):
        server.handle_request()
