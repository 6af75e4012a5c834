"""Committing through the API, not the checkout. Each function raises `GitHubError`."""

from collections.abc import Mapping
from urllib.parse import quote

from github import InputGitTreeElement
from github.GitRef import GitRef

from gate.action.github.client import Client, GitHubError

REJECTED_UPDATE = (403, 409, 422)
"""The statuses with which GitHub declines to move a branch."""


def tip_of(client: Client, branch: str) -> str:
    return client.ask(lambda: client.repository.get_git_ref(f"heads/{branch}").object.sha)


def commit_files(client: Client, parent: str, files: Mapping[str, str | None], message: str) -> str:
    """Create a commit on `parent`, on no branch yet, and return its id. None removes a file."""
    entries = [
        InputGitTreeElement(path, "100644", "blob", sha=None)
        if text is None
        else InputGitTreeElement(path, "100644", "blob", content=text)
        for path, text in files.items()
    ]

    def write() -> str:
        earlier = client.repository.get_git_commit(parent)
        # Without `base_tree` the commit would delete every other file.
        tree = client.repository.create_git_tree(entries, base_tree=earlier.tree)
        return client.repository.create_git_commit(message, tree, [earlier]).sha

    return client.ask(write)


def advance(client: Client, branch: str, commit: str) -> bool:
    """Fast-forward `branch` to `commit`. Return False if that would lose another commit."""
    try:
        _move(client, branch, commit, force=False)
    except GitHubError as failure:
        # GitHub has no error code for this, only its message.
        if failure.status in REJECTED_UPDATE and "fast forward" in failure.reason.replace("-", " "):
            return False
        raise
    return True


def reset(client: Client, branch: str, commit: str) -> None:
    """Create `branch` at `commit`, or move it there from wherever it is."""
    try:
        tip_of(client, branch)
    except GitHubError as failure:
        if failure.status != 404:
            raise
        client.ask(lambda: client.repository.create_git_ref(f"refs/heads/{branch}", commit))
    else:
        _move(client, branch, commit, force=True)


def _move(client: Client, branch: str, commit: str, *, force: bool) -> None:
    # A ref is written at git/refs/, but the lazy one from `get_git_ref` points at git/ref/.
    url = f"{client.repository.url}/git/refs/heads/{quote(branch)}"
    client.ask(lambda: GitRef(client.github.requester, url=url).edit(commit, force))
