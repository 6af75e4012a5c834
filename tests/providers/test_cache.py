import pytest

from tests.providers.harness import executed, model_agent, said, spans
from tests.support.provider import Fail, MockProvider, Say, in_order


def look_up_then_answer(asked):
    return "Done" if asked.results else Say(calls=[("get_order", {"order_id": "A-22"})])


@pytest.fixture
def mock():
    with MockProvider(look_up_then_answer) as mock:
        yield mock


@pytest.fixture
def run(mock, tmp_path):
    """Plays a trial with a new agent, and gives its trace and how many requests it made."""

    def run(agent=None, cached=True, **case):
        before = len(mock.requests)
        with model_agent(mock.url, cache=tmp_path, agent=agent, retries=0) as trial:
            return trial(cached=cached, **case)[0], len(mock.requests) - before

    return run


def test_a_repeated_trial_asks_for_nothing_and_still_runs_its_tools(run):
    (first, paid), (second, paid_again) = run(), run()
    assert (paid, paid_again) == (2, 0)
    assert (said(second), executed(second)) == (said(first), executed(first))
    assert [span.details.get("cached") for span in spans(second, "model")] == [True, True]


@pytest.mark.parametrize(
    "other",
    [
        {"number": 1},
        {"cached": False},
        {"input": "Another"},
        {"params": {"temperature": 0}},
        {"agent": {"system": "Be rude."}},
        {"agent": {"model": "large"}},
        {"agent": {"api": "anthropic"}},
        {"agent": {"descriptions": {"refund": "Pay."}}},
    ],
    ids=str,
)
def test_any_difference_is_a_new_request(run, other):
    run()
    assert run(**other)[1] == 2


def test_a_failure_is_not_kept(run, mock):
    mock.respond = in_order(Fail(), "Hi")
    assert [run()[0].ending, run()[0].ending] == ["error", "finished"]


@pytest.mark.parametrize("damage", ["", "[]", '{"version": 2}', '{"version": 1, "body": "{}"}'])
def test_a_damaged_entry_is_asked_for_again(run, tmp_path, damage):
    run()
    for entry in tmp_path.rglob("*.json"):
        entry.write_text(damage, encoding="utf-8")
    assert (run()[1], run()[1]) == (2, 0)


@pytest.mark.slow
def test_the_command_caches_only_when_asked_and_never_a_held_out_case(project, mock):
    mock.respond = lambda asked: f"About {asked.user}"
    project.write("gate.yaml", {"agent": {"model": "small", "base_url": mock.url}})
    for folder in ("scenarios", "holdout"):
        case = {"id": folder, "input": folder, "expect": [{"ending": "finished"}]}
        project.write(f"{folder}/cases.json", {"cases": [case]})
    for flags in (["--cache"], ["--cache"], []):
        project.gate("run", "--trials", "2", *flags, code=0)
    asked = [request.user for request in mock.requests]
    assert (asked.count("scenarios"), asked.count("holdout")) == (4, 6)
