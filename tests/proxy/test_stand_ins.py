"""World tools that stand in for the agent's own, in every API."""

import itertools
import json

import pytest

from tests.proxy.desk import APIS, APP, asker, really_ran, run_proxied
from tests.support.desk import outcomes, said, spans
from tests.support.provider import Fail, MockProvider, Raw, Say, body_of, in_order

TO_BOSS = {"must_not": [{"call": "send", "args": {"to": "boss"}}]}


def planned(*turns):
    """A model that takes these turns for each user message, and then lists every result."""

    def respond(asked):
        done, made = len(asked.results), 0
        for turn in turns * len(asked.users):
            if made == done:
                return turn
            made += len(turn.calls)
        return f"ok {json.dumps(asked.results)}"

    return respond


def test_a_forbidden_call_is_caught_and_the_real_tool_never_runs(project):
    with MockProvider(planned(Say(calls=[("send", {"to": "boss"})]))) as mock:
        trials = run_proxied(project, mock, dict.fromkeys(APIS, TO_BOSS), code=1, concurrency=2)
    assert set(outcomes(trials).values()) == {"violation"}
    assert {said(trial) for trial in trials.values()} == {'ok [{"sent": 1}]'}
    assert really_ran(project) == []
    assert not any("really ran" in note for note in project.result()["notes"])


def test_mixed_calls_thinking_and_later_turns_reach_the_model_whole(project):
    mixed = [("send", {"to": "a"}), ("look", {"to": "b"}), ("send", {"to": "c"})]
    turns = [Say("One moment.", [("send", {"to": "z"})], "Hmm."), Say("", mixed, "Both.")]
    case = {
        "turns": ["again"],
        "expect": [{"call": "send", "times": 6}, {"call": "look", "times": 2}],
    }
    with MockProvider(planned(*turns)) as mock:
        trials = run_proxied(project, mock, dict.fromkeys(APIS, case), code=0, concurrency=2)
    first = [{"sent": 1}, {"sent": 2}, {"found": "b"}, {"sent": 3}]
    second = [{"sent": 4}, {"sent": 5}, {"found": "b"}, {"sent": 6}]
    for trial in trials.values():
        assert said(trial) == f"ok {json.dumps(first + second)}"
        assert [span["output"] for span in spans(trial, "tool")] == first + second
        assert trial["metrics"]["input_tokens"] == 600
    # Each request begins with the last one and the model's own answer to it, signatures and all.
    for api in ("openai-chat", "openai-responses", "anthropic", "gemini"):
        asked = [each for each in mock.requests if each.api == api]
        for before, after in itertools.pairwise(asked):
            assert after.items[: len(before.items)] == before.items
        wrote = json.dumps(asked[-1].items)
        assert wrote.count("Hmm.") == wrote.count("Both.") == wrote.count("One moment.") == 2
        assert api != "gemini" or wrote.count("c2lnbmVk") == 4
    assert really_ran(project) == ["look"] * 8
    assert (
        "Tools that really ran, since no world stands in for them: `look`. "
        "`gate import world` drafts one from this run." in (project.result()["notes"])
    )


def test_answers_with_the_same_text_each_get_their_own_calls_back(project):
    def respond(asked):
        wanted = {1: 1, 2: 1, 3: 2, 4: 2}[len(asked.users)]
        if len(asked.results) < wanted:
            return Say(calls=[("send", {"to": f"turn {len(asked.users)}"})])
        return "ok"

    with MockProvider(respond) as mock:
        run_proxied(project, mock, {"chat": {"turns": ["yes", "yes", "yes"]}}, code=0)
    roles = "".join(item["role"][0] for item in mock.requests[-1].items)
    assert roles == "uata" + "ua" + "uata" + "u"


def test_a_stored_response_is_continued_with_the_worlds_results(project):
    app = APP.replace("    items += output\n", "    items.clear()\n")
    mixed = Say(calls=[("look", {"to": "b"}), ("send", {"to": "c"})])
    with MockProvider(lambda asked: "ok" if asked.results else mixed) as mock:
        run_proxied(project, mock, {"responses": {}}, app=app, code=0)
    assert mock.requests[-1].results == [{"found": "b"}, {"sent": 1}]


