"""Ask a model one question at a time, for the judge and the played user."""

import re
import threading
from typing import TYPE_CHECKING, Any

from gate.errors import AgentUnavailable, Unmeasured
from gate.records.config import Config
from gate.records.model import Answer, ModelConfig
from gate.records.trace import Message

if TYPE_CHECKING:
    from gate.providers.client import ModelClient

# The judge and the played user get at least this long, however short the agent's time limit is.
_MIN_SECONDS = 120
_FORMAT_REFUSED = re.compile(
    r"HTTP 4\d\d: .*(response_format|json_schema|text\.format|output_config)"
)
_UNFINISHED = {
    "capped": "ran out of output tokens; raise the cap in its params",
    "filtered": "was cut off by the provider's content filter",
    "refused": "refused to answer",
    "blocked": "was blocked by the provider's content filter",
}


class ModelClients:
    """Implements `Models`. Nothing is imported or connected until a model is asked."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._clients: list[tuple[ModelConfig, ModelClient]] = []
        self._closed = False

    def ask(
        self,
        config: ModelConfig,
        system: str,
        messages: list[Message],
        schema: dict[str, Any] | None = None,
    ) -> Answer:
        client = self._client(config)
        items = [{"role": message.role, "content": message.content} for message in messages]
        try:
            done = client.complete(system, items, client.params({}), schema=schema)
        except Unmeasured as error:
            if not _FORMAT_REFUSED.search(str(error)):
                raise
            path = client.wire.FORMAT_PARAM
            setting = "".join(f"{{{step}: " for step in path) + "null" + "}" * len(path)
            advice = f"if the server takes no JSON schema, give the model `params: {setting}`"
            raise type(error)(f"{advice}. {error}") from error
        if done.turn.stop != "done":
            other = f'did not finish its answer ("{done.turn.reason[:100]}")'
            raise Unmeasured(f"{config.model} {_UNFINISHED.get(done.turn.stop, other)}")
        if not done.turn.text.strip():
            raise Unmeasured(f"{config.model} gave an empty answer")
        return Answer(done.turn.text, done.usage)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for _, client in self._clients:
                client.close()

    def _client(self, config: ModelConfig) -> "ModelClient":
        from gate.providers.client import ModelClient

        with self._lock:
            if self._closed:
                raise AgentUnavailable("the run was stopped")
            for known, client in self._clients:
                if known == config:
                    return client
            client = ModelClient(
                config.model,
                config,
                retries=self._config.retries,
                seconds=max(_MIN_SECONDS, self._config.limits.seconds),
                prices=self._config.prices,
                retry_malformed=True,
            )
            self._clients.append((config, client))
            return client
