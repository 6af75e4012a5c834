import pytest

from gate.action.github.client import Client, GitHubError
from gate.action.github.comments import upsert_comment
from tests.support.github import BOT, READ_ONLY, Refusal
from tests.support.github_repository import NAME

AT_ONCE = {"Retry-After": "0"}


def openings(pull):
    return [comment.body.split("\n")[0] for comment in pull.comments]


def test_our_comment_is_found_on_a_later_page(github, client, pull):
    for _ in range(105):
        github.comment(pull, "reader", "Looks fine.")
    github.comment(pull, None, "From an account that is gone.")
    upsert_comment(client, 1, "check", "First")
    upsert_comment(client, 1, "check", "Second")
    assert openings(pull)[106:] == ["Second"]
    assert any(exchange.query.get("page") == "2" for exchange in github.exchanges)


@pytest.mark.parametrize("login", [BOT, "maintainer", "our-app[bot]"])
def test_only_our_own_comment_is_edited(github, client, pull, login):
    github.login = login
    upsert_comment(client, 1, "check", "First")
    ours = pull.comments.pop()
    for other in {BOT, "reader", "other-app[bot]"} - {login}:
        github.comment(pull, other, ours.body)
    github.comment(pull, login, f"{ours.body}\n\nQuoted by another workflow.")
    pull.comments.append(ours)
    upsert_comment(client, 1, "check", "Second")
    assert [comment for comment in pull.comments if "Second" in comment.body] == [ours]


def test_each_topic_has_its_own_comment(client, pull):
    topics = ["check:gate.yaml", "check:a b/--> é/gate.yaml"]
    for turn in range(2):
        for topic in topics:
            upsert_comment(client, 1, topic, f"{topics.index(topic)} {turn}")
    assert openings(pull) == ["0 1", "1 1"]
    assert all(comment.body.count("-->") == 1 for comment in pull.comments)


def test_the_run_of_an_older_commit_leaves_the_newest_comment_alone(github, client, pull):
    old, new = github.tip("change"), github.push({"change.txt": "2\n"}, "change")
    for head, body in ((old, "Old"), (new, "New"), (old, "Old again")):
        upsert_comment(client, 1, "check", body, head=head)
    assert openings(pull) == ["New"]


def test_a_comment_that_was_saved_before_a_bad_gateway_is_not_repeated(github, client, pull):
    def save_then_fail():
        github.comment(pull, BOT, github.exchanges[-1].body["body"])
        raise Refusal(502, "Bad Gateway", headers=AT_ONCE)

    github.before("POST", "comments", save_then_fail)
    upsert_comment(client, 1, "check", "Once")
    assert openings(pull) == ["Once"]


@pytest.mark.parametrize("status", [403, 429, 503])
def test_throttling_is_waited_out_but_not_for_ever(github, client, pull, status):
    github.fail("GET", "comments", status, headers=AT_ONCE, times=5)
    with pytest.raises(GitHubError) as raised:
        upsert_comment(client, 1, "check", "Lost")
    assert raised.value.status is None
    upsert_comment(client, 1, "check", "Posted")
    assert openings(pull) == ["Posted"]


def test_a_limit_that_lifts_in_an_hour_is_not_waited_for(github, client, pull):
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "99999999999"}
    github.fail("GET", "comments", 403, "API rate limit exceeded", headers=spent)
    with pytest.raises(GitHubError, match="rate limit"):
        upsert_comment(client, 1, "check", "Lost")
    assert len(github.exchanges) == 1


def test_a_final_refusal_keeps_its_cause_and_is_not_retried(github, client, pull):
    with pytest.raises(GitHubError, match=r"422.*too long"):
        upsert_comment(client, 1, "check", "x" * 65536)
    github.permissions = READ_ONLY
    with pytest.raises(GitHubError, match=r"403.*not accessible"):
        upsert_comment(client, 1, "check", "Hello")
    assert github.writes() == [("POST", 422), ("POST", 403)]
    with pytest.raises(GitHubError, match=r"401.*Bad credentials"):
        upsert_comment(Client(github.api, NAME, "wrong"), 1, "check", "Hello")
