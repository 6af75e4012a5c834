"""The GitHub repository that this copy of the gate came from.

No address is built in: whoever owns the repository that a workflow names gets its secrets.
"""

import contextlib
import functools
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from gate.errors import Unmeasured
from gate.process.git import git

_GITHUB = "https://github.com"
_REPOSITORY = r"[A-Za-z0-9][\w-]*/[\w.-]+?"
_REF = r"\w[\w./+-]*"
_ON_GITHUB = rf"(?:[\w+]+://)?(?:[^/@]+@)?github\.com[:/]({_REPOSITORY})"
_DOWNLOADS = (
    rf"releases/download/({_REF})/[^/]+",
    rf"archive/(?:refs/\w+/)?({_REF})\.(?:zip|tar\.gz)",
)


@dataclass(frozen=True, slots=True)
class ActionAddress:
    """A repository, as `owner/name`, and a tag, branch or commit of it."""

    repository: str
    ref: str
    server: str = _GITHUB

    @classmethod
    def parse(cls, text: str, server: str = _GITHUB) -> Self | None:
        """Read `owner/name@ref`, as a workflow's `uses` has it."""
        found = re.fullmatch(rf"({_REPOSITORY})@({_REF})", text, re.ASCII)
        return cls(found[1], found[2], server) if found else None

    def action(self, *, host: bool = False) -> str:
        return f"{self.repository}{'/host' if host else ''}@{self.ref}"

    def page(self, path: str) -> str:
        """Return the link at which a person reads a file of the repository."""
        return f"{self.server}/{self.repository}/blob/{self.ref}/{path}"

    def raw(self, path: str) -> str:
        """Return the link at which a program downloads a file of the repository."""
        return f"{self.server}/{self.repository}/raw/{self.ref}/{path}"


def running_action() -> ActionAddress | None:
    """Return the address of the action that GitHub is running, unless it is a local folder."""
    names = ("GITHUB_ACTION_REPOSITORY", "GITHUB_ACTION_REF")
    text = "@".join(os.environ.get(name, "") for name in names)
    return ActionAddress.parse(text, os.environ.get("GITHUB_SERVER_URL") or _GITHUB)


@functools.cache
def installed_from() -> ActionAddress | None:
    """Return the address that the installer recorded, if it is on GitHub.

    That is a git URL, a release's file or an archive there, or a clone of such a repository.
    https://packaging.python.org/en/latest/specifications/direct-url/
    """
    from importlib import metadata

    with contextlib.suppress(metadata.PackageNotFoundError, ValueError, LookupError, Unmeasured):
        record = metadata.distribution("agent-gate").read_text("direct_url.json")
        return _recorded(json.loads(record)) if record else None
    return None


def _recorded(record: dict[str, Any]) -> ActionAddress | None:
    url, checkout = record["url"], record.get("vcs_info")
    ref = checkout and (checkout.get("requested_revision") or checkout["commit_id"])
    if "archive_info" in record:
        found = next(
            filter(None, (re.fullmatch(f"{_ON_GITHUB}/{p}", url) for p in _DOWNLOADS)), None
        )
        return found and ActionAddress.parse(f"{found[1]}@{found[2]}")
    if url.startswith("file:"):
        clone = Path(unquote(urlsplit(url).path))
        # A copy inside another repository must not take that repository's address.
        if not (clone / ".git").exists():
            return None
        url = git(clone, "config", "remote.origin.url").strip()
        ref = ref or git(clone, "rev-parse", "HEAD").strip()
    found = re.fullmatch(rf"{_ON_GITHUB}(?:\.git)?/?", url)
    return found and ActionAddress.parse(f"{found[1]}@{ref}")
