"""Whatever is imported, the result is well-formed cases or a refusal in words."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from gate.errors import InputError
from gate.importers.drafts import draft
from gate.importers.promptfoo.files import gate_files
from gate.importers.promptfoo.mapped import read_mapped
from gate.importers.promptfoo.sources import Source
from gate.importers.promptfoo.suite import convert
from gate.importers.traces import read_episodes
from gate.records.case import Case
from gate.records.world import World
from gate.suite.folder import Folder
from gate.syntax.documents import parse
from gate.syntax.yaml_writer import write_yaml

_SUITE = b"""\
prompts: ["Hi {{ a | upper }}", '[{"role": "user", "content": "{{ want }}"}]']
providers: [{id: "openai:chat:m", config: {tools: [{name: t, parameters: {type: object}}]}}]
assertionTemplates: {x: {type: not-icontains-any, value: "a,b"}}
defaultTest: {assert: [$ref: "#/assertionTemplates/x"]}
scenarios: [{config: [{vars: {a: z}}], tests: [{assert: [{type: latency, threshold: 9}]}]}]
tests:
  - vars: {a: [x, y], want: t}
    assert:
      - {type: javascript, value: "JSON.parse(output[0].function.arguments).q === 1"}
      - {type: assert-set, assert: [{type: is-json, value: {type: object}}]}
      - {type: word-count, value: {min: 1}}
      - {type: "trajectory:tool-args-match", value: {name: t, args: {q: 1}}}
      - {type: llm-rubric, value: "{{ a }}"}
"""
_TABLE = b'prompt,want,__expected,__metadata:t[]\nhi,t,"contains-all:a,b","x,y"\nho,,cost(1),\n'
_CALL = {"id": "c", "function": {"name": "t", "arguments": '{"phone": "+1 415 555 2671"}'}}
_LOG = [
    {"role": "user", "content": "I am a@b.org, token=abc123def"},
    {"role": "assistant", "tool_calls": [_CALL], "content": [{"type": "text", "text": "On it"}]},
    {"role": "tool", "tool_call_id": "c", "content": "[1]"},
]
_ROW = {"id": "1", "traceId": "t", "startTime": "1", "input": _LOG[:1], "output": _LOG[1]}
_SPAN = {"traceId": "ab", "spanId": "1", "startTimeUnixNano": "1"}
_MODEL = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": _LOG}
_TOOL = {"gen_ai.tool.name": "t", "gen_ai.tool.args": "{}", "gen_ai.output": "1"}
_SAID = {"id": 0, "kind": "user", "name": "user", "output": "hi"}
_TRACES = [
    _LOG,
    {"messages": _LOG, "tools": [{"name": "t", "input_schema": {}}]},
    {"observations": [_ROW | {"type": "GENERATION"}, _ROW | {"id": "2", "type": "TOOL"}]},
    {"spans": [_SPAN | {"attributes": _MODEL}, _SPAN | {"spanId": "2", "attributes": _TOOL}]},
    {"version": 1, "case": "a", "outcome": "fail", "trace": {"spans": [_SAID]}},
]
SEEDS = [_SUITE, _TABLE, *(json.dumps(each).encode() for each in _TRACES)]
WORDS = [
    *("null", "[]", "{}", "true", "1e99", '""', "{{", "}}", "{% for x in a %}", "file://", "*"),
    *("not-", "equals", "regex", "transform: ", "options: ", "threshold: ", "tool-call-f1"),
    *('"tool_use"', '"tool_result"', '"parts"', '"function_call"', '"level":"ERROR",', "\\ud83d"),
]


def imported(data):
    if data.startswith((b"{", b"[")):
        with suppress(InputError):
            episodes = read_episodes(data, "trace.json")
            _drafts([each for each in episodes if each.messages])
    else:
        _suite(data, "tests.csv" if b"__" in data.partition(b"\n")[0] else "suite.yaml")


def _drafts(episodes):
    for episode in episodes:
        case, _ = draft(episode, "trace.json", None)
        assert parse(write_yaml(case), "case.yaml").data == case
        assert case.pop("draft") is True
        World.model_validate(case.pop("world"))
        Case.model_validate(case)


def _suite(data, name):
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        root = Path(folder)
        (root / name).write_bytes(data)
        suite = convert(Source(Folder(root, root), name), [read_mapped("want=call")])
        gate_files(suite, "promptfoo", "gate.yaml", None)
        assert len({case["id"] for case in suite.cases}) == len(suite.cases)
        assert all(case.keys() & {"draft", "expect", "must_not"} for case in suite.cases)
