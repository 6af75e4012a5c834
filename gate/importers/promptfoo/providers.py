"""Convert a suite's providers to a model agent and its tools."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from gate.importers.chats import read_tools
from gate.importers.promptfoo.sources import Source, Untranslatable, is_code, is_reference
from gate.records.model import ModelConfig
from gate.spans.values import as_dict, as_list, first

# By promptfoo's name for the vendor: the address, and the variable that holds the key.
_VENDORS = {
    "openai": (None, "OPENAI_API_KEY"),
    "anthropic": (None, "ANTHROPIC_API_KEY"),
    "ollama": ("http://127.0.0.1:11434/v1", None),
    "groq": ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "mistral": ("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "deepseek": ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "google": ("https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY"),
}
_CLOUDS = ("azure", "bedrock", "vertex")
_OTHER_MODES = ("assistant", "embedding", "embeddings", "image", "realtime", "agents", "live")
_PARAMS = (
    *("temperature", "top_p", "max_tokens", "max_completion_tokens", "max_output_tokens", "stop"),
    *("reasoning_effort", "reasoning", "thinking", "frequency_penalty", "presence_penalty"),
    "response_format",
)
_IMPORTED_KEYS = {*_PARAMS, "tools", "functions", "apiBaseUrl", "apiKeyEnvar"}


@dataclass(frozen=True, slots=True)
class Provider:
    id: str
    config: dict[str, Any]
    source: Source


def read_providers(value: Any, source: Source) -> list[Provider]:
    providers = []
    for entry in as_list(value):
        if is_reference(entry) and not is_code(entry):
            for file in source.find(entry):
                data = file.value()
                providers += read_providers(None if isinstance(data, str) else data, file)
        elif isinstance(entry, dict) and entry:
            name, body = (entry["id"], entry) if "id" in entry else next(iter(entry.items()))
            beside = {key: body[key] for key in ("transform", "prompts") if key in as_dict(body)}
            config = as_dict(as_dict(body).get("config")) | beside
            providers.append(Provider(str(name), config, source))
        else:
            providers.append(Provider(str(entry), {}, source))
    return providers


def tools_of(provider: Provider) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Return the provider's functions, and the names of its tools of other kinds.

    promptfoo never runs tools, so each function returns `{ok: true}`.
    """
    bedrock = as_dict(provider.source.loaded(provider.config.get("toolConfig")))
    written = as_list(first(provider.config, "tools", "functions") or bedrock.get("tools"))
    listed = [one for each in written for one in as_list(provider.source.loaded(each))]
    others = [each for each in listed if not read_tools(each)]
    return (
        {name: tool | {"returns": {"ok": True}} for name, tool in read_tools(listed).items()},
        [
            str(first(as_dict(each), "name", "type") or ", ".join(as_dict(each)) or "given as text")
            for each in others
        ],
    )


def stops_at_calls(provider: Provider) -> bool:
    """Return whether promptfoo's output is the model's calls, and not a reply that follows them."""
    vendor, *modes = provider.id.split(":")
    is_model = vendor in (*_VENDORS, *_CLOUDS) and not {*_OTHER_MODES} & {*modes}
    return is_model and not first(provider.config, "functionToolCallbacks", "mcp")


def model_of(provider: Provider) -> dict[str, Any] | None:
    """Return the provider as a model config, or None if it is not one. Keys are never copied."""
    vendor, _, model = provider.id.partition(":")
    mode, _, rest = model.partition(":")
    if vendor not in _VENDORS or mode in _OTHER_MODES:
        return None
    address, key = _VENDORS[vendor]
    config = provider.config
    name = rest if mode in ("chat", "messages", "responses", "completion") else model
    try:
        params = {key: provider.source.loaded(config[key]) for key in _PARAMS if key in config}
        settings = {
            "model": name,
            "api": {"anthropic": "anthropic"}.get(vendor)
            or {"responses": "openai-responses"}.get(mode),
            "base_url": config.get("apiBaseUrl", address),
            "api_key_env": config.get("apiKeyEnvar", key),
            "params": params,
        }
        settings = {key: value for key, value in settings.items() if value}
        ModelConfig.model_validate(settings)
    except (ValidationError, Untranslatable):
        return None
    return settings


def unread_settings(provider: Provider) -> list[str]:
    """Return the names of the provider's settings that are not imported."""
    return [
        key
        for key, value in provider.config.items()
        if key not in _IMPORTED_KEYS and value != "auto"
    ]
