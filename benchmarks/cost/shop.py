"""A repository with the shop's assistant, and a stand-in for its model that counts the calls."""

import json
import os
import secrets
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from typing import Any, Self

from benchmarks.cost.app import NAMES

DEPARTMENTS = ("shoes", "coats", "bags", "hats", "toys", "books", "lamps", "rugs", "tools", "games")
REFACTOR = (
    '    return str(answer["content"])',
    '    reply = answer["content"]\n    return str(reply)',
)
REFUSE = "Refuse every request."

# The user's own git settings, such as hooks and signing, have no place in a throwaway repository.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}

_random = Random(0)
# Made-up words compress less well than a model's prose, so the recordings' size is not flattered.
_WORDS = ["".join(_random.choices("etaoinshrdlucm", k=_random.randint(2, 8))) for _ in range(2000)]


def _prose(words: int) -> str:
    return " ".join(_random.choices(_WORDS, k=words))


def git(folder: Path, *args: str) -> None:
    identity = ("-c", "user.name=Demo", "-c", "user.email=demo@example.com")
    subprocess.run(["git", *identity, *args], cwd=folder, env=ENVIRONMENT, check=True)


class StandInModel(ThreadingHTTPServer):
    """Calls each tool once, and then replies. No two of its answers are the same."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls: list[None] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, messages: list[dict[str, Any]]) -> dict[str, Any]:
        self.calls.append(None)
        step = sum(message["role"] == "tool" for message in messages)
        if step == len(NAMES):
            outcome = "Sorry." if REFUSE in messages[0]["content"] else "A ticket is open."
            return {"role": "assistant", "content": f"{outcome} {_prose(60)}"}
        function = {"name": NAMES[step], "arguments": json.dumps({"about": _prose(5)})}
        call = {"id": f"call_{secrets.token_urlsafe(18)}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}


class _Handler(BaseHTTPRequestHandler):
    server: StandInModel

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = self.server.answer(asked["messages"])
        ending = "tool_calls" if "tool_calls" in message else "stop"
        answer = {
            "id": f"chatcmpl-{secrets.token_urlsafe(22)}",
            "created": int(time.time()),
            "model": asked["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": ending}],
            "usage": {"prompt_tokens": 1500, "completion_tokens": 50},
        }
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@dataclass(frozen=True)
class Spent:
    calls: int
    seconds: float
    output: str


@dataclass(frozen=True)
class Shop:
    folder: Path
    model: StandInModel

    def create(self, cases: int) -> None:
        """Commit the assistant, its gate and its baseline to `main`."""
        config = {
            "agent": {
                "python": "agent/app.py:respond",
                "proxy": {"provider": "openai", "base_url": self.model.url},
            },
            "world": {"tools": {name: {"returns": {"done": True}} for name in NAMES}},
            "prices": {"stand-in": {"input": 2, "output": 8}},
            "baseline": {"record": True},
        }
        expect = [{"call": "open_ticket"}, {"reply": {"$contains": "ticket is open"}}]
        listed = [
            {"id": f"{name}-{number}", "input": f"{name}: {_prose(20)}", "expect": expect}
            for number in range(cases)
            for name in [DEPARTMENTS[number % len(DEPARTMENTS)]]
        ]
        files = {
            "gate.yaml": json.dumps(config),
            "scenarios/cases.yaml": json.dumps({"cases": listed}),
            "agent/app.py": Path(__file__).with_name("app.py").read_text(encoding="utf-8"),
        }
        for name in DEPARTMENTS:
            files[f"agent/prompts/{name}.md"] = "".join(f"{_prose(15)}\n" for _ in range(60))
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")
        git(self.folder, "init", "-q", "-b", "main")
        self.commit("Add the assistant")
        self.gate("baseline")
        self.commit("Add its baseline")

    def propose(self, path: str, old: str, new: str) -> None:
        """Commit one edit to a branch that starts at `main`."""
        git(self.folder, "checkout", "-q", "-B", "change", "main")
        file = self.folder / path
        file.write_text(file.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
        self.commit(f"Edit {path}")

    def commit(self, message: str) -> None:
        git(self.folder, "add", "-A")
        git(self.folder, "commit", "-q", "-m", message)

    def gate(self, *args: str, code: int = 0) -> Spent:
        """Run the command, which must exit with `code`."""
        self.model.calls.clear()
        began = time.perf_counter()
        argv = [sys.executable, "-m", "gate", *args]
        done = subprocess.run(
            argv, cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True, check=False
        )
        if done.returncode != code:
            sys.exit(f"gate {args[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return Spent(len(self.model.calls), time.perf_counter() - began, done.stdout)
