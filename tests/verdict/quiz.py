"""A gate whose agent answers each case as a file in its repository says."""

import json

AGENT = """
    import json
    from pathlib import Path
    from random import Random

    class ProviderError(Exception):
        pass

    def respond(message, seed):
        answers = json.loads(Path(__file__).with_name("answers.json").read_text())
        answers |= json.loads(Path({provider!r}).read_text())
        answer = answers.get(message, "right")
        if answer == "outage":
            raise ProviderError("overloaded")
        if answer == "unsure":
            answer = Random(f"{{message}} {{seed}}").choice(["right"] * 3 + ["wrong"])
        if answer == "seldom":
            answer = Random(f"{{message}} {{seed}}").choice(["right"] + ["wrong"] * 4)
        return {{"reply": answer, "usage": {{"model": "quiz", "output_tokens": len(answer)}}}}
"""


class Quiz:
    def __init__(self, project, names="abcd", **config):
        self.project = project
        self._provider = project.root.parent / "provider.json"
        self.provider()
        self.configure(**config)
        project.write(".gitignore", ".gate/\n__pycache__/\n")
        project.write("agent/quiz.py", AGENT.format(provider=str(self._provider)))
        self.cases(names)
        self.answers()

    def configure(self, **config):
        agent = {"python": "agent/quiz.py:respond"}
        rules = [{"reply": {"$contains": "secret"}}]
        self.project.write(
            "gate.yaml", {"agent": agent, "must_not": rules, "concurrency": 1, **config}
        )

    def cases(self, names, **wanted):
        cases = [
            {"id": n, "input": n, "expect": [{"reply": {"$contains": wanted.get(n, "right")}}]}
            for n in names
        ]
        self.project.write("scenarios/quiz.yaml", {"cases": cases})

    def answers(self, **answers):
        self.project.write("agent/answers.json", answers)

    def provider(self, **answers):
        """Answers that change for every commit's agent alike."""
        self._provider.write_text(json.dumps(answers), encoding="utf-8")

    @property
    def text(self):
        return self.project.read("baselines/baseline.json")

    @property
    def entries(self):
        return json.loads(self.text)["cases"]

    @property
    def counts(self):
        return {name: (e["passes"], e["trials"]) for name, e in self.entries.items()}

    @property
    def ran(self):
        return {trial["case"] for trial in self.project.trials()}
