"""Approvals and permissions on a pull request. Each function raises `GitHubError`."""

from gate.action.github.client import Client, GitHubError

# A review that only comments does not change its author's earlier decision.
_DECISIONS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


def is_approved(client: Client, number: int, head: str | None) -> bool:
    """Return whether someone with write access, other than the author, approves commit `head`.

    If `head` is None, the pull request's newest commit is used.
    """

    def approvers() -> list[str]:
        pull = client.repository.get_pull(number)
        latest = {
            review.user.login: review
            for review in pull.get_reviews()
            if review.user and review.state in _DECISIONS
        }
        return [
            login
            for login, review in latest.items()
            if review.state == "APPROVED"
            and review.commit_id == (head or pull.head.sha)
            and login != pull.user.login
        ]

    return any(_access(client, login) in ("admin", "write") for login in client.ask(approvers))


def is_by_admin(client: Client, number: int) -> bool:
    author = client.ask(lambda: client.repository.get_pull(number).user.login)
    return _access(client, author) == "admin"


def _access(client: Client, login: str) -> str:
    try:
        return client.ask(lambda: client.repository.get_collaborator_permission(login))
    except GitHubError as failure:
        if failure.status == 404:  # an app, or an account that is gone
            return "none"
        raise
