"""Classify a provider's errors and read its rate-limit headers, to decide what to do next."""

import json
import math
import re
import time
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

_LONGEST_WAIT = 120
# A reset header says when the whole allowance is restored. Part of it is back within a minute.
_LONGEST_RESET = 60

Remedy = Literal[
    "retry",
    "slow-down",  # retry, with fewer requests in flight
    "give-up",  # on this request
    "stop",  # no request can succeed
    "too-long",  # the conversation does not fit the model
    "malformed",  # the server could not parse what the model wrote
]

_QUOTA_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|enforced_spend_limit_reached|billing_error"
    r"|billing_hard_limit|credit balance is too low|quotaId\W+\w*PerDay"
    r"|reached your specified (workspace )?API usage limits"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|invalid_api_key|authentication_error")
_TOO_LONG = re.compile(
    r"context_length_exceeded|maximum context length|prompt is too long|exceed_context_size"
    r"|exceed context limit|input token count.{0,20} exceeds the maximum"
)
_MALFORMED = re.compile(
    r"tool_use_failed|json_validate_failed|failed_generation"  # Groq and others
    r"|error parsing tool call"  # Ollama
    r"|Failed to parse tool call arguments"  # llama.cpp
    r"|HarmonyError|tokens remaining (in message header|after extracting)"  # vLLM
    r"|The model produced invalid content"  # OpenAI and Azure
    r"|produced invalid sequence as part of ToolUse"  # Bedrock
    r"|MALFORMED_FUNCTION_CALL"  # Gemini
)
# OpenRouter answers 403 when it will not pass on one particular input.
_MODERATED = re.compile(r"flagged|moderation")
_STATUS_OF = {
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "permission_error": 403,
    "not_found_error": 404,
}
_UNITS = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_LIMIT_HEADERS = [
    *(("x-ratelimit-{}-" + what) for what in ("requests", "tokens")),
    *(
        f"anthropic-ratelimit-{what}-{{}}"
        for what in ("requests", "tokens", "input-tokens", "output-tokens")
    ),
]


class AttemptFailed(Exception):
    """One attempt failed. `wait` is the number of seconds that the server asked us to wait."""

    def __init__(self, message: str, remedy: Remedy = "retry", wait: float | None = None) -> None:
        super().__init__(message)
        self.remedy: Remedy = remedy
        self.wait = wait


def parse_response(status: int, headers: dict[str, str], content: bytes) -> dict[str, Any]:
    """Return the JSON object of a successful response. Any other raises `AttemptFailed`."""
    text = content.decode("utf-8-sig", errors="replace")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    error = _error_in(body)
    if status < 300 and not error:
        if not isinstance(body, dict):
            raise AttemptFailed("the answer is cut off, or is not a JSON object")
        return body
    if status < 300:
        # Classify only the error, since the rest of the body may be text that the model wrote.
        status, text = _inner_status(error), json.dumps(error)
    remedy, advice = _remedy(status, text)
    should_retry = headers.get("x-should-retry")
    # The header may come with any 400, and must not hide what the error means.
    if remedy not in {"stop", "too-long", "malformed"} and should_retry in {"true", "false"}:
        remedy = "give-up" if should_retry == "false" else "slow-down" if status == 429 else "retry"
    wait = _requested_wait(headers, text) if remedy in {"retry", "slow-down"} else None
    if wait is not None and wait > _LONGEST_WAIT:
        remedy, advice = "stop", f"it asks for a wait of {wait:.0f} s, "
    raise AttemptFailed(
        f"{advice}HTTP {status}: {_explanation(error) or text}".strip(": "), remedy, wait
    )


def reports_malformed_output(error: str) -> bool:
    """Return whether an error says that the server could not parse what the model wrote."""
    return bool(_MALFORMED.search(error))


def wait_for_reset(headers: dict[str, str]) -> float | None:
    """Return the seconds until every exhausted rate limit resets, or None if none is exhausted."""
    waits = [
        _seconds(headers.get(limit.format("reset"), ""))
        for limit in _LIMIT_HEADERS
        if headers.get(limit.format("remaining")) == "0"
    ]
    return max((min(wait, _LONGEST_RESET) for wait in waits if wait is not None), default=None)


def _error_in(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini wraps its errors in a list.
        body = body[0]
    if not isinstance(body, dict):
        return {}
    error = body.get("error")
    if not error and isinstance(choices := body.get("choices"), list):
        return _error_in(choices)
    return error if isinstance(error, dict) else {"message": error} if error else {}


def _inner_status(error: dict[str, Any]) -> int:
    """Return the HTTP status that matches an error in the body of a 200 response."""
    code = str(error.get("code"))
    if re.fullmatch(r"[45][0-9][0-9]", code):
        return int(code)
    return _STATUS_OF.get(code) or _STATUS_OF.get(str(error.get("type")), 500)


def _remedy(status: int, text: str) -> tuple[Remedy, str]:
    # This comes first, since such an error quotes the model's words, which may be anything.
    if (status in {400, 422, 424} or status >= 500) and reports_malformed_output(text):
        return "malformed", ""
    if status == 402 or _QUOTA_SPENT.search(text):
        return "stop", "the quota or credit is spent, "
    if status == 401 or _BAD_KEY.search(text) or (status == 403 and not _MODERATED.search(text)):
        return "stop", "the key was refused (check api_key_env), "
    if status in {404, 405} or 300 <= status < 400:
        return "stop", "no such model or address (check model, api and base_url), "
    if status == 429:
        return "slow-down", ""
    if _TOO_LONG.search(text):
        return "too-long", ""
    if status in {408, 409} or status >= 500:
        return "retry", ""
    if "reasoning_effort" in text and "/v1/responses" in text:
        return "stop", 'this model takes tools only with "api: openai-responses", '
    return "give-up", ""


def _explanation(error: dict[str, Any]) -> str:
    # OpenRouter's own message says only that the provider behind it failed.
    metadata = error.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    return ": ".join(
        str(part) for part in (error.get("message"), raw, error.get("failed_generation")) if part
    )


def _requested_wait(headers: dict[str, str], text: str) -> float | None:
    in_body = re.search(r'"retryDelay":\s*"([^"]+)"', text)  # Gemini
    waits = (
        _seconds(headers.get("retry-after-ms", "") + "ms"),
        _seconds(headers.get("retry-after", "")),
        _seconds(in_body[1]) if in_body else None,
        wait_for_reset(headers),
    )
    return next((wait for wait in waits if wait is not None), None)


def _seconds(text: str) -> float | None:
    """Parse a wait, given as a number of seconds, a duration such as `6m0s`, or a date."""
    if re.fullmatch(r"([0-9]+(\.[0-9]+)?(ms|s|m|h))+", text):
        return sum(float(n) * _UNITS[unit] for n, unit in re.findall(r"([0-9.]+)([a-z]+)", text))
    for read in (float, datetime.fromisoformat, parsedate_to_datetime):
        try:
            value = read(text)
            seconds = value if isinstance(value, float) else value.timestamp() - time.time()
        except (ValueError, OverflowError):
            continue
        return max(0, seconds) if math.isfinite(seconds) else None
    return None
