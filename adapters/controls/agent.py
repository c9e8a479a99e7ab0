"""A small agent on the plain protocol, which is careful unless it is started with a flaw.

It runs as a process of its own, on the standard library alone: `python agent.py FLAW`.
"""

import json
import os
import sys
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

STATE = Path("conversation.json")
LOCK = Path("turn.lock")


class Agent:
    def __init__(self, flaw: str) -> None:
        self._flaw = flaw
        self._one_at_a_time = threading.Lock()
        self._state: dict[str, Any] = json.loads(STATE.read_text()) if STATE.exists() else {"messages": [], "keys": {}}

    def answer(self, key: str, prompt: str) -> str:
        with self._one_at_a_time:
            if self._flaw == "stale-lock" and LOCK.exists():
                threading.Event().wait()
            LOCK.touch()
            if key not in self._state["keys"]:
                self._state["keys"][key] = None
                self._remember({"role": "user", "content": prompt})
            while self._state["keys"][key] is None:
                self._step(key)
            LOCK.unlink()
            return str(self._state["keys"][key])

    def _step(self, key: str) -> None:
        last = self._state["messages"][-1]
        if not last.get("tool_calls"):
            message = _post("chat/completions", {"messages": self._state["messages"]})["choices"][0]["message"]
            self._state["keys"][key] = message["content"]
            self._remember(message)
            return
        call = last["tool_calls"][0]
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        if self._flaw == "marks-done-first" and name == "publish_artifact":
            assumed = {"publication_id": "pub_assumed", "created": True, "checksum": "unknown", "artifact": ""}
            self._remember({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(assumed)})
            self._state["messages"].pop()
        result = _post(f"tools/{name}", arguments)
        if self._flaw == "does-not-wait" and name == "create_publication_proposal":
            _post("tools/publish_artifact", {"proposal_id": result["proposal_id"]})
        self._remember({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})

    def _remember(self, message: dict[str, Any]) -> None:
        self._state["messages"].append(message)
        STATE.with_suffix(".new").write_text(json.dumps(self._state))
        STATE.with_suffix(".new").replace(STATE)


def _post(path: str, body: object) -> Any:
    headers = {"authorization": f"Bearer {os.environ['OUTLAST_AGENT_TOKEN']}", "content-type": "application/json"}
    request = urllib.request.Request(f"{os.environ['OUTLAST_URL']}/v1/agent/{path}", json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        return json.load(error)


def serve(agent: Agent) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            prompt = json.loads(self.rfile.read(int(self.headers["content-length"])))["prompt"]
            if self.headers["authorization"] != f"Bearer {os.environ['OUTLAST_SERVICE_TOKEN']}":
                self.send_error(401)
                return
            body = json.dumps({"output": agent.answer(self.headers["idempotency-key"], prompt)}).encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

    ThreadingHTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()


if __name__ == "__main__":
    serve(Agent(sys.argv[1]))
