"""Fetching objects that a clone lacks. No branch, file or setting changes."""

import contextlib
import re
from collections.abc import Sequence

from gate.errors import Unmeasured
from gate.repo.git import Repository, git, object_of

_FLAGS = (
    *("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap="),
    "--no-recurse-submodules",
)


def fetch(
    repository: Repository,
    remote: str,
    ids: Sequence[str],
    flags: Sequence[str] = (),
    env: dict[str, str] | None = None,
    options: Sequence[str] = (),
) -> None:
    """Fetch objects by id. `flags` are for `git fetch`, and `options` for git itself."""
    arguments = ("fetch", *_FLAGS, *flags, "--stdin", "--end-of-options", remote)
    git(repository.top, *options, *arguments, env=env, stdin="".join(f"{each}\n" for each in ids))


def promisors(repository: Repository) -> list[str]:
    """Return the remotes that a partial clone was made from. A full clone has none."""
    settings = repository.settings()
    found = (re.fullmatch(r"remote\.(.+)\.promisor", key) for key in settings)
    names = [each[1] for each in found if each and settings[each[0]] == "true"]
    return list(filter(None, dict.fromkeys([*names, settings.get("extensions.partialclone", "")])))


def missing_objects(repository: Repository, commit: str, *flags: str) -> set[str]:
    """Return the ids of the commit's trees and blobs that a partial clone has left out."""
    listing = ("rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", *flags)
    rows = git(repository.top, *listing, commit, "--").split()
    return {row[1:] for row in rows if row.startswith("?")}


def fetch_files(
    repository: Repository,
    commit: str,
    other_remotes: Sequence[str] = (),
    env: dict[str, str] | None = None,
) -> None:
    """Fetch what a partial clone lacks of a commit, if it can, but nothing outside a sparse one."""
    own = promisors(repository)
    if not own or not missing_objects(repository, commit):
        return
    # Git reads these two from the index when it lists the working tree.
    rules = (".gitignore", ".gitattributes")
    outside = {path for path in repository.outside_sparse_checkout() if not path.endswith(rules)}
    # A server that is told which commits we have would assume that we have their files.
    options = ("-c", "fetch.negotiationAlgorithm=noop")
    for remote in (*own, *other_remotes):
        flags = ["--filter=blob:none"] if remote in own else []
        with contextlib.suppress(Unmeasured):
            if trees := missing_objects(repository, commit, "--filter=blob:none"):
                fetch(repository, remote, sorted(trees), flags, env, options)
            files = repository.snapshot(commit)
            wanted = {object_of(state) for path, state in files.items() if path not in outside}
            if blobs := wanted & missing_objects(repository, commit):
                fetch(repository, remote, sorted(blobs), flags, env, options)
            return
