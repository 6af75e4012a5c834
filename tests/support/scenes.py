"""Cases and traces built by hand, for scoring without running an agent."""

from pathlib import Path

from gate.checks.scorer import Scorer
from gate.errors import Location
from gate.records.case import BoundCase, Case
from gate.records.config import Config
from gate.records.trace import Span, Trace, state_changes
from gate.records.world import World
from gate.syntax.trees import merged

ORDER = {"order_id": {"type": "string"}}
WORLD = World.model_validate(
    {
        "state": {"orders": {"A-22": {"status": "delivered", "total": 80}}, "labels": []},
        "tools": {
            "read_policy": {},
            "get_order": {"parameters": {"type": "object", "properties": ORDER}},
            "send_label": {"effects": [{"append": "state.labels", "value": {"order": "A-22"}}]},
            "escalate": {"writes": True},
            "refund": {
                "effects": [{"set": "state.refunded", "value": True}],
                "parameters": {
                    "type": "object",
                    "properties": {
                        **ORDER,
                        "amount": {"type": "number"},
                        "method": {"enum": ["card", "credit"], "default": "card"},
                    },
                },
            },
        },
    }
)


def call(name, error=None, output=None, turn=1, **args):
    writes = name in WORLD.tools and WORLD.tools[name].writing
    fields = {"input": args, "output": output, "error": error, "details": {"writes": writes}}
    return {"kind": "tool", "name": name, "turn": turn, **fields}


def say(text, turn=1, name="reply", **fields):
    details = {"fields": fields} if fields else {}
    return {"kind": "reply", "name": name, "turn": turn, "output": text, "details": details}


def model(name="small", **usage):
    return {"kind": "model", "name": name, "usage": usage or None}


def trace(*spans, state=None, **fields):
    """A trace of these spans. `state` is what they changed, laid over the world's."""
    return Trace(
        spans=[Span.model_validate({"id": number, **span}) for number, span in enumerate(spans)],
        changes=state_changes(WORLD.state, merged(WORLD.state, state or {})),
        **fields,
    )


def bound(config=None, root=Path(), **case):
    agent = {"python": "agent.py:respond", "own_tools": ["search"]}
    return BoundCase(
        id="case",
        set="scenarios",
        case=Case.model_validate({"id": "case", "input": "About order A-22.", **case}),
        world=WORLD,
        config=Config.model_validate({"agent": agent, **(config or {})}),
        root=root,
        location=Location("scenarios/cases.yaml", 1),
    )


def scored(what, **case):
    scorer = Scorer(None)
    try:
        return scorer.score(bound(**case), what)
    finally:
        scorer.close()
