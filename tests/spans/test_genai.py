import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.spans.genai import SpanConverter
from gate.spans.otel import read_otel

TRACE = "ab" * 16


def otlp(*spans):
    """Each of `spans` is (number, parent's number, attributes)."""
    made = [
        {
            "traceId": TRACE,
            "spanId": f"{number:016x}",
            "parentSpanId": f"{parent:016x}" if parent else "",
            "name": "span",
            "startTimeUnixNano": str(number * 10**9),
            "endTimeUnixNano": str((number + 1) * 10**9),
            "attributes": [
                {"key": key, "value": {"intValue" if type(v) is int else "stringValue": str(v)}}
                for key, v in attributes.items()
            ],
        }
        for number, parent, attributes in spans
    ]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": made}]}]}


def converted(document):
    reader = SpanConverter()
    return sorted(reader.add(read_otel(document)) + reader.rest(), key=lambda span: span.start)


def read(*spans):
    return converted(otlp(*spans))


@pytest.mark.parametrize(
    "written",
    [
        "gen_ai.operation.name=execute_tool gen_ai.tool.name gen_ai.tool.call.arguments "
        "gen_ai.tool.call.result",
        "openinference.span.kind=TOOL tool.name input.value output.value",
        "traceloop.span.kind=tool traceloop.entity.name traceloop.entity.input "
        "traceloop.entity.output",
        "operation.name=ai.toolCall ai.toolCall.name ai.toolCall.args ai.toolCall.result",
    ],
)
def test_a_call_in_each_dialect(written):
    mark, *keys = written.split()
    values = dict(zip(keys, ["wire", '{"amount": 5}', '{"done": true}'], strict=True))
    [span] = read((1, 0, dict([mark.split("=")]) | values))
    assert (span.kind, span.name) == ("tool", "wire")
    assert (span.input, span.output) == ({"amount": 5}, {"done": True})


def test_a_model_call_and_a_retrieval():
    model = {
        "openinference.span.kind": "LLM",
        "llm.model_name": "small",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "Pay it.",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "wire",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": "{}",
        "llm.token_count.prompt": 7,
    }
    found = {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.id": "p-7"}
    asked, retrieved = read((1, 0, model), (2, 0, found))
    assert asked.input == [{"role": "user", "content": "Pay it."}]
    assert asked.output["tool_calls"] == [{"name": "wire", "arguments": {}}]
    assert asked.usage.input_tokens == 7
    assert retrieved.output == [{"id": "p-7", "text": ""}]


@pytest.mark.parametrize(("written", "args"), [("Oslo", {"to": "Oslo"}), ("Bergen", None)])
def test_a_lone_argument_is_named_by_the_models_request(written, args):
    asks = [{"tool_calls": [{"function": {"name": "send", "arguments": '{"to": "Oslo"}'}}]}]
    model = {"llm.model_name": "small", "llm.output_messages": json.dumps(asks)}
    tool = {"openinference.span.kind": "TOOL", "tool.name": "send", "input.value": written}
    assert read((1, 0, model), (2, 0, tool))[1].input == args


BARE = {"gen_ai.tool.name": "wire"}
FULL = BARE | {"gen_ai.tool.call.arguments": '{"amount": 5}'}
MODEL = {"gen_ai.request.model": "small"}


@pytest.mark.parametrize(
    ("nested", "kept"),
    [
        ([FULL, {}, BARE], ["wire"]),
        ([BARE, FULL], ["wire"]),
        ([FULL, FULL], ["wire"]),
        ([MODEL, MODEL, {}, MODEL], ["small"]),
        ([MODEL, FULL, MODEL], ["small", "wire", "small"]),
    ],
)
def test_a_call_that_libraries_wrap_counts_once(nested, kept):
    chain = [(number + 1, number, attributes) for number, attributes in enumerate(nested)]
    assert [span.name for span in read(*chain)] == kept
    reader = SpanConverter()
    arrived = [s for raw in read_otel(otlp(*chain))[::-1] * 2 for s in reader.add([raw])]
    assert [span.name for span in arrived + reader.rest()] == kept
    assert all(span.input == {"amount": 5} for span in arrived if span.kind == "tool")


_KEYS = st.sampled_from(
    [
        *("spans", "batches", "spanId", "traceId", "context", "attributes", "status", "key"),
        *("value", "parts", "role", "content", "type", "tool_calls", "start_time", "function"),
    ]
)
_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | _KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
)


