import pytest

from gate.action.github.client import GitHubError
from gate.action.github.reviews import is_approved, is_by_admin

APPROVAL = ("maintainer", "APPROVED")


@pytest.mark.parametrize(
    ("reviews", "counts"),
    [
        ([], False),
        ([APPROVAL], True),
        ([("owner", "APPROVED")], True),
        ([("author", "APPROVED")], False),
        ([("reader", "APPROVED")], False),
        ([("github-actions[bot]", "APPROVED"), (None, "APPROVED")], False),
        ([("maintainer", "COMMENTED")], False),
        ([APPROVAL, ("maintainer", "COMMENTED")], True),
        ([APPROVAL, ("maintainer", "CHANGES_REQUESTED")], False),
        ([APPROVAL, ("maintainer", "DISMISSED")], False),
        ([("maintainer", "CHANGES_REQUESTED"), APPROVAL], True),
    ],
)
def test_whose_approval_counts(github, client, pull, reviews, counts):
    for login, state in reviews:
        github.review(pull, login, state)
    assert is_approved(client, 1, github.tip("change")) is counts


def test_a_withdrawal_on_a_later_page_counts(github, client, pull):
    github.review(pull, *APPROVAL)
    pull.reviews *= 100
    github.review(pull, "maintainer", "CHANGES_REQUESTED")
    assert not is_approved(client, 1, None)


def test_an_approval_is_of_one_commit(github, client, pull):
    github.review(pull, *APPROVAL)
    assert is_approved(client, 1, None)
    newer = github.push({"change.txt": "2\n"}, "change")
    assert not is_approved(client, 1, newer)
    assert not is_approved(client, 1, None)


def test_a_failed_request_raises_an_error(github, client, pull):
    github.review(pull, *APPROVAL)
    github.fail("GET", "permission", 403)
    with pytest.raises(GitHubError):
        is_approved(client, 1, None)


def test_an_admin_is_distinguished_from_a_writer(client, pull):
    assert not is_by_admin(client, 1)
    pull.author = "owner"
    assert is_by_admin(client, 1)
