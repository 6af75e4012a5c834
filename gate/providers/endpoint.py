"""Send requests to one provider's URL with its key. Only this module retries them."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import SplitResult, urlsplit

from gate.errors import AgentFailure, AgentUnavailable, Unmeasured
from gate.process.environment import granted
from gate.providers.faults import AttemptFailed, parse_response, wait_for_reset
from gate.providers.http import Address, NoResponse, Response, Unreachable
from gate.providers.throttle import Throttle
from gate.providers.wire import Wire
from gate.records.model import ModelSettings

T = TypeVar("T")

# A socket refuses a timeout of centuries, which a config may give to mean "no limit".
_LONGEST_REQUEST = 7 * 24 * 3600


class TooLong(Unmeasured):
    """The conversation does not fit the model's context window."""


@dataclass(frozen=True, slots=True)
class Delivery(Generic[T]):
    """A successful response, with the value that was read from it."""

    value: T
    body: bytes
    seconds: float
    """How long the successful attempt took."""
    retries: int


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
    """A thread-safe connection to a provider. A missing key raises `AgentUnavailable`.

    Malformed output is asked for again only with `retry_malformed`. For the model under test that
    would hide a failure, so it raises `AgentFailure`.
    """

    def __init__(
        self,
        settings: ModelSettings,
        url: SplitResult,
        retries: int,
        seconds: float,
        *,
        retry_malformed: bool = False,
    ) -> None:
        self._host = url.netloc
        self._retries = retries
        self._retried = {"retry", "slow-down", *(["malformed"] if retry_malformed else [])}
        self._seconds = min(seconds, _LONGEST_REQUEST)
        self._key = _key(settings)
        self._throttle = Throttle()
        try:
            self._address = Address(url.geturl(), _headers(settings, url, self._key))
        except Unreachable as error:
            raise AgentUnavailable(self._describe(error)) from None

    def send(self, request: bytes, read: Callable[[dict[str, object]], T]) -> Delivery[T]:
        """Post the request until `read` accepts an answer. `read` rejects one with `AttemptFailed`.

        Raises `Unmeasured` when retries run out, and `AgentUnavailable` if all requests will fail.
        """
        retries = 0
        while True:
            try:
                return self._attempt(request, read, retries)
            except AttemptFailed as failure:
                if failure.remedy not in self._retried or retries == self._retries:
                    raise self._give_up(request, failure, retries + 1) from None
                backoff = min(8, 0.5 * 2 ** min(retries, 4)) * random.uniform(0.75, 1)
                self._throttle.sleep(backoff if failure.wait is None else failure.wait)
            retries += 1

    def quotes_key(self, body: bytes) -> bool:
        """Return whether a response contains the key. A short key, such as "ollama", is ignored.

        A key that short is a placeholder and not a secret.
        """
        return len(self._key) >= 8 and self._key.encode() in body.replace(b"\\/", b"/")

    def close(self) -> None:
        self._throttle.stop("the run was stopped")
        self._address.close()

    def _attempt(
        self, request: bytes, read: Callable[[dict[str, object]], T], retries: int
    ) -> Delivery[T]:
        ticket = self._throttle.enter()
        succeeded = False
        try:
            response = self._post(request)
            seconds = time.monotonic() - ticket.sent
            value = read(parse_response(response.status, response.headers, response.body))
            succeeded = True
        except AttemptFailed as failure:
            if failure.remedy == "slow-down":
                self._throttle.limited(ticket)
                self._throttle.pause(failure.wait or 0)
            raise
        else:
            if wait := wait_for_reset(response.headers):
                self._throttle.pause(wait)
            return Delivery(value, response.body, seconds, retries)
        finally:
            self._throttle.leave(ticket, succeeded=succeeded)

    def _post(self, request: bytes) -> Response:
        try:
            return self._address.post(request, self._seconds)
        except NoResponse as error:
            raise AttemptFailed(str(error)) from error

    def _give_up(self, request: bytes, failure: AttemptFailed, attempts: int) -> Exception:
        cause = self._describe(failure) + (f" ({attempts} attempts)" if attempts > 1 else "")
        if failure.remedy == "too-long":
            return TooLong(cause)
        if failure.remedy == "malformed":
            cause = f"the server refused the model's malformed output: {cause}"
            retried = "malformed" in self._retried
            return Unmeasured(cause) if retried else AgentFailure("crashed", cause)
        if failure.remedy == "stop":
            return self._throttle.stop(cause)
        if self._throttle.is_outage(request, attempts, failure.__cause__):
            return self._throttle.stop(f"every request is failing: {cause}")
        return Unmeasured(cause)

    def _describe(self, error: Exception) -> str:
        # Servers quote a key that they refuse. Redact before truncating, which could split the key.
        text = str(error).replace(self._key, "***") if self._key else str(error)
        text = " ".join(text.split())
        return f"{self._host}: {text[:400]}{'...' if len(text) > 400 else ''}"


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
    if not key:
        return {}
    # Azure has a header for its own keys, and takes Entra ID tokens, which are JWTs, as usual.
    if is_azure(url) and not key.startswith("eyJ"):
        return {"api-key": key}
    return {"authorization": f"Bearer {key}"}