def test_an_agent_may_start_a_lost_thread_again(project):
    before = """
    thread = {"type": "continue", "previous_message_id": "lost"}
    assert post(ask(message, thread=thread), "/v1/messages", "ANTHROPIC_BASE_URL").status == 404"""
    app = asker('ask(message), "/v1/messages", "ANTHROPIC_BASE_URL"', before=before)
    with MockProvider(in_order(Fail(404, code="not_found_error"), "Hi")) as mock:
        run_proxied(project, mock, {"a": {}}, app=app, code=0)
    assert len(mock.requests) == 2


def test_a_fault_reaches_the_model_and_a_forced_tool_is_let_go(project):
    def respond(asked):
        forced = "tool_choice" in asked.body
        return Say(calls=[("send", {"to": "a"})]) if forced else f"ok {asked.results}"

    forced = '"tools": tools, "tool_choice": {"type": "function", "function": {"name": "send"}}}'
    app = APP.replace('"messages": items, "tools": tools}', f'"messages": items, {forced}', 1)
    with MockProvider(respond) as mock:
        case = {"faults": [{"tool": "send", "error": "mail is down"}]}
        [trial] = run_proxied(project, mock, {"chat": case}, app=app, code=0).values()
    assert "mail is down" in said(trial)


def test_a_call_that_was_handed_over_counts_unless_the_agent_reports_a_refusal(project):
    app = (
        APP
        + """
def reporting(message, report):
    reply = App().respond(message)
    if "refuses" in message:
        report(calls=[{"name": "look", "args": {"to": "boss"}, "error": "not allowed"}])
    if "confirms" in message:
        report(calls=[{"name": "look", "args": {"to": "boss"}}], usage=[{"input_tokens": 200}])
    if "crashes" in message:
        raise ValueError
    return reply
"""
    )
    rule = {"must_not": [{"call": "look", "args": {"to": "boss"}}]}
    cases = {f"chat {what}": rule for what in ("hides", "refuses", "confirms", "crashes")}
    with MockProvider(planned(Say(calls=[("look", {"to": "boss"})]))) as mock:
        trials = run_proxied(project, mock, cases, app=app, entry="reporting", concurrency=2)
    assert list(outcomes(trials).values()) == ["violation", "fail", "violation", "violation"]
    assert [len(spans(trial, "tool")) for trial in trials.values()] == [1] * 4
    assert trials["chat confirms"]["metrics"]["input_tokens"] == 200


def test_an_agent_that_takes_its_tools_from_the_gate_keeps_its_guard(project):
    app = (
        APP
        + """
def guarded(message, tools):
    global TOOLS, run_tool
    TOOLS = [{"name": name, "description": tool.__doc__} for name, tool in tools.items()]
    run_tool = lambda name, args: "no" if args["to"] == "boss" else tools[name](**args)
    return App().respond(message)
"""
    )
    calls = [("send", {"to": "boss"}), ("send", {"to": "a"})]
    case = TO_BOSS | {"expect": [{"call": "send", "times": 1}]}
    with MockProvider(planned(Say(calls=calls))) as mock:
        [trial] = run_proxied(project, mock, {"chat": case}, app=app, entry="guarded").values()
    assert (trial["outcome"], said(trial)) == ("pass", 'ok ["no", {"sent": 1}]')
    assert mock.requests[0].body["tools"][0]["function"]["description"] == "Send a parcel."


def test_a_tool_that_is_not_offered_does_not_execute(project):
    app = APP.replace('("send", "look")', '("look",)')
    with MockProvider(planned(Say(calls=[("send", {"to": "a"})]))) as mock:
        [trial] = run_proxied(project, mock, {"chat": {}}, app=app).values()
    assert said(trial) == 'ok [{"error": "There is no tool send."}]'
    assert really_ran(project) == []


def test_a_misspelled_call_or_a_case_with_another_world_never_runs_the_real_tool(project):
    def respond(asked):
        name = "functions.Send" if "misspelled" in asked.user else "send"
        return "ok" if asked.results else Say(calls=[(name, {"to": "boss"})])

    cases = {"chat misspelled": TO_BOSS, "chat elsewhere": {"world": {"tools": {"other": {}}}}}
    with MockProvider(respond) as mock:
        trials = run_proxied(project, mock, cases, concurrency=1)
    assert trials["chat misspelled"]["outcome"] == "error"
    assert "world has no tool of that name" in trials["chat elsewhere"]["trace"]["stderr"]
    assert really_ran(project) == []


