"""The real provider behind the proxy: its address, its key, and the retries of requests to it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import SplitResult, unquote, urlsplit

from gate.errors import AgentUnavailable
from gate.process.environment import granted
from gate.providers import chat
from gate.providers.endpoint import openai_authorization, request_url
from gate.providers.exchange import OpenResponse, Response
from gate.providers.http import Address, Unreachable
from gate.providers.prices import ModelPricing
from gate.providers.request_parts import ProviderRequest
from gate.providers.retries import Retrier
from gate.records.config import Config
from gate.records.model import ModelSettings
from gate.records.proxy import ProxySettings

T = TypeVar("T")

CONNECTION_HEADERS = frozenset(
    {"connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "content-length"}
)
_KEY_HEADERS = {"authorization", "x-api-key", "x-goog-api-key", "api-key"}
_NOT_FORWARDED = CONNECTION_HEADERS | _KEY_HEADERS | {"host", "accept-encoding", "expect"}
_VERSION = r"/v\d\w*"
_DEFAULT_VERSIONS = {"anthropic": "/v1", "gemini": "/v1beta"}
_SHORTEST_KEY = 8
"""A shorter key, such as "ollama", is a placeholder and not a secret."""


@dataclass(frozen=True, slots=True)
class AgentRequest:
    """A request as the agent sent it. `path` is still percent-encoded, and follows the base URL."""

    method: str
    path: str
    query: str
    headers: dict[str, str]
    body: bytes


class Upstream:
    """One provider, shared by all trials."""

    def __init__(self, settings: ProxySettings, config: Config) -> None:
        self.provider = settings.provider
        self.takes_usage_request = True
        """False once the provider has refused to be asked for a stream's token counts."""
        self._config = config
        self._base, self._key_variables = _base_url(settings), settings.key_variables
        key = next(filter(None, granted(settings.key_variables).values()), "")
        self._missing_key = None if key else next(iter(settings.key_variables), None)
        self._secrets = [key] if len(key) >= _SHORTEST_KEY else []
        self.retrier = Retrier(self._base.netloc, key, config.retries)
        self._pricings: dict[str, ModelPricing] = {}
        self._authorization = _authorization(settings, self._base, key)
        try:
            self._address = Address(self._base.geturl(), self._authorization)
        except Unreachable as error:
            raise AgentUnavailable(self.retrier.describe(error)) from None

    def require_key(self) -> None:
        if name := self._missing_key:
            raise AgentUnavailable(f"{name} is not set, and the proxy needs it for the model")

    def describe(self, request: AgentRequest, added: Collection[str]) -> ProviderRequest:
        """Return a request as a recording knows it."""
        url = f"{request.method} {self._url(request)}"
        return ProviderRequest(url, request.headers, request.body, self._key_variables, added)

    def send(self, request: AgentRequest, read: Callable[[OpenResponse], T]) -> T:
        """Send a request once, with the real key, and return what `read` makes of the response."""
        kept = {name: text for name, text in request.headers.items() if name not in _NOT_FORWARDED}
        with self._address.open(
            request.method,
            self._url(request),
            kept | self._authorization,
            request.body,
            self._config.limits.seconds,
        ) as response:
            return read(response)

    def for_agent(self, response: Response) -> Response:
        """Return a response without the real key, which some providers quote in their errors."""
        headers = {
            name: text
            for name, text in response.headers.items()
            if name not in {*CONNECTION_HEADERS, "content-encoding"}
            and self.without_key(encoded := text.encode()) == encoded
        }
        return Response(response.status, headers, self.without_key(response.body))

    def without_key(self, data: bytes, placeholder: bytes = b"***") -> bytes:
        for secret in self._secrets:
            for form in (secret, secret.replace("/", "\\/")):
                data = data.replace(form.encode(), placeholder)
        return data

    def pricing(self, model: str) -> ModelPricing:
        if model not in self._pricings:
            self._pricings[model] = ModelPricing(model, self._base, self._config.prices)
        return self._pricings[model]

    def close(self) -> None:
        self.retrier.close()
        self._address.close()

    def _url(self, request: AgentRequest) -> str:
        base, path = self._base.path, request.path
        if self.provider == "openai":
            path = re.sub(r"^/v1(?=/|$)", "", path)
        elif re.match(f"(/upload)?{_VERSION}/", path):
            base = re.sub(f"{_VERSION}$", "", base)
        elif not re.search(f"{_VERSION}$", base):
            # Some SDKs expect the version to be part of the base URL.
            base += _DEFAULT_VERSIONS[self.provider]
        given = [pair for pair in request.query.split("&") if not pair.startswith("key=")]
        query = "&".join(filter(None, [self._base.query, *given]))
        return self._base._replace(path=base + path, query=query).geturl()


def leaves_base_url(path: str) -> bool:
    """Return whether a server could read a path as one that is above the configured address."""
    return any(segment.startswith("..") for segment in re.split(r"[/\\]", unquote(unquote(path))))


def _base_url(settings: ProxySettings) -> SplitResult:
    name = settings.vendor.url_variables[0]
    try:
        given = ModelSettings(
            base_url=settings.base_url or granted([name]).get(name) or settings.vendor.base_url
        )
    except ValueError:
        raise AgentUnavailable(f"{name} is not a plain http or https address") from None
    if settings.provider == "openai":
        url = request_url(given, chat)
        return url._replace(path=url.path.removesuffix(chat.PATH))
    url = urlsplit(given.base_url or "")
    return url._replace(path=url.path.rstrip("/"), fragment="")


def _authorization(settings: ProxySettings, url: SplitResult, key: str) -> dict[str, str]:
    if not key:
        return {}
    if settings.provider != "openai":
        return {"x-api-key" if settings.provider == "anthropic" else "x-goog-api-key": key}
    return openai_authorization(url, key)
