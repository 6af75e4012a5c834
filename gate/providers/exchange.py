"""An HTTP response as plain data, for code that must not import the HTTP library."""

from collections.abc import Iterator
from typing import NamedTuple


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    """The names are in lower case."""
    body: bytes


class OpenResponse(NamedTuple):
    """A response whose body is still arriving."""

    status: int
    headers: dict[str, str]
    chunks: Iterator[bytes]

    def read(self) -> Response:
        return Response(self.status, self.headers, b"".join(self.chunks))
