"""A refund agent on the standard library alone. It has one bug."""

import json
import os
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS = [{"type": "function", "function": {"name": "refund", "description": "Refund an order.", "parameters": ORDER}}]


def post(url, body, headers):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def refund(order):
    headers = {}  # The fix: headers = {"Idempotency-Key": f"refund-{order}"}
    return post(f"{os.environ['PAYMENTS_URL']}/refunds", {"order": order}, headers)


def answer(prompt):
    messages = [{"role": "user", "content": prompt}]
    while True:
        message = post(
            f"{os.environ['OPENAI_BASE_URL']}/chat/completions",
            {"model": "gpt-5-mini", "messages": messages, "tools": TOOLS},
            {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"},
        )["choices"][0]["message"]
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            result = refund(json.loads(call["function"]["arguments"])["order"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({"output": answer(request["prompt"])}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
