"""One provider's address and key, and the only place where a request is retried."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import SplitResult, urlsplit

from gate.errors import AgentUnavailable, Unmeasured
from gate.process.environment import granted
from gate.providers.faults import Fault, answer_in, wait_for_reset
from gate.providers.http import Address, NoResponse, Response, Unreachable
from gate.providers.throttle import Throttle
from gate.providers.wire import Wire
from gate.records.model import ModelSettings

T = TypeVar("T")


class TooLong(Unmeasured):
    """The conversation does not fit the model's context window."""


@dataclass(frozen=True, slots=True)
class Delivery(Generic[T]):
    value: T
    body: bytes
    seconds: float
    """Of the attempt that succeeded."""
    retries: int


def locate(settings: ModelSettings, wire: Wire) -> SplitResult:
    """Where requests go. `base_url` may be a bare host, or already end in the API's own path."""
    url = urlsplit(settings.base_url or wire.HOME)
    path = url.path.rstrip("/").removesuffix(wire.PATH)
    if not path and is_azure(url) and settings.api != "anthropic":
        path = "/openai/v1"
    elif not path or (settings.api == "anthropic" and not path.endswith("/v1")):
        path += "/v1"
    return url._replace(path=path + wire.PATH, fragment="")


def is_azure(url: SplitResult) -> bool:
    return (url.hostname or "").endswith((".azure.com", ".azure.us")) or "api-version=" in url.query


class Endpoint:
    """Safe across threads. Raises `AgentUnavailable` at once if its key is missing."""

    def __init__(
        self, settings: ModelSettings, url: SplitResult, retries: int, seconds: float
    ) -> None:
        self._host = url.netloc
        self._retries = retries
        self._seconds = seconds
        self._key = _key(settings)
        self._throttle = Throttle()
        try:
            self._address = Address(url.geturl(), _headers(settings, url, self._key))
        except Unreachable as error:
            raise AgentUnavailable(self._describe(error)) from None

    def send(self, request: bytes, read: Callable[[dict[str, object]], T]) -> Delivery[T]:
        """Post until `read` accepts an answer; it raises `Fault` to refuse one.

        Raises `Unmeasured` when retries run out, and `AgentUnavailable` if all requests will fail.
        """
        retries = 0
        while True:
            try:
                return self._attempt(request, read, retries)
            except Fault as fault:
                if fault.remedy not in {"retry", "slow-down"} or retries == self._retries:
                    raise self._give_up(request, fault, retries + 1) from None
                backoff = min(8, 0.5 * 2 ** min(retries, 4)) * random.uniform(0.75, 1)
                self._throttle.sleep(backoff if fault.wait is None else fault.wait)
            retries += 1

    def quotes_key(self, body: bytes) -> bool:
        """Whether a response holds the key. A short one is a placeholder, such as "ollama"."""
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
            value = read(answer_in(response.status, response.headers, response.body))
            succeeded = True
        except Fault as fault:
            if fault.remedy == "slow-down":
                self._throttle.limited(ticket)
                self._throttle.pause(fault.wait or 0)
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
            raise Fault(str(error)) from error

    def _give_up(self, request: bytes, fault: Fault, attempts: int) -> Unmeasured:
        cause = self._describe(fault) + (f" ({attempts} attempts)" if attempts > 1 else "")
        if fault.remedy == "too-long":
            return TooLong(cause)
        if fault.remedy == "stop":
            return self._throttle.stop(cause)
        if self._throttle.is_outage(request, attempts, fault.__cause__):
            return self._throttle.stop(f"every request is failing: {cause}")
        return Unmeasured(cause)

    def _describe(self, error: Exception) -> str:
        # Servers quote the key that they refuse. It goes first, since shortening could split it.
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
