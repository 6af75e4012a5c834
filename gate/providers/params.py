"""The user's params as a request carries them: untouched, but for the name of the output cap."""

from typing import Any
from urllib.parse import SplitResult

from gate.providers.anthropic import DEFAULT_CAP
from gate.providers.endpoint import is_azure
from gate.providers.wire import Json, Wire
from gate.records.model import ModelSettings
from gate.syntax.trees import merged

_CHAT_CAPS = ("max_completion_tokens", "max_tokens")
_CAPS = (*_CHAT_CAPS, "max_output_tokens", "maxOutputTokens", "max_new_tokens", "num_predict")


def cap_name(settings: ModelSettings, wire: Wire, url: SplitResult) -> str:
    """What this endpoint calls the cap.

    Chat servers disagree: GPT-5 refuses `max_tokens`, and Mistral `max_completion_tokens`. So
    whichever of those two the agent's own params use is kept.
    """
    if settings.api != "openai-chat":
        return wire.CAP
    usual = _CHAT_CAPS[0] if is_azure(url) or url.hostname == "api.openai.com" else wire.CAP
    return next((name for name in _CHAT_CAPS if name in settings.params), usual)


def sent_params(settings: ModelSettings, over: Json, cap: str) -> Json:
    """A case's params laid over the model's. Null takes one away, as does a negative cap."""
    params: Json = merged(_renamed(settings.params, cap), _renamed(over, cap))
    params = {name: value for name, value in params.items() if value is not None}
    if settings.api == "anthropic" and cap not in params:
        thinking = params.get("thinking")
        budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        params[cap] = DEFAULT_CAP + (budget if isinstance(budget, int) else 0)
    return params


def _renamed(params: Json, cap: str) -> Json:
    return dict(
        (cap, _limit(value)) if name in _CAPS else (name, value) for name, value in params.items()
    )


def _limit(value: Any) -> Any:
    return None if isinstance(value, int) and value < 0 else value
