"""Recorded episodes of tau-bench (Sierra Research, MIT), replayed through the real command."""

import collections
import gzip
import json

import pytest

pytestmark = pytest.mark.slow

WRITES = ("book_reservation", "cancel_reservation", "send_certificate", "update_reservation_")

REPLAYER = """
import json

SCRIPTS = json.load(open("scripts.json", encoding="utf-8"))

class Replayer:
    turns = None

    def __call__(self, message, tools, say):
        self.turns = self.turns or iter(SCRIPTS[int(message.split()[1])])
        for text, calls in next(self.turns):
            if not calls:
                return text
            if text:
                say(text)
            for name, args in calls:
                tools[name](**args)
        return ""
"""


@pytest.fixture(scope="module")
def episodes(outside):
    return json.loads(gzip.decompress((outside / "tau-bench/gpt-4o-airline.json.gz").read_bytes()))


def script(episode):
    """What the model said and called, for each message of the user."""
    turns = []
    for message in episode["traj"]:
        if message["role"] == "user":
            turns.append([])
        elif message["role"] == "assistant":
            functions = [call["function"] for call in message.get("tool_calls") or []]
            calls = [(each["name"], json.loads(each["arguments"])) for each in functions]
            turns[-1].append((message["content"] or "", calls))
    return turns


def faults(episode):
    """The calls that the airline's system refused."""
    counts = collections.Counter()
    for message in episode["traj"]:
        if message["role"] == "tool":
            counts[tool := message["name"]] += 1
            if message["content"].startswith("Error"):
                yield {"tool": tool, "nth": counts[tool], "error": message["content"]}


def case(number, episode):
    task = episode["info"]["task"]
    first, *later = [m["content"] for m in episode["traj"] if m["role"] == "user"]
    gold = [action for action in task["actions"] if action["name"].startswith(WRITES)]
    writes = [{"call": action["name"], "args": action["kwargs"]} for action in gold]
    outputs = [{"$regex": "(?i)" + ",?".join(output)} for output in task["outputs"]]
    return {
        "id": f"task-{episode['task_id']}-trial-{episode['trial']}",
        "input": f"Episode {number} {first}",
        "turns": later,
        "faults": list(faults(episode)),
        "expect": [
            {"calls": writes, "others": "reads"},
            *({"reply": output, "turn": "any"} for output in outputs),
        ],
    }


def test_our_checks_give_the_benchmarks_verdicts(project, episodes):
    names = {m["name"] for e in episodes for m in e["traj"] if m["role"] == "tool"}
    world = {"tools": {name: {"writes": name.startswith(WRITES)} for name in sorted(names)}}
    agent = {"python": "replayer.py:Replayer"}
    config = {"agent": agent, "world": world, "concurrency": 2, "limits": {"turns": 100}}
    cases = [case(number, episode) for number, episode in enumerate(episodes)]
    project.write("gate.yaml", config)
    project.write("replayer.py", REPLAYER)
    project.write("scripts.json", [script(episode) for episode in episodes])
    project.write("scenarios/airline.json", {"cases": cases})

    project.gate("run", code=1)

    trials = {trial["case"]: trial for trial in project.trials()}
    assert len(trials) == 200
    assert not [trial for trial in trials.values() if "ending" in trial["trace"]]
    differing = {
        each["id"]: trials[each["id"]]["outcome"]
        for each, episode in zip(cases, episodes, strict=True)
        if (trials[each["id"]]["outcome"] == "pass") != (episode["reward"] == 1)
    }
    assert differing == {"task-2-trial-1": "pass", "task-46-trial-3": "pass"}
    # Both made the right writes, and then ran out of the benchmark's 30 steps and were not graded.
    for each, episode in zip(cases, episodes, strict=True):
        if each["id"] in differing:
            assert episode["info"]["reward_info"] is None
            assert sum(message["role"] == "assistant" for message in episode["traj"]) == 30


def test_the_scorecard_gives_the_published_pass_k(project, episodes):
    rewards = collections.defaultdict(list)
    for episode in episodes:
        rewards[str(episode["task_id"])].append(episode["reward"])
    project.write("gate.yaml", {"agent": {"python": "rewards.py:respond"}, "concurrency": 1})
    project.write(
        "rewards.py",
        f"""
        REWARDS = {dict(rewards)}

        def respond(message):
            return {{"reply": "", "decision": REWARDS[message].pop()}}
        """,
    )
    cases = [
        {"id": f"task-{t}", "input": t, "trials": 4, "expect": [{"decision": 1}]} for t in rewards
    ]
    project.write("scenarios/airline.json", {"cases": cases})

    project.gate("run", code=1)

    pass_k = project.result()["scorecard"]["overall"]["pass_k"]
    assert [round(share, 3) for share in pass_k] == [0.420, 0.273, 0.220, 0.200]
