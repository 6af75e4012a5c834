"""A model provider on loopback that speaks every wire format, streamed or not."""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.streams import stream_of

APIS = {"completions": "openai-chat", "responses": "openai-responses", "messages": "anthropic"}


@dataclass
class Say:
    """The model's turn. `calls` are (name, arguments); `tokens` are (input, output)."""

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    capped: bool = False
    tokens: tuple = (100, 20)
    cached: int = 0
    headers: dict = field(default_factory=dict)


@dataclass
class Fail:
    """An error in the API's own shape. By default it asks for an immediate retry."""

    status: int = 500
    message: str = "the mock failed"
    code: str | None = None
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


@dataclass
class Raw:
    """Exactly this body: bytes, or data to send as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    """Server-sent events, from an iterable of bytes. With `broken`, it hangs up after them."""

    pieces: object
    broken: bool = False


class Drop:
    """Hang up without an answer."""


class Stall:
    """Say nothing until the client hangs up."""


@dataclass
class Asked:
    """One request, whatever its format."""

    path: str
    headers: dict
    body: dict
    sent: bytes = b""
    method: str = "POST"

    @property
    def api(self):
        route = self.path.partition("?")[0].rpartition("/")[2]
        return "gemini" if "enerateContent" in route else APIS[route]

    @property
    def streamed(self):
        return bool(self.body.get("stream")) or ":streamGenerateContent" in self.path

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def items(self):
        items = self.body.get("messages") or self.body.get("contents") or self.body["input"]
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @property
    def system(self):
        given = self.body.get("system") or self.body.get("instructions")
        given = given or self.body.get("systemInstruction", {}).get("parts")
        return _text(given) or "\n".join(self._said("system") + self._said("developer"))

    @property
    def users(self):
        return self._said("user")

    @property
    def user(self):
        return self.users[-1]

    @property
    def tools(self):
        """Their names."""
        groups = [tool.get("functionDeclarations", [tool]) for tool in self.body.get("tools") or []]
        return [tool.get("function", tool).get("name") for group in groups for tool in group]

    @property
    def results(self):
        """Every tool result so far, as data where it is JSON."""
        found = []
        for item in self.items:
            if item.get("role") == "tool" or item.get("type") == "function_call_output":
                found.append(item.get("content", item.get("output")))
            elif isinstance(item.get("content"), list):
                found += [b["content"] for b in item["content"] if b.get("type") == "tool_result"]
            for part in item.get("parts", []):
                if result := part.get("functionResponse"):
                    response = result["response"]
                    keys = [k for k in ("output", "result", "return_value") if [k] == [*response]]
                    found.append(json.dumps(response[keys[0]] if keys else response))
        return [_data(_text(result)) for result in found]

    def _said(self, role):
        items = [item for item in self.items if item.get("role") == role]
        said = [_text(item.get("content") or item.get("parts")) for item in items]
        return [text for text in said if text]


class MockProvider:
    """`respond(asked)` returns `Say`, `Fail`, `Raw`, `Stream`, `Drop()`, `Stall()` or text."""

    def __init__(self, respond, tls=None):
        self.respond = respond
        self.requests = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def in_order(*answers):
    """A `respond` that gives these one after another, and the last for ever."""
    left = list(answers)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def body_of(say, asked):
    """`say` in the format that was asked for."""
    write = {"openai-chat": _chat, "openai-responses": _responses, "anthropic": _anthropic}
    calls = [(f"call_{len(asked.items)}_{n}", *call) for n, call in enumerate(say.calls)]
    if asked.api == "gemini":
        return _gemini(say) | {"modelVersion": asked.model}
    return {"id": f"mock_{len(asked.items)}", "model": asked.model} | write[asked.api](say, calls)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        body = _data(sent) if sent.lstrip().startswith(b"{") else {}
        headers = {k.lower(): v for k, v in self.headers.items()}
        asked = Asked(self.path, headers, body, sent, self.command)
        self.server.mock.requests.append(asked)
        answer = self.server.mock.respond(asked)
        if isinstance(answer, Drop | Stall):
            if isinstance(answer, Stall):
                self.connection.recv(1, socket.MSG_PEEK)
            self.close_connection = True
            return
        raw = answer if isinstance(answer, Stream) else _raw(answer, asked)
        if isinstance(answer, str | Say) and asked.streamed:
            raw = Stream(stream_of(raw.body, asked))
        if isinstance(raw, Stream):
            self._stream(raw)
            return
        content = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        usual = {"content-type": "application/json", "content-length": str(len(content))}
        for name, value in (usual | raw.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def _stream(self, stream):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for piece in stream.pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.flush()
        self.close_connection = stream.broken
        self.wfile.write(b"" if stream.broken else b"0\r\n\r\n")

    def log_message(self, *_):
        pass


def _raw(answer, asked):
    answer = Say(answer) if isinstance(answer, str) else answer
    if isinstance(answer, Say):
        return Raw(body_of(answer, asked), headers=answer.headers)
    if isinstance(answer, Raw):
        return answer
    if asked.api == "anthropic":
        error = {"type": answer.code or "api_error", "message": answer.message}
        return Raw({"type": "error", "error": error}, answer.status, answer.headers)
    error = {"message": answer.message, "type": "error", "param": None, "code": answer.code}
    return Raw({"error": error}, answer.status, answer.headers)


def _chat(say, calls):
    message = {"role": "assistant", "content": say.text or None}
    if say.reasoning:
        message["reasoning_content"] = say.reasoning
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": _written(args)}}
            for id, name, args in calls
        ]
    finish = "length" if say.capped else "tool_calls" if calls else "stop"
    return {
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": say.tokens[0],
            "completion_tokens": say.tokens[1],
            "total_tokens": sum(say.tokens),
            "prompt_tokens_details": {"cached_tokens": say.cached},
        },
    }


def _responses(say, calls):
    output = []
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        output.append(
            {"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": "e"}
        )
    if say.text or not (calls or say.capped):
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        message = {"type": "message", "id": "msg", "role": "assistant", "status": "completed"}
        output.append(message | {"content": content})
    for id, name, args in calls:
        call = {"type": "function_call", "id": f"fc_{id}", "call_id": id}
        output.append(call | {"name": name, "arguments": _written(args), "status": "completed"})
    return {
        "object": "response",
        "created_at": 0,
        "status": "incomplete" if say.capped else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.capped else None,
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": say.tokens[0],
            "output_tokens": say.tokens[1],
            "total_tokens": sum(say.tokens),
            "input_tokens_details": {"cached_tokens": say.cached, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _anthropic(say, calls):
    content = []
    if say.reasoning:
        content.append({"type": "thinking", "thinking": say.reasoning, "signature": "signed"})
    if say.text:
        content.append({"type": "text", "text": say.text})
    content += [{"type": "tool_use", "id": id, "name": n, "input": args} for id, n, args in calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "max_tokens" if say.capped else "tool_use" if calls else "end_turn",
        "usage": {
            "input_tokens": say.tokens[0] - say.cached,
            "output_tokens": say.tokens[1],
            "cache_read_input_tokens": say.cached,
        },
    }


def _gemini(say):
    parts = [{"text": say.reasoning, "thought": True}] if say.reasoning else []
    parts += [{"text": say.text}] if say.text else []
    calls = [{"functionCall": {"name": name, "args": args}} for name, args in say.calls]
    for call in calls[:1]:
        call["thoughtSignature"] = "c2lnbmVk"
    content = {"role": "model", "parts": parts + calls}
    finish = "MAX_TOKENS" if say.capped else "STOP"
    return {
        "candidates": [{"index": 0, "content": content, "finishReason": finish}],
        "usageMetadata": {
            "promptTokenCount": say.tokens[0],
            "candidatesTokenCount": say.tokens[1],
            "totalTokenCount": sum(say.tokens),
            "cachedContentTokenCount": say.cached,
        },
    }


def _written(args):
    return args if isinstance(args, str) else json.dumps(args)


def _text(content):
    if isinstance(content, list):
        return "".join(block.get("text", "") for block in content)
    return content or ""


def _data(text):
    try:
        return json.loads(text)
    except ValueError:
        return text
