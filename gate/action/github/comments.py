"""One comment for each topic on a pull request, kept up to date."""

import re
from urllib.parse import quote

from github import GithubException, RateLimitExceededException
from github.IssueComment import IssueComment

from gate.action.github.client import Client

_DEFAULT_AUTHOR = "github-actions[bot]"
# The marker counts only on the last line, so that text quoted in a comment cannot forge it.
_MARKER = re.compile(r"\n<!-- agent-gate topic=(\S+) head=(\w*) -->\s*\Z")


def upsert_comment(
    client: Client, number: int, topic: str, body: str, *, head: str = "", create: bool = True
) -> None:
    """Create or update our comment on `topic`. `head` is the commit that `body` is about.

    A comment on the pull request's newest commit is never replaced by one on an older commit.
    Raises `GitHubError`.
    """
    key = quote(topic, safe="/:").replace("-", "%2D")
    text = f"{body.rstrip()}\n\n<!-- agent-gate topic={key} head={head} -->"

    def write() -> None:
        issue = client.repository.get_issue(number)
        ours = _ours(client, [c for c in issue.get_comments() if c.user and _marker(c)[0] == key])
        if ours is None:
            if create:
                issue.create_comment(text)
            return
        commented = _marker(ours)[1]
        if commented == head or commented != client.repository.get_pull(number).head.sha:
            ours.edit(text)

    client.ask(write)


def _marker(comment: IssueComment) -> tuple[str, str]:
    found = _MARKER.search(comment.body or "")
    return (found[1], found[2]) if found else ("", "")


def _ours(client: Client, marked: list[IssueComment]) -> IssueComment | None:
    login = _login(client, {comment.user.login for comment in marked}) if marked else None
    return next((comment for comment in marked if comment.user.login == login), None)


def _login(client: Client, candidates: set[str]) -> str:
    """Return the token's login. The REST API gives only a person's; an app must use GraphQL."""
    try:
        return client.github.get_user().login
    except GithubException as error:
        if error.status not in (403, 404) or isinstance(error, RateLimitExceededException):
            raise
    if any(login.endswith("[bot]") for login in candidates - {_DEFAULT_AUTHOR}):
        try:
            _, answer = client.github.requester.graphql_query("query { viewer { login } }", {})
        except GithubException:
            return _DEFAULT_AUTHOR
        return str(answer["data"]["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
    return _DEFAULT_AUTHOR
