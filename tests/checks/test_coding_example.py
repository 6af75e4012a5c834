import re

import pytest

from gate.suite.load import load_suite
from tests.support.project import REPOSITORY
from tests.support.provider import MockProvider

EXAMPLE = REPOSITORY / "examples/coding"


@pytest.mark.slow
def test_the_example_passes_a_good_model_and_blocks_a_worse_one(project):
    cases = [bound.case for bound in load_suite(EXAMPLE / "gate.yaml").cases]
    replies = {case.input: case.reference.reply for case in cases if case.reference}

    def respond(asked):
        reply = replies.get(asked.user) or " ".join(re.findall(r"\d+", asked.user)) or "Slowly."
        return reply.replace("(index < rest)", "0") if "Be brief" in asked.system else reply

    project.copy(EXAMPLE)
    with MockProvider(respond) as mock:
        project.edit("gate.yaml", "http://127.0.0.1:11434/v1", mock.url)
        project.edit("gate.yaml", "concurrency: 2", "baseline: {trials: 3}")
        project.gate("baseline", code=0)
        assert list(project.statuses().values()) == ["passing"] * len(cases)
        project.edit("prompt.md", "You solve", "Be brief. You solve")
        project.gate("check", code=1)
    assert project.blocking() == {("regression", "split-the-bill")}
    assert "1/3 passed" in project.read(".gate/latest/comment.md")
