"""The same work, written down for each contender."""

import json
from pathlib import Path

from benchmarks.speed.install import EVALS, GATE, NODE, PROMPTFOO

IN_FLIGHT = 64
PROXY_IN_FLIGHT = 32
_HERE = Path(__file__).parent

AGENT = """
def respond(message, tools):
    for _ in range(2):
        tools.get_order(order_id=message)
        tools.close_order(order_id=message)
    tools.get_order(order_id=message)
    return "Done."
"""


def _write(file: Path, content: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def one_turn(folder: Path, url: str, count: int) -> dict[str, list[object]]:
    """Each contender's command for `count` questions with one `contains` check apiece."""
    questions = [f"Where is order {number}?" for number in range(count)]
    _write(folder / "questions.json", questions)
    _write(
        folder / "gate.yaml",
        {"agent": {"model": "mock", "base_url": url}, "concurrency": IN_FLIGHT},
    )
    case = "- id: q{}\n  input: {}\n  expect:\n  - reply: {{$contains: shipped}}\n"
    _write(
        folder / "scenarios/cases.yaml",
        "cases:\n" + "".join(case.format(*each) for each in enumerate(questions)),
    )
    test = "- vars: {{question: '{}'}}\n  assert:\n  - {{type: contains, value: shipped}}\n"
    provider = {"id": "openai:chat:mock", "config": {"apiBaseUrl": url, "apiKey": "none"}}
    head = f"prompts: ['{{{{question}}}}']\nproviders: [{json.dumps(provider)}]\ntests:\n"
    _write(folder / "promptfooconfig.yaml", head + "".join(map(test.format, questions)))
    promptfoo = [NODE / "bin/node", PROMPTFOO / "node_modules/.bin/promptfoo", "eval"]
    return {
        "gate": [GATE / "bin/gate", "run"],
        "bare": [GATE / "bin/python", _HERE / "bare.py", url, IN_FLIGHT],
        "pydantic-evals": [EVALS / "bin/python", _HERE / "with_pydantic_evals.py", url, IN_FLIGHT],
        "promptfoo": [*promptfoo, "--no-cache", "--no-table", "--no-progress-bar", "-j", IN_FLIGHT],
    }


def own_client(folder: Path, url: str, count: int, *, proxy: bool) -> list[object]:
    """The same questions for a Python agent that calls the mock, through the proxy or directly."""
    command = one_turn(folder, url, count)["gate"]
    _write(folder / "agent.py", (_HERE / "own_client.py").read_text("utf-8"))
    route = {"proxy": "openai"} if proxy else {"env": ["OPENAI_BASE_URL"]}
    agent = {"python": "agent.py:respond", **route}
    _write(folder / "gate.yaml", {"agent": agent, "concurrency": PROXY_IN_FLIGHT})
    return ["env", f"OPENAI_BASE_URL={url}", "OPENAI_API_KEY=not-a-real-key", *command]


def five_calls(folder: Path, state_bytes: int) -> list[object]:
    """1,000 cases whose Python agent reads and changes one order among many."""
    order = {"status": "open", "item": "A pair of walking boots, size 42", "total": 129.5}
    count = state_bytes // len(json.dumps({"A-00000": order}))
    orders = {f"A-{number:05}": order for number in range(count)}
    by_id = {"type": "object", "properties": {"order_id": {"type": "string"}}}
    closing = {"set": "state.orders[args.order_id].status", "value": "closed"}
    tools = {
        "get_order": {"parameters": by_id, "returns": "{{ state.orders[args.order_id] }}"},
        "close_order": {"parameters": by_id, "effects": [closing], "returns": "closed"},
    }
    _write(folder / "world.json", {"state": {"orders": orders}, "tools": tools})
    _write(folder / "gate.yaml", {"agent": {"python": "agent.py:respond"}, "world": "world.json"})
    _write(folder / "agent.py", AGENT)
    names = [f"A-{number * 7919 % count:05}" for number in range(1000)]
    cases = [
        {
            "id": f"c{place}",
            "input": name,
            "expect": [{"state": {"orders": {name: {"status": "closed"}}}}],
        }
        for place, name in enumerate(names)
    ]
    _write(folder / "scenarios/cases.json", {"cases": cases})
    return [GATE / "bin/gate", "run"]
