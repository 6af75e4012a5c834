from gate.action.github.comments import upsert_comment
from tests.support.github import Exchange
from tests.support.github_description import description


def test_a_departure_from_the_description_is_noticed(outside, github, client, pull):
    described = description(outside / "github/openapi-subset.json")
    upsert_comment(client, 1, "check", "Hello")
    sound = github.exchanges[-1]
    assert described.faults(sound) == []
    for fault in (
        {"path": "/repos/acme/desk/nothing"},
        {"query": {"pages": "2"}},
        {"body": {"text": "Hello"}},
        {"status": 200},
        {"reply": sound.reply | {"user": {"login": "reader"}}},
    ):
        assert described.faults(Exchange(**vars(sound) | fault)), fault
