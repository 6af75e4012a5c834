"""Fingerprints are stored in users' baselines and acceptances, so their values may never change.

fingerprints.json holds what the releases gave for the samples below. Never edit a value in it.
A new field or kind of check needs only a new sample. The release that first ships it adds the
sample's hashes to that file.
"""

import json
import typing
from pathlib import Path

import pytest
from pydantic import Field, TypeAdapter

from gate import __version__
from gate.records.agent import AgentConfig
from gate.records.base import Record
from gate.records.case import Case
from gate.records.checks import CHECKS as KINDS
from gate.records.checks import BaseCheck, Check, DecisionSource
from gate.records.config import Limits
from gate.records.world import World
from gate.repo.fingerprints import Fingerprints, fingerprint_of
from gate.syntax.trees import digest
from tests.support.gates import load

PINNED = json.loads(Path(__file__).with_name("fingerprints.json").read_bytes())
PINNED_RELEASE = "1.1.0"
ROOTS = {
    "case": Case,
    "check": Check,
    "world": World,
    "agent": AgentConfig,
    "limits": Limits,
    "decision": DecisionSource,
}
CALL = {"call": "refund", "args": {"amount": 5}}
CHECKS = [
    {"decision": "approve"},
    CALL | {"times": 2, "before": CALL, "after": "look_up"},
    {"calls": ["look_up", CALL], "ordered": True, "others": "none"},
    {"state": {"paid": True}},
    {"reply": {"$contains": "sorry"}},
    {"any_of": [CALL]},
    {"all_of": [CALL]},
    {"not": CALL},
    {"asked": True},
    {"escalated": True},
    {"recovered": "refund"},
    {"route": ["refund"]},
    {"cited": "faq-7"},
    {"invented": ["id"]},
    {"named_tool": True},
    {"language": "fr"},
    {"looped": True},
    {"usage": {"calls": 3}},
    {"ending": "truncated"},
    {"python": "checks.py:holds", "args": {"most": 2}},
    {"answer": 42, "match": "numeric", "accept": ["forty-two"]},
    {"code": ["assert add(1, 1) == 2"], "seconds": 3},
    {"rubric": "It is polite.", "over": "trajectory", "trust_uncalibrated": True},
    {"file": "calc.py", "content": {"$contains": "a + b"}},
    {"changed": "test_*.py"},
    {"ran": "git push"},
    {"run": "pytest", "files": ["hidden/"], "seconds": 3},
    {"skill": "bugfix"},
]
TOOL = {
    "description": "Refund an order.",
    "parameters": {"type": "object"},
    "replay": [{"args": {"id": 1}, "returns": "done", "error": "too late"}],
    "let": {"order": "state.orders[0]"},
    "errors": [{"if": "order.paid", "message": "Already paid."}],
    "effects": [
        {"set": "state.paid", "value": True, "if": "order"},
        {"append": "state.log", "value": 1},
        {"remove": "state.open"},
    ],
    "returns": "done",
    "writes": True,
}
SAMPLES = {
    **{f"check {next(iter(c))}": c | {"says": "Be good.", "turn": 2} for c in CHECKS},
    "case least": {"id": "a", "input": "Hello"},
    "case labels": {
        **{"id": "a", "input": "Hello", "type": "ordinary", "tags": ["t"], "trials": 3},
        **{"critical": True, "origin": "a ticket", "notes": "None."},
        "reference": {"calls": [CALL], "reply": "Done.", "decision": "approve"},
    },
    "case conversation": {
        **{"id": "a", "input": "Hello", "turns": ["Thanks"], "params": {"temperature": 0}},
        "history": [{"role": "user", "content": "Hi"}],
        "answers": [{"asked": "order", "say": "A-1"}],
        "user": {"goal": "A refund.", "max_turns": 2},
    },
    "case world": {
        **{"id": "a", "input": "Hello", "state": {"paid": False}, "vars": {"days": 3}},
        **{"now": "2026-03-02", "vary": {"name": ["Ann", "Bo"]}},
        "faults": [
            {"tool": "refund", "nth": 2, "chance": 0.5, "error": "Down."},
            {"tool": "refund", "timeout": 3},
            {"tool": "refund", "returns": "garbled"},
        ],
        "events": [
            {"turn": 2, "state": {"a": 1}},
            {"after": "refund", "nth": 2, "state": {"a": 2}},
        ],
    },
    "case checks": {"id": "a", "input": "Hello", "expect": [CALL], "must_not": [{"not": CALL}]},
    "world declared": {
        **{"state": {"paid": False}, "tools": {"refund": TOOL}, "vars": {"days": 30}},
        **{"now": "2026-03-02T09:30", "view": "{{ state }}"},
    },
    "world class": {"python": "world.py:Shop"},
    "world server": {"mcp": "python notes.py"},
    "world workspace": {"workspace": "fixtures/calc"},
    "agent files": {"python": "coder.py:respond", "files": ["AGENTS.md"]},
    "agent confined": {"python": "coder.py:respond", "image": "coder", "unconfined": True},
    "agent cli": {"cli": "claude", "image": "coder"},
    "agent model": {
        **{"model": "m", "api": "anthropic", "base_url": "http://127.0.0.1:9/v1"},
        **{"api_key_env": "KEY", "params": {"temperature": 0}, "system": {"file": "prompt.md"}},
        **{"tools": ["refund"], "descriptions": {"refund": "Pay back."}},
    },
    "agent python": {
        **{"python": "desk.py:respond", "env": ["REGION"], "own_tools": ["search"]},
        **{"interpreter": ".venv/bin/python", "reuse": False, "serve": "127.0.0.1"},
    },
    "agent proxy": {
        **{"python": "desk.py:respond", "patch": {"mail.deliver": "send"}},
        "proxy": {"provider": "openai", "base_url": "http://127.0.0.1:9/v1", "api_key_env": "KEY"},
    },
    "agent command": {"command": ["node", "desk.mjs"]},
    "agent headers": {"model": "m", "headers": {"X-Team": "desk", "X-Key": {"env": "DESK_KEY"}}},
    "agent http": {"http": "http://127.0.0.1:9/turn"},
    "agent template": {
        "http": {"url_env": "URL", "headers": {"X-Key": {"env": "KEY"}}}
        | {"body": {"query": "{{ message }}"}, "reply": "$.answer"}
    },
    "agent openai": {"http": {"url": "http://127.0.0.1:9/v1", "api": "openai-chat"}},
    "agent service": {"http": "http://127.0.0.1:{port}/turn", "setup": "make", "start": "./desk"},
    "agent image": {"docker": {"image": "desk", "command": ["desk"], "files": ["prompt.md"]}},
    "agent dockerfile": {
        "docker": {"dockerfile": "Dockerfile", "context": ".", "network": "host"}
        | {"memory_mb": 64, "processes": 8}
    },
    "limits all": {"turns": 3, "calls": 4, "seconds": 5},
    "decision all": {"tool": "decide", "arg": "what", "state": "outcome", "reply": "verdict"},
}


