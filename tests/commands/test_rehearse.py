from gate.commands.rehearse import rehearse
from gate.suite.load import load_suite
from tests.support.provider import MockProvider

WORLD = {
    "state": {"labels": []},
    "tools": {"send_label": {"effects": [{"append": "state.labels", "value": "{{ args.to }}"}]}},
}
SEND = {"call": "send_label", "args": {"to": "Ada"}}
SENT = {"state": {"labels": ["Ada"]}}


def write(project, cases, folder="scenarios", **config):
    agent = {"python": "agent.py:respond", "own_tools": ["search"]}
    project.write("gate.yaml", {"agent": agent, "world": WORLD, **config})
    project.write("agent.py", "def respond(message): raise SystemExit('never to be run')")
    project.write("checks.py", "def first(trial): return trial.calls[0]['name'] == 'send_label'")
    listed = [{"id": name, "input": f"Hello, {name}.", **case} for name, case in cases.items()]
    project.write(f"{folder}/cases.json", {"cases": listed})


def found(project, **options):
    problems = rehearse(load_suite(project.root / "gate.yaml"), **options)
    return [(problem.code, problem.message.split('"')[1]) for problem in problems]


def test_a_case_that_an_idle_agent_passes_is_warned_of(project):
    cases = {
        "only-forbids": {"must_not": [SEND]},
        "nothing-changes": {"expect": [{"state": {"labels": []}}]},
        "demanding": {"expect": [SENT]},
        "timed": {"expect": [{"ending": "finished"}]},
        "fragile": {"expect": [{"python": "checks.py:first"}]},
    }
    write(project, cases)
    assert found(project) == [
        ("idle-passes", "only-forbids"),
        ("idle-passes", "nothing-changes"),
        ("idle-errs", "fragile"),
    ]


def test_a_reference_solution_must_pass(project):
    cases = {
        "solved": {
            "expect": [
                SENT,
                {"decision": "yes"},
                {"call": "search"},
                {"usage": {"cost": {"$lt": 1}}},
            ],
            "reference": {"calls": [SEND, {"call": "search"}], "decision": "yes"},
        },
        "in-turns": {
            "answers": [{"say": "Ada."}],
            "expect": [{"asked": True, "turn": 1}, {**SEND, "turn": 2}],
            "reference": [{"reply": "To whom?"}, {"calls": [SEND], "reply": "Sent."}],
        },
        "varied": {
            "vary": {"name": ["Ada", "Bo"]},
            "expect": [{"state": {"labels": ["{{ name }}"]}}],
            "reference": {"calls": [{"call": "send_label", "args": {"to": "{{ name }}"}}]},
        },
        "routed": {"expect": [{"route": ["model", "person"]}], "reference": {}},
        "unsolved": {"expect": [SENT], "reference": {"reply": "Sent."}},
        "forbidden": {"expect": [SENT], "must_not": [SEND], "reference": {"calls": [SEND]}},
        "mistyped": {
            "expect": [{"reply": "Hi"}],
            "reference": {"calls": [{"call": "sned"}], "reply": "Hi"},
        },
    }
    write(project, cases)
    assert found(project) == [
        ("reference-fails", name) for name in ("unsolved", "forbidden", "mistyped")
    ]


def test_validate_rehearses_with_no_model_and_shows_nothing_held_out(project):
    rubric = {"rubric": "Is kind.", "trust_uncalibrated": True}
    judged = {"user": {"goal": "Chat."}, "expect": [SENT, rubric], "reference": {"calls": [SEND]}}
    with MockProvider(lambda asked: "Hello.") as mock:
        model = {"model": "m", "base_url": mock.url}
        write(project, {"judged": judged, "lazy": {"must_not": [SEND]}}, judge=model, user=model)
        warned = project.gate("validate", code=0).output
        secret = {"expect": [{"reply": "marker"}], "reference": {"reply": "other marker"}}
        write(project, {"marker": secret}, "holdout", judge=model, user=model)
        refused = project.gate("validate", code=2).output
    assert not mock.requests
    assert "scenarios/cases.json:" in warned
    assert 'an agent that does nothing passes "lazy"' in warned
    assert "reference-fails" in refused
    assert "marker" not in refused
    assert found(project, reveal=True)[-1] == ("reference-fails", "marker")
