"""Finding and opening pull requests. Each function raises `GitHubError`."""

from gate.action.github.client import Client


def merged_by(client: Client, commit: str, branch: str) -> int | None:
    """Return the number of the pull request whose merge brought `commit` to `branch`, or None."""
    pulls = client.ask(lambda: list(client.repository.get_commit(commit).get_pulls()))
    return next((pull.number for pull in pulls if pull.merged_at and pull.base.ref == branch), None)


def open_at(client: Client, head: str, repository_id: int, commit: str) -> list[int]:
    """Return the open pull requests from `head` (owner:branch) of that repository at `commit`."""
    pulls = client.ask(lambda: list(client.repository.get_pulls(state="open", head=head)))
    return [
        pull.number
        for pull in pulls
        if pull.head.sha == commit and pull.head.repo and pull.head.repo.id == repository_id
    ]


def ensure_pull(client: Client, branch: str, base: str, title: str, body: str) -> int:
    """Open a pull request from `branch`, unless one is open, and return its number."""
    head = f"{client.name.partition('/')[0]}:{branch}"

    def write() -> int:
        for pull in client.repository.get_pulls(state="open", head=head, base=base):
            return pull.number
        return client.repository.create_pull(base, branch, title=title, body=body).number

    return client.ask(write)