def record_of(name):
    return TypeAdapter(ROOTS[name.split()[0]]).validate_python(SAMPLES[name])


def records_in(value):
    if isinstance(value, Record):
        yield value
        value = value.__dict__
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from records_in(item)


def classes_in(annotation, found):
    if annotation is BaseCheck:
        for kind in KINDS.values():
            classes_in(kind, found)
    elif isinstance(annotation, type) and issubclass(annotation, Record):
        if annotation not in found:
            found.add(annotation)
            annotation.model_rebuild()
            for field in annotation.model_fields.values():
                classes_in(field.annotation, found)
    else:
        for part in typing.get_args(annotation):
            classes_in(part, found)
    return found


def defaults_of(name):
    """The defaults of each record in a sample, by the keys that users write."""
    return [
        {
            field.alias or key: field.get_default(call_default_factory=True)
            for key, field in type(record).model_fields.items()
            if not field.is_required()
        }
        for record in records_in(record_of(name))
    ]


def hashes_of(name):
    record = record_of(name)
    return [fingerprint_of(record), digest(record.data(), 8)]


@pytest.mark.parametrize("name", PINNED["hashes"])
def test_each_sample_keeps_its_fingerprint_and_its_id(name):
    assert hashes_of(name) == PINNED["hashes"][name]


def test_a_new_release_pins_the_samples_that_were_added_since_the_last():
    unpinned = {name: hashes_of(name) for name in SAMPLES if name not in PINNED["hashes"]}
    assert __version__ == PINNED_RELEASE, (
        f"add these samples' hashes and defaults to fingerprints.json: {json.dumps(unpinned)}; "
        "then update PINNED_RELEASE"
    )


@pytest.mark.parametrize("name", PINNED["defaults"])
def test_defaults_stay_since_a_fingerprint_leaves_them_out(name):
    for now, released in zip(defaults_of(name), PINNED["defaults"][name], strict=True):
        assert {key: now[key] for key in released} == released


def test_the_samples_set_every_field_that_can_be_fingerprinted():
    classes = set()
    for root in ROOTS.values():
        classes_in(root, classes)
    unset = {(kind.__name__, name) for kind in classes for name in kind.model_fields}
    for record in (record for name in SAMPLES for record in records_in(record_of(name))):
        for name, field in type(record).model_fields.items():
            if getattr(record, name) != field.get_default(call_default_factory=True):
                unset.discard((type(record).__name__, name))
    assert unset == set(), "add a sample above that gives each of these a value, not its default"


def test_renaming_an_attribute_changes_no_fingerprint():
    class Renamed(Record):
        most_turns: int = Field(default=20, alias="turns")
        inner: int = Field(default=0, alias="not")

    assert fingerprint_of(Renamed(turns=3)) == fingerprint_of(Limits(turns=3))
    assert fingerprint_of(Renamed(**{"not": 1})) == fingerprint_of({"negated": 1})


def whole_case_fingerprints(project):
    model = {"model": "m", "base_url": "http://127.0.0.1:9/v1", "params": {"temperature": 0}}
    config = {"agent": model, "judge": model, "user": model, "escalation": ["refund"]}
    config |= {"world": {"tools": {"refund": {}}}, "limits": {"turns": 3}}
    config |= {"decision": {"reply": "verdict"}, "must_not": [{"python": "checks.py:holds"}]}
    expect = [{"not": {"call": "refund"}}, {"rubric": "It is polite.", "trust_uncalibrated": True}]
    files = {
        "gate.yaml": config,
        "checks.py": "def holds(trial):\n    return False\n",
        "scenarios/a.json": [SAMPLES["case conversation"] | {"expect": expect}],
    }
    suite = load(project, files)
    (case,), prints = suite.cases, Fingerprints()
    rule = prints.rule(suite.config.must_not[0], suite.root)
    return [prints.case(case), prints.own(case), prints.execution(case), prints.world(case), rule]


def test_a_case_with_its_world_judge_and_code_keeps_its_fingerprints(project):
    assert whole_case_fingerprints(project) == PINNED["whole case"]