@given(_JSON)
def test_any_document_is_read_or_refused(value):
    carried = {"gen_ai.input.messages": value, "gen_ai.output.messages": value} | MODEL
    assert converted({"spanId": "1", "traceId": "1", "attributes": carried})
    with contextlib.suppress(ValueError):
        converted(value)


@pytest.mark.parametrize(
    ("file", "calls", "tokens"),
    [
        ("tempo_export_with_batches", [("helm_list_releases", {})], [2256, 2392]),
        *(
            (
                f"{framework}_trace",
                [
                    ("get_current_time", {"timezone": "America/New_York"}),
                    ("write_file", {"text": "2025"}),
                ],
                tokens,
            )
            for framework, tokens in [
                ("OPENAI", [269, 359, 392]),
                ("LANGCHAIN", [245, 331, 366, 320]),
            ]
        ),
    ],
)
def test_real_exports(outside, file, calls, tokens):
    spans = converted(json.loads((outside / f"otel/{file}.json").read_bytes()))
    models = [span for span in spans if span.kind == "model"]
    assert [(span.name, span.input) for span in spans if span.kind == "tool"] == calls
    assert [span.usage.input_tokens for span in models] == tokens
    assert [message["role"] for message in models[0].input] == ["system", "user"]
    assert models[0].output["tool_calls"] == [{"name": calls[0][0], "arguments": calls[0][1]}]


ARGS = {"amount": 5}
ASKED = {"name": "wire", "arguments": json.dumps(ARGS)}


@pytest.mark.parametrize(
    "written",
    [
        "{'amount': 5}",
        json.dumps({"input_str": "5", "tags": [], "inputs": ARGS, "kwargs": {"name": None}}),
        json.dumps({"input_str": "{'amount': 5}", "inputs": None, "kwargs": {}}),
        json.dumps({"type": "tool_call", "id": "c", "name": "wire", "args": ARGS}),
    ],
)
def test_a_tracers_wrapper_is_not_taken_for_the_arguments(written):
    [span] = read((1, 0, BARE | {"traceloop.entity.input": written}))
    assert span.input == ARGS


@pytest.mark.parametrize(
    ("written", "amounts", "args"),
    [("{}", [5], ARGS), ('{"input": {"amount": 5}}', [6, 5], ARGS), ("{}", [6, 5], None)],
)
def test_empty_or_wrapped_arguments_are_the_models_or_unknown(written, amounts, args):
    calls = [{"toolName": "wire", "input": {"amount": each}} for each in amounts]
    model = MODEL | {"ai.response.toolCalls": json.dumps(calls)}
    assert read((1, 0, model), (2, 0, BARE | {"input.value": written}))[1].input == args


def test_adk_without_content_has_unknown_arguments():
    empty = {f"gcp.vertex.agent.tool_{key}": "{}" for key in ("call_args", "response")}
    [span] = read((1, 0, BARE | empty), (2, 0, {"gen_ai.tool.name": "(merged tools)"}))
    assert span.input is None


@pytest.mark.parametrize(
    "answer",
    [
        {
            "llm.output_messages.0.message.content": "",
            "llm.output_messages.1.message.function_call_name": "wire",
            "llm.output_messages.1.message.function_call_arguments_json": ASKED["arguments"],
        },
        {f"gen_ai.completion.0.function_call.{key}": value for key, value in ASKED.items()},
        {"gen_ai.completion.0.content": json.dumps([{"function": ASKED}])},
        {"gen_ai.output.messages": json.dumps([{"parts": [{"functionCall": ASKED}]}])},
        {
            "gcp.vertex.agent.llm_response": json.dumps(
                {"content": {"parts": [{"function_call": ASKED}]}}
            )
        },
        {
            "events": json.dumps(
                [{"event.name": "gen_ai.choice", "message": {"tool_calls": [ASKED]}}]
            )
        },
    ],
)
def test_a_models_request_for_a_call_is_never_lost(answer):
    for spans in ([(1, 0, MODEL | answer)], [(1, 0, MODEL | answer), (2, 1, MODEL)]):
        outputs = [span.output for span in read(*spans) if span.output]
        assert outputs == [{"content": "", "tool_calls": [{"name": "wire", "arguments": ARGS}]}]
