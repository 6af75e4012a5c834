"""Fetching commits into a checkout that may be shallow or partial, and may hold no credentials.

Fetching adds objects and nothing else: no branch, file or setting changes, a full clone stays full,
and the token is passed in the environment of that one git process.
"""

import base64
import contextlib
import re
from dataclasses import dataclass

from gate.errors import Unmeasured
from gate.repo.checkout import changed_files
from gate.repo.fetching import fetch, fetch_files
from gate.repo.git import Repository, git

_DEEPENINGS = (50, 500, 5000)


@dataclass(frozen=True, slots=True)
class Clone:
    """The runner's clone of the repository, which fetches the commits that it lacks."""

    repository: Repository
    server: str
    """The address of GitHub, or empty. The token is sent nowhere else."""
    name: str
    token: str

    def head(self) -> str:
        """Return the commit that is checked out."""
        return git(self.repository.top, "rev-parse", "--verify", "HEAD").strip()

    def fetch(self, commit: str) -> None:
        """Make sure that the clone has `commit`, with its files if it can. Raises `Unmeasured`."""
        if not re.fullmatch("[0-9a-f]{7,64}", commit):  # anything else could be a refspec
            raise Unmeasured(f"{commit!r} is not the id of a commit")
        if not self.repository.resolve(commit):
            self._download(["--depth=1"] if self.repository.is_shallow() else [], commit)
        fetch_files(self.repository, commit, self._other_remotes(), self._git_environment())

    def changed_files(self, one: str, other: str) -> list[str]:
        for commit in (one, other):
            self.fetch(commit)
        return changed_files(self.repository.snapshot(one), self.repository.snapshot(other))

    def parents(self, commit: str) -> list[str]:
        self.fetch(commit)
        return self.repository.parents(commit)

    def merge_base(self, one: str, other: str) -> str:
        """Return the newest commit that both descend from. Raises `Unmeasured`."""
        self.fetch(other)
        found = self._local_merge_base(one, other)
        for more in _DEEPENINGS:
            if not found and self.repository.is_shallow():
                self._download([f"--deepen={more}"], one, other)
                found = self._local_merge_base(one, other)
        if not found:
            raise Unmeasured(f"{one[:7]} and {other[:7]} have no history in common")
        return found

    def _local_merge_base(self, one: str, other: str) -> str | None:
        with contextlib.suppress(Unmeasured):
            return git(self.repository.top, "merge-base", one, other).strip()
        return None

    def _other_remotes(self) -> list[str]:
        """Return an address for a checkout that was made over SSH, whose key we do not have."""
        return [f"{self.server}/{self.name}"] if self.server else []

    def _download(self, depth: list[str], *commits: str) -> None:
        for remote in ("origin", *self._other_remotes()):
            try:
                fetch(self.repository, remote, commits, depth, self._git_environment())
            except Unmeasured as error:
                cause = str(error)
            else:
                return
        advice = "The token needs `contents: read`; or check out with `fetch-depth: 0`."
        raise Unmeasured(f"could not fetch commit {commits[-1][:7]} ({cause}). {advice}")

    def _git_environment(self) -> dict[str, str]:
        settings = [("core.hooksPath", "/dev/null")]
        if self.server and self.token:
            key = f"http.{self.server}/.extraheader"
            credentials = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
            # The empty value drops a header that checkout saved: GitHub refuses to be sent two.
            settings += [(key, ""), (key, f"Authorization: basic {credentials}")]
            settings += [("credential.helper", "")]
        variables = {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_ASKPASS": ""}
        for index, (key, value) in enumerate(settings):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return variables
