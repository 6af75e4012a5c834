"""Prepare the user's params for a request. The output cap is renamed, and nulls are removed."""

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
    """Return this endpoint's name for the output cap.

    Chat servers disagree: GPT-5 refuses `max_tokens`, and Mistral refuses `max_completion_tokens`.
    So if the agent's own params use one of those two, that name is kept.
    """
    if settings.api != "openai-chat":
        return wire.CAP_PARAM
    usual = _CHAT_CAPS[0] if is_azure(url) or url.hostname == "api.openai.com" else wire.CAP_PARAM
    return next((name for name in _CHAT_CAPS if name in settings.params), usual)


def sent_params(settings: ModelSettings, overrides: Json, cap: str) -> Json:
    """Return a case's params merged over the model's. Null or a negative cap removes a param."""
    params: Json = merged(
        _with_cap_renamed(settings.params, cap), _with_cap_renamed(overrides, cap)
    )
    params = {name: value for name, value in params.items() if value is not None}
    if settings.api == "anthropic" and cap not in params:
        thinking = params.get("thinking")
        budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        params[cap] = DEFAULT_CAP + (budget if isinstance(budget, int) else 0)
    return params


def sets_format(params: Json, wire: Wire) -> bool:
    """Return whether params set the format of the answer, or remove it with a null."""
    value: Any = params
    for step in wire.FORMAT_PARAM:
        if not isinstance(value, dict) or step not in value:
            return value is None
        value = value[step]
    return True


def without_null_format(params: Json, wire: Wire) -> Json:
    """Return params without a null format that is nested, nor a mapping that held only that."""
    outer, inner = wire.FORMAT_PARAM[0], wire.FORMAT_PARAM[-1]
    holder = params.get(outer)
    if not isinstance(holder, dict) or holder.get(inner, True) is not None:
        return params
    rest = {name: value for name, value in holder.items() if name != inner}
    return {name: value for name, value in params.items() if name != outer} | (
        {outer: rest} if rest else {}
    )


def _with_cap_renamed(params: Json, cap: str) -> Json:
    return dict(
        (cap, _limit(value)) if name in _CAPS else (name, value) for name, value in params.items()
    )


def _limit(value: Any) -> Any:
    return None if isinstance(value, int) and value < 0 else value
