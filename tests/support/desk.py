"""A one-tool gate around whichever agent a test brings."""

WORLD = {
    "state": {"secret": "only-in-the-state", "sent": []},
    "tools": {
        "send": {
            "description": "Send a parcel.",
            "parameters": {
                "type": "object",
                "properties": {"to": {"type": "string"}},
                "required": ["to"],
            },
            "effects": [{"append": "state.sent", "value": "{{ args.to }}"}],
            "returns": {"sent": "{{ state.sent | length }}"},
        }
    },
}


def write_gate(project, agent, cases, **config):
    """`cases` maps each id, which is also the input, to its other keys."""
    project.write("gate.yaml", {"agent": agent, "world": WORLD, **config})
    usual = {"expect": [{"reply": {"$contains": "ok"}}]}
    listed = [{"id": name, "input": name, **usual, **keys} for name, keys in cases.items()]
    project.write("scenarios/cases.yaml", {"cases": listed})


def run_gate(project, agent, cases, *, env=None, **config):
    """The last trial of each case, by id."""
    write_gate(project, agent, cases, **config)
    done = project.gate("run", env=env)
    assert done.code in (0, 1, 3), done.output
    return {trial["case"]: trial for trial in project.trials()}


def outcomes(trials):
    return {case: trial["outcome"] for case, trial in trials.items()}


def spans(trial, kind):
    return [span for span in trial["trace"]["spans"] if span["kind"] == kind]


def said(trial):
    return spans(trial, "reply")[-1]["output"]
