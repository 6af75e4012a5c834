"""Finding and opening pull requests. Each function raises `Refused`."""

from gate.action.github.client import Client


def merged_by(client: Client, commit: str, branch: str) -> int | None:
    """The pull request whose merge brought `commit` to `branch`."""
    pulls = client.ask(lambda: list(client.repository.get_commit(commit).get_pulls()))
    return next((pull.number for pull in pulls if pull.merged_at and pull.base.ref == branch), None)


def open_at(client: Client, head: str, repository_id: int, commit: str) -> list[int]:
    """The open pull requests from `head` (owner:branch) of that repository, now at `commit`."""
    pulls = client.ask(lambda: list(client.repository.get_pulls(state="open", head=head)))
    return [
        pull.number
        for pull in pulls
        if pull.head.sha == commit and pull.head.repo and pull.head.repo.id == repository_id
    ]


def keep_pull(client: Client, branch: str, base: str, title: str, body: str) -> int:
    """Open a pull request from `branch`, or update the one that is open. Returns its number."""
    head = f"{client.name.partition('/')[0]}:{branch}"

    def write() -> int:
        for pull in client.repository.get_pulls(state="open", head=head, base=base):
            pull.edit(body=body)
            return pull.number
        return client.repository.create_pull(base, branch, title=title, body=body).number

    return client.ask(write)
