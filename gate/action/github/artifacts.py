"""Reading files from a workflow run's artifacts, which anyone may have written."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import httpx
from github import GithubException
from github.Artifact import Artifact
from github.PaginatedList import PaginatedList

from gate.action.github.client import Client, GitHubError

ARTIFACTS = "agent-gate"
"""How the name of every artifact with a gate's reports starts."""

_MOST_ARTIFACTS = 30
_LARGEST_ARCHIVE = 512 * 2**20
_LARGEST_FILE = 32 * 2**20
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGED = (KeyError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, slots=True)
class Archive:
    """A downloaded artifact. Nothing is unpacked to disk."""

    name: str
    _zip: zipfile.ZipFile

    def has(self, file: str) -> bool:
        return file in self._zip.namelist()

    def read(self, file: str, largest: int = _LARGEST_FILE) -> bytes | None:
        """Return a file, or None if it is missing, damaged or too large."""
        try:
            # Other compression methods unpack everything, however few bytes are read.
            if self._zip.getinfo(file).compress_type not in _BOUNDED:
                return None
            with self._zip.open(file) as opened:
                content = opened.read(largest + 1)
        except _DAMAGED:
            return None
        return content if len(content) <= largest else None


def files_named(client: Client, run: int, prefix: str, name: str) -> Iterator[bytes]:
    """Yield the file `name` from each of `archives_of` in which it can be read."""
    contents = (archive.read(name) for archive in archives_of(client, run, prefix))
    return (content for content in contents if content is not None)


def archives_of(client: Client, run: int, prefix: str) -> Iterator[Archive]:
    """Yield each artifact whose name starts with `prefix`, newest first.

    One that is damaged or too large is skipped. Raises `GitHubError`.
    """
    url = f"{client.repository.url}/actions/runs/{run}/artifacts"
    pages = PaginatedList(Artifact, client.github.requester, url, None, list_item="artifacts")
    wanted = [
        (artifact.id, artifact.name)
        for artifact in client.ask(lambda: list(pages))
        if artifact.name.startswith(prefix)
        and not artifact.expired
        and artifact.size_in_bytes <= _LARGEST_ARCHIVE
    ]
    for number, name in sorted(wanted, reverse=True)[:_MOST_ARTIFACTS]:
        try:
            opened = zipfile.ZipFile(io.BytesIO(_download(client, number)))
        except _DAMAGED:
            continue
        yield Archive(name, opened)


def _download(client: Client, artifact: int) -> bytes:
    def locate() -> str:
        path = f"{client.repository.url}/actions/artifacts/{artifact}/zip"
        status, headers, _ = client.github.requester.requestJson("GET", path)
        if status != 302:
            raise GithubException(status, headers=headers)
        return str(headers["location"])

    # The address is signed, and on a storage host that must not be sent the token.
    try:
        return httpx.get(client.ask(locate), timeout=60).raise_for_status().content
    except httpx.HTTPError as error:
        raise GitHubError(None, f"the download failed ({type(error).__name__})") from None
