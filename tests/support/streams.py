"""A whole answer as the server-sent events in which each API streams it."""

import json


def stream_of(answer, asked):
    """The bytes of each event."""
    if asked.api == "openai-chat":
        with_usage = asked.body.get("stream_options", {}).get("include_usage")
        return [*map(_event, _chat(answer, with_usage)), b"data: [DONE]\n\n"]
    if asked.api == "gemini":
        return [_event(chunk).replace(b"\n", b"\r\n") for chunk in _gemini(answer)]
    chunks = _anthropic(answer) if asked.api == "anthropic" else _numbered(_responses(answer))
    return [b"event: %s\n%s" % (chunk["type"].encode(), _event(chunk)) for chunk in chunks]


def _event(chunk):
    return b"data: %s\n\n" % json.dumps(chunk, ensure_ascii=False).encode()


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text or ""), 7)]


def _chat(answer, with_usage):
    [choice] = answer["choices"]
    message = choice["message"]
    head = {key: answer[key] for key in ("id", "model", "created")}
    head["object"] = "chat.completion.chunk"
    deltas = [{"role": "assistant", "content": ""}]
    for key in ("reasoning_content", "content"):
        deltas += [{key: piece} for piece in _pieces(message.get(key))]
    for index, call in enumerate(message.get("tool_calls", [])):
        pieces = [call | {"function": call["function"] | {"arguments": ""}}]
        pieces += [{"function": {"arguments": p}} for p in _pieces(call["function"]["arguments"])]
        deltas += [{"tool_calls": [{"index": index} | piece]} for piece in pieces]
    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if with_usage:
        yield head | {"choices": [], "usage": answer["usage"]}


def _numbered(chunks):
    return [chunk | {"sequence_number": number} for number, chunk in enumerate(chunks)]


def _responses(answer):
    begun = answer | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(answer["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}
        empty["reasoning"] = {"summary": []}
        started = item | empty.get(item["type"], {})
        yield {"type": "response.output_item.added", "output_index": index, "item": started}
        for piece in _pieces(item.get("arguments")):
            yield {"type": "response.function_call_arguments.delta", **at, "delta": piece}
        if "arguments" in item:
            done = {"name": item["name"], "arguments": item["arguments"]}
            yield {"type": "response.function_call_arguments.done", **at, **done}
        for part in item.get("summary", []):
            kind, where = "response.reasoning_summary", at | {"summary_index": 0}
            yield {"type": f"{kind}_part.added", **where, "part": part | {"text": ""}}
            for piece in _pieces(part["text"]):
                yield {"type": f"{kind}_text.delta", **where, "delta": piece}
            yield {"type": f"{kind}_text.done", **where, "text": part["text"]}
            yield {"type": f"{kind}_part.done", **where, "part": part}
        for part in item.get("content", []):
            at |= {"content_index": 0}
            yield {"type": "response.content_part.added", **at, "part": part | {"text": ""}}
            for piece in _pieces(part["text"]):
                yield {"type": "response.output_text.delta", **at, "delta": piece, "logprobs": []}
            yield {"type": "response.output_text.done", **at, "text": part["text"], "logprobs": []}
            yield {"type": "response.content_part.done", **at, "part": part}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{answer['status']}", "response": answer}


def _anthropic(answer):
    usage = answer["usage"] | {"output_tokens": 1}
    begun = answer | {"content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": begun}
    yield {"type": "ping"}
    for index, block in enumerate(answer["content"]):
        empty = {key: "" for key in ("text", "thinking", "signature") if key in block}
        deltas = [{"type": f"{k}_delta", k: p} for k in empty for p in _pieces(block[k])]
        if "input" in block:
            pieces = _pieces(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            empty = {"input": {}}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    counts = {"output_tokens": answer["usage"]["output_tokens"]}
    delta = {"stop_reason": answer["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": counts}
    yield {"type": "message_stop"}


def _gemini(answer):
    [candidate] = answer["candidates"]
    parts = [
        [part | {"text": piece} for piece in _pieces(part["text"])] if "text" in part else [part]
        for part in candidate["content"]["parts"]
    ]
    *first, last = [{"role": "model", "parts": [part]} for each in parts for part in each]
    for content in first:
        yield {"candidates": [{"index": 0, "content": content}]}
    yield answer | {"candidates": [candidate | {"content": last}]}
