"""Committing through the API, which leaves the checkout alone. Each function raises `Refused`."""

from urllib.parse import quote

from github import InputGitTreeElement
from github.GitRef import GitRef

from gate.action.github.client import Client, Refused


def tip_of(client: Client, branch: str) -> str:
    return client.ask(lambda: client.repository.get_git_ref(f"heads/{branch}").object.sha)


def commit_file(client: Client, parent: str, path: str, text: str, message: str) -> str:
    """A new commit, on no branch yet, that differs from `parent` in one file."""

    def write() -> str:
        earlier = client.repository.get_git_commit(parent)
        entry = InputGitTreeElement(path, "100644", "blob", content=text)
        # Without `base_tree` the commit would delete every other file.
        tree = client.repository.create_git_tree([entry], base_tree=earlier.tree)
        return client.repository.create_git_commit(message, tree, [earlier]).sha

    return client.ask(write)


def advance(client: Client, branch: str, commit: str) -> None:
    """Move `branch` to `commit`, only if that loses no other commit."""
    _move(client, branch, commit, force=False)


def reset(client: Client, branch: str, commit: str) -> None:
    """Create `branch` at `commit`, or move it there from wherever it is."""
    try:
        tip_of(client, branch)
    except Refused as refusal:
        if refusal.status != 404:
            raise
        client.ask(lambda: client.repository.create_git_ref(f"refs/heads/{branch}", commit))
    else:
        _move(client, branch, commit, force=True)


def _move(client: Client, branch: str, commit: str, *, force: bool) -> None:
    # A ref is written at git/refs/, but the lazy one from `get_git_ref` points at git/ref/.
    url = f"{client.repository.url}/git/refs/heads/{quote(branch)}"
    client.ask(lambda: GitRef(client.github.requester, url=url).edit(commit, force))
