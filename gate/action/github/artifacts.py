"""Reading one file from a workflow run's artifacts, which anyone may have written."""

import io
import zipfile
import zlib
from collections.abc import Iterator

import httpx
from github import GithubException
from github.Artifact import Artifact
from github.PaginatedList import PaginatedList

from gate.action.github.client import Client, GitHubError

_MOST_ARTIFACTS = 30
_LARGEST_ARCHIVE = 512 * 2**20
_LARGEST_FILE = 32 * 2**20


def files_named(client: Client, run: int, prefix: str, name: str) -> Iterator[bytes]:
    """Yield the file `name` from each artifact whose name starts with `prefix`, newest first.

    Nothing is unpacked to disk. An archive that is damaged or too large, or lacks the file, is
    skipped. Raises `GitHubError`.
    """
    url = f"{client.repository.url}/actions/runs/{run}/artifacts"
    pages = PaginatedList(Artifact, client.github.requester, url, None, list_item="artifacts")
    wanted = [
        artifact.id
        for artifact in client.ask(lambda: list(pages))
        if artifact.name.startswith(prefix)
        and not artifact.expired
        and artifact.size_in_bytes <= _LARGEST_ARCHIVE
    ]
    for artifact in sorted(wanted, reverse=True)[:_MOST_ARTIFACTS]:
        content = _member(_download(client, artifact), name)
        if content is not None:
            yield content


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


def _member(archive: bytes, name: str) -> bytes | None:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            # Other compression methods unpack everything, however few bytes are read.
            if opened.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                return None
            with opened.open(name) as file:
                content = file.read(_LARGEST_FILE + 1)
    except (KeyError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return None
    return content if len(content) <= _LARGEST_FILE else None