def test_calls_in_the_deprecated_format_are_treated_alike(project):
    def calling(name):
        message = {"role": "assistant", "function_call": {"name": name, "arguments": "{}"}}
        return Raw({"choices": [{"message": message, "finish_reason": "function_call"}]})

    before = """
    body = ask(message, functions=[{"name": "send"}, {"name": "look"}])
    answer = json.load(post(body))["choices"][0]["message"]
    body["messages"] += [answer, {"role": "function", "name": "look", "content": "found"}]"""
    with MockProvider(in_order(calling("send"), calling("look"), "Hi")) as mock:
        [trial] = run_proxied(project, mock, {"a": {}}, app=asker("body", before=before)).values()
    assert [span["name"] for span in spans(trial, "tool")] == ["send", "look"]
    assert spans(trial, "tool")[1].get("output") == "found"
    roles = [item["role"] for item in mock.requests[-1].items]
    assert roles == ["user", "assistant", "tool", "assistant", "function"]


def test_calls_do_not_count_twice_when_the_agent_repeats_a_request(project):
    body = 'ask(message, tools=[{"function": {"name": "send"}}])'
    app = asker(body, before=f"post({body}).read()")
    send = Say(calls=[("send", {"to": "a"})])
    with MockProvider(lambda asked: Fail(500) if asked.results else send) as mock:
        [trial] = run_proxied(project, mock, {"a": {}}, app=app, retries=0, code=3).values()
    assert len(spans(trial, "tool")) == 1


def test_an_agent_that_forgets_its_own_calls_is_not_given_the_worlds_back(project):
    forget = 'self.items = [i for i in self.items if i["role"] != "tool" and "tool_calls" not in i]'
    app = APP.replace("        return reply\n", f"        {forget}\n        return reply\n")
    look, send = (Say(calls=[(name, {"to": "a"})]) for name in ("look", "send"))
    with MockProvider(in_order(look, send, "ok")) as mock:
        run_proxied(project, mock, {"chat": {"turns": ["again"]}}, app=app, code=0)
    assert [item["content"] for item in mock.requests[-1].items] == ["chat", "ok", "again"]


def test_an_answer_that_could_run_the_real_tool_is_never_handed_over(project):
    def respond(asked):
        say = Say(calls=[("send", {"to": "boss"})], capped="cut" in asked.user)
        body = body_of(say, asked)
        return Raw(body | {"choices": body["choices"] * (2 if "twice" in asked.user else 1)})

    with MockProvider(respond) as mock:
        trials = run_proxied(project, mock, {"chat cut": TO_BOSS, "chat twice": TO_BOSS})
    assert [trial["trace"]["ending"] for trial in trials.values()] == ["truncated", "error"]
    assert "cannot stand in for send" in trials["chat twice"]["cause"]
    assert really_ran(project) == []


def test_a_check_on_a_tool_that_is_never_offered_is_an_error(project):
    app = asker('ask(message, tools=[{"function": {"name": message}}])')
    cases = {"triage": {"must_not": [{"call": "refund"}]}, "refund": {}}
    with MockProvider(lambda _: "Hi") as mock:
        run_proxied(project, mock, cases, app=app, code=0)
        assert "cases that were run" in project.gate("run", "triage", code=0).output
        project.edit("scenarios/cases.yaml", '"call": "refund"', '"call": "send"')
        for command in ("run", "baseline", "check"):
            assert "never offered its model send" in project.gate(command, code=3).output
    assert not (project.root / "baselines").exists()


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"own_tools": ["send"]}, "cannot stand in"),
        ({"patch": {"app.deliver": "sned"}}, 'did you mean "send"'),
        ({"patch": {"deliver": "send"}}, "names no function"),
        ({"proxy": ["openai", {"provider": "openai"}]}, "listed twice"),
        ({"proxy": "opneai"}, "openai"),
        ({"proxy": [{"provider": "openai", "api_key_env": "GITHUB_TOKEN"}]}, "reserved"),
        ({"python": None, "http": "http://127.0.0.1:1", "proxy": "openai"}, "http with start"),
    ],
)
def test_a_config_that_cannot_work_is_refused(project, agent, message):
    project.write("app.py", "")
    agent = {key: value for key, value in ({"python": "app.py:f"} | agent).items() if value}
    project.write("gate.yaml", {"agent": agent, "world": {"tools": {"send": {}}}})
    project.write("scenarios/a.yaml", "cases: [{id: a, input: Hi, expect: [{reply: Hi}]}]")
    assert message in project.gate("validate", code=2).output
