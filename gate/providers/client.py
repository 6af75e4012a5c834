"""A client for one model at one provider, which returns the next turn of a conversation."""

import json
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gate.errors import AgentUnavailable
from gate.providers import anthropic, chat, responses
from gate.providers.cache import RequestCache
from gate.providers.endpoint import Endpoint, request_url
from gate.providers.faults import AttemptFailed, Remedy, parse_response, reports_malformed_output
from gate.providers.params import cap_name, sent_params, sets_format, without_null_format
from gate.providers.prices import ModelPricing
from gate.providers.wire import Json, MalformedAnswer, Turn, Wire, separate_reasoning
from gate.records.model import ModelSettings, Price
from gate.records.protocols import ToolSpec
from gate.records.trace import Usage
from gate.syntax.trees import merged

WIRES: dict[str, Wire] = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic": anthropic,
}


class Completion(NamedTuple):
    turn: Turn
    usage: Usage
    seconds: float
    """How long the model took, without failed attempts and waiting."""
    cached: bool = False


class ModelClient:
    """A thread-safe client for one model. A request that takes longer than `seconds` is retried.

    `cache_prompt` asks for prompt caching on Anthropic's own API. Other servers may refuse it.
    """

    def __init__(
        self,
        model: str,
        settings: ModelSettings,
        *,
        retries: int | None,
        seconds: float,
        prices: Mapping[str, Price],
        cache: Path | None = None,
        retry_malformed: bool = False,
        cache_prompt: bool = False,
    ) -> None:
        self.model = model
        self.wire = WIRES[settings.api]
        self._settings = settings
        self._retry_malformed = retry_malformed
        self._url = request_url(settings, self.wire)
        self._cap = cap_name(settings, self.wire, self._url)
        self._caches_prompt = (
            cache_prompt
            and (settings.api, self._url.hostname) == ("anthropic", anthropic.HOST)
            and "cache_control" not in settings.params
        )
        self._tariff = ModelPricing(model, self._url, prices)
        self._cache = RequestCache(cache) if cache else None
        self._connect = partial(
            Endpoint, settings, self._url, retries, seconds, retry_malformed=retry_malformed
        )
        self._lock = threading.Lock()
        self._endpoint: Endpoint | None = None
        self._closed = False

    def params(self, over: Json) -> Json:
        """Return the params to send: a case's params merged over the model's."""
        return sent_params(self._settings, over, self._cap)

    def request_body(
        self,
        system: str,
        items: list[Json],
        params: Json,
        tools: Sequence[ToolSpec] = (),
        schema: Json | None = None,
    ) -> Json:
        """Return what `complete` sends. A format in the params replaces `schema`."""
        if schema and sets_format(self._settings.params, self.wire):
            schema, params = None, without_null_format(params, self.wire)
        ours = {"model": self.model} | self.wire.request(system, items, tools, schema)
        body = merged(params, ours)
        if tools and isinstance(params.get("tools"), list):  # Built-in tools, such as search.
            body["tools"] = [*ours["tools"], *params["tools"]]
        # The API allows few cache markers, in a fixed order, so a user's own stand alone.
        caches = self._caches_prompt and "cache_control" not in json.dumps(params)
        return anthropic.with_prompt_cached(body) if caches else body

    def complete(
        self,
        system: str,
        items: list[Json],
        params: Json,
        *,
        tools: Sequence[ToolSpec] = (),
        schema: Json | None = None,
        salt: int | None = None,
    ) -> Completion:
        """Return the model's next turn. Raises `Unmeasured` if the provider fails.

        Output that the server cannot parse raises `AgentFailure`, unless `retry_malformed` is set.
        The cache is used only when `salt` is given.
        """
        body = self.request_body(system, items, params, tools, schema)
        request = json.dumps(body, separators=(",", ":")).encode()
        read = partial(self._read, position=len(items))
        entry = None
        if self._cache and salt is not None:
            headers = str(self._settings.headers or "")
            entry = self._cache.entry(self._url.geturl() + headers, request, salt)
            if stored := self._cache.read(entry):
                try:
                    return Completion(*read(parse_response(200, {}, stored)), 0, cached=True)
                except AttemptFailed:
                    pass
        endpoint = self._open()
        sent = endpoint.send(request, read)
        if self._cache and entry and not endpoint.quotes_key(sent.body):
            self._cache.write(entry, sent.body)
        turn, usage = sent.value
        if sent.retries:
            usage = usage.model_copy(update={"retries": sent.retries})
        return Completion(turn, usage, sent.seconds)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._endpoint:
                self._endpoint.close()

    def _open(self) -> Endpoint:
        with self._lock:
            if self._closed:
                raise AgentUnavailable("the run was stopped")
            self._endpoint = self._endpoint or self._connect()
            return self._endpoint

    def _read(self, body: Json, position: int) -> tuple[Turn, Usage]:
        try:
            turn = self.wire.read(body, position)
            if turn.stop == "malformed" and self._retry_malformed:
                raise AttemptFailed(f'its finish reason is "{turn.reason}"', "malformed")
            separate_reasoning(turn)
            return turn, self._tariff.usage(turn.used)
        except MalformedAnswer as error:
            remedy: Remedy = "malformed" if reports_malformed_output(str(error)) else "retry"
            raise AttemptFailed(f"the answer cannot be used: {error}", remedy) from error
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise AttemptFailed(f"the answer is not in the {self._settings.api} format") from error
