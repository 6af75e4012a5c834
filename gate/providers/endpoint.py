"""Send requests to one provider's URL with its key."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import SplitResult, urlsplit

from gate.errors import AgentUnavailable
from gate.process.environment import granted
from gate.providers.exchange import OpenResponse, Response
from gate.providers.faults import parse_response
from gate.providers.http import Address, Unreachable
from gate.providers.request_parts import ProviderRequest
from gate.providers.retries import Retrier, Success
from gate.providers.tape import CURRENT_TAPE, Purpose, Read
from gate.providers.wire import Wire
from gate.records.model import ModelSettings
from gate.records.service import HeaderVariable

T = TypeVar("T")


def request_url(settings: ModelSettings, wire: Wire) -> SplitResult:
    """Return the request URL. `base_url` may be a bare host, or already end in the API's path."""
    url = urlsplit(settings.base_url or wire.DEFAULT_BASE_URL)
    path = url.path.rstrip("/").removesuffix(wire.PATH)
    if not path and is_azure(url) and settings.api != "anthropic":
        path = "/openai/v1"
    elif not path or (settings.api == "anthropic" and not path.endswith("/v1")):
        path += "/v1"
    return url._replace(path=path + wire.PATH, fragment="")


def is_azure(url: SplitResult) -> bool:
    return (url.hostname or "").endswith((".azure.com", ".azure.us")) or "api-version=" in url.query


class Endpoint:
    """A thread-safe connection to a provider. Only a replay can do without its key."""

    def __init__(
        self,
        settings: ModelSettings,
        url: SplitResult,
        retries: int | None,
        seconds: float,
        *,
        retry_malformed: bool = False,
    ) -> None:
        self._seconds = seconds
        self._url, self._key_variables = url.geturl(), [*filter(None, [settings.api_key_env])]
        self._purpose: Purpose = "suite" if retry_malformed else "turn"
        self._named_headers = {name.lower(): str(text) for name, text in settings.headers.items()}
        self._no_key: str | None = None
        try:
            key, custom = _key(settings), custom_headers(settings)
        except AgentUnavailable as error:
            key, custom, self._no_key = "", {}, str(error)
        # A server may quote a token without the "Bearer" before it.
        values = granted(settings.required_variables).values()
        self._secrets = [each.strip().removeprefix("Bearer ") for each in values]
        self._retrier = Retrier(
            url.netloc, key, retries, retry_malformed=retry_malformed, secrets=self._secrets
        )
        try:
            self._address = Address(url.geturl(), _headers(settings, url, key) | custom)
        except Unreachable as error:
            raise AgentUnavailable(self._retrier.describe(error)) from None

    def send(self, request: bytes, read: Callable[[dict[str, object]], T]) -> Success[T]:
        """Post the request until `read` accepts an answer. `read` rejects one with `AttemptFailed`.

        Raises what `Retrier.run` does.
        """
        tape = CURRENT_TAPE.get()
        if self._no_key and not (tape and tape.replays):
            raise AgentUnavailable(self._no_key)
        replayed: list[float] = []

        def parsed(arriving: OpenResponse) -> tuple[Response, T]:
            response = arriving.read()
            return response, read(parse_response(response.status, response.headers, response.body))

        def post(reader: Read[tuple[Response, T]]) -> tuple[Response, T]:
            with self._address.posting(request, self._seconds) as response:
                return reader(response)

        def attempt() -> tuple[Response, T]:
            if tape is None:
                return post(parsed)
            asked = ProviderRequest(self._url, self._named_headers, request, self._key_variables)
            return tape.exchange(asked, post, parsed, purpose=self._purpose, took=replayed.append)

        sent = self._retrier.run(request, attempt)
        return sent._replace(seconds=replayed[-1]) if replayed else sent

    def quotes_key(self, body: bytes) -> bool:
        """Return whether a response contains a key. A short key, such as "ollama", is ignored.

        A key that short is a placeholder and not a secret.
        """
        body = body.replace(b"\\/", b"/")
        return any(len(each) >= 8 and each.encode() in body for each in self._secrets)

    def close(self) -> None:
        self._retrier.close()
        self._address.close()


def custom_headers(settings: ModelSettings) -> dict[str, str]:
    """Return the user's headers, by lower-case name. An empty variable is `AgentUnavailable`."""
    headers = {}
    for name, value in settings.headers.items():
        text = (
            granted([value.env]).get(value.env, "") if isinstance(value, HeaderVariable) else value
        )
        if isinstance(value, HeaderVariable) and not text.strip():
            raise AgentUnavailable(f"the variable {value.env}, for the header {name}, is not set")
        headers[name.lower()] = text.strip()
    return headers


def _key(settings: ModelSettings) -> str:
    name = settings.api_key_env
    if name is None:
        if settings.base_url is None:
            raise AgentUnavailable(
                "a hosted model needs api_key_env; for a server of yours, set base_url"
            )
        return ""
    if key := granted([name]).get(name):
        return key
    raise AgentUnavailable(
        f"the variable {name}, which api_key_env names, holds no key for the model"
    )


def _headers(settings: ModelSettings, url: SplitResult, key: str) -> dict[str, str]:
    if settings.api == "anthropic":
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    return openai_authorization(url, key) if key else {}


def openai_authorization(url: SplitResult, key: str) -> dict[str, str]:
    # Azure has a header for its own keys, and takes Entra ID tokens, which are JWTs, as usual.
    if is_azure(url) and not key.startswith("eyJ"):
        return {"api-key": key}
    return {"authorization": f"Bearer {key}"}
