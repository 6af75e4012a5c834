"""`gate import world`, from runs in which an agent's own tools really ran."""

import json

import pytest
import yaml

from tests.proxy.desk import APIS, APP, really_ran, write_proxied
from tests.support.provider import MockProvider, Say

DRAFT = "worlds/recorded.yaml"
KNOWS_PEOPLE = APP.replace(
    '{"found": args.get("to")}',
    '{"to": args["to"], "boss": "boss@shop.test", "mate": "mate@shop.test", "note": "{{ 1 }}"}',
)


def model(asked):
    if asked.results:
        return f"ok {json.dumps(asked.results[0])}"
    return Say(calls=[("look", {"to": asked.user.split()[1] + "@shop.test"})])


def replies(project):
    return {t["case"]: t["trace"]["spans"][-1]["output"] for t in project.trials()}


@pytest.mark.slow
def test_a_run_becomes_a_world_that_stands_in_for_the_tools(project):
    with MockProvider(model) as mock:
        cases = {f"{api} {api}": {"notes": f"Is {api}@shop.test"} for api in APIS}
        must_not = [{"call": "send", "args": {"to": "boss@shop.test"}}]
        write_proxied(project, mock, cases, app=KNOWS_PEOPLE, world=None, must_not=must_not)
        assert "gate import world" in project.gate("run", code=0).output
        live = replies(project)

        said = project.gate("import", "world", code=0).output
        assert "they return null: send" in said and f"world: {DRAFT}" in said
        assert "mate@" not in project.read(DRAFT) and "Its own look." in project.read(DRAFT)
        assert "already-exists" in project.gate("import", "world", code=2).output

        write_proxied(project, mock, cases, app=KNOWS_PEOPLE, world=DRAFT, must_not=must_not)
        project.gate("run", code=0)
    assert really_ran(project) == ["look"] * len(APIS)
    assert replies(project) == {
        case: reply.replace("mate@shop.test", "person1@example.com") for case, reply in live.items()
    }
    assert "no-own-tools" in project.gate("import", "world", code=2).output


def trial(case, *calls, schema=None, **keys):
    """A trial whose model is offered `look`. A call is (to, result), or None for a model call."""
    offered = {"own_tools": {"look": {"parameters": schema}}}
    spans = [
        {"kind": "tool", "name": "look", "input": {"to": call[0]}, "output": call[1]}
        | {"details": {"own": True}}
        if call
        else {"kind": "model", "name": "m", "details": offered}
        for call in (None, *calls)
    ]
    trace = {"spans": [span | {"id": at} for at, span in enumerate(spans)]}
    return {"version": 1, "case": case, "outcome": "pass", "trace": trace, **keys}


def imported(project, *trials):
    project.write("traces.jsonl", "\n".join(map(json.dumps, trials)))
    said = project.gate("import", "world", "traces.jsonl", code=0).output
    return yaml.safe_load(project.read(DRAFT))["tools"]["look"], said


def test_results_keep_one_trial_s_order_and_none_is_invented_or_held_out(project):
    look, said = imported(
        project,
        trial("base", ("a", "old"), side="base"),
        trial("one", ("a", 1), ("b", None), None, ("unanswered", None)),
        trial("two", ("a", 1), ("a", 2), ("a", 2)),
        trial("three", ("a", 9), schema={"type": "OBJECT"}),
        trial("held-0123456789", ("secret", 3)),
    )
    pairs = [("a", 1), ("a", 2), ("b", None)]
    assert look == {"replay": [{"args": {"to": to}, "returns": got} for to, got in pairs]}
    assert "different results for the same arguments" in said


def test_a_tool_that_always_gave_one_result_gives_it_for_any_arguments(project):
    look, said = imported(project, trial("one", ("a", "sent")), trial("two", ("b", "sent")))
    assert look == {"replay": [{"returns": "sent"}]}
    assert "any arguments now get it" in said


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (None, "run `gate run` first"),
        ('[{"role": "user", "content": "Hi"}]', "gate import trace"),
        ('{"version": 1, "case": "a", "trace": 1}', "bad-trace"),
        ('{"version": 99, "case": "a", "trace": {}}', "newer"),
    ],
)
def test_what_is_not_a_run_is_refused(project, text, says):
    if text:
        project.write(".gate/latest/traces.jsonl", text)
    assert says in project.gate("import", "world", code=2).output
    assert not (project.root / "worlds").exists()


def test_a_value_that_only_a_held_out_check_names_is_not_masked(project):
    project.write("gate.yaml", {"agent": {"command": "true"}})
    must_not = [{"reply": {"$contains": "boss@shop.test"}}]
    project.write(
        "holdout/more.yaml", {"cases": [{"id": "a", "input": "Hi", "must_not": must_not}]}
    )
    look, _ = imported(project, trial("one", ("a", "boss@shop.test, mate@shop.test")))
    assert look["replay"][0]["returns"] == "boss@shop.test, person1@example.com"
