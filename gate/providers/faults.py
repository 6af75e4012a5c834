"""Classify a provider's errors and read its rate-limit headers, to decide what to do next."""

import json
import math
import re
import time
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from gate.syntax.lazy_patterns import lazy_pattern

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
    "blocked",  # the provider's content policy refuses this request
]

_QUOTA_SPENT = lazy_pattern(
    r"insufficient_quota|credit_balance_exhausted|enforced_spend_limit_reached|billing_error"
    r"|billing_hard_limit|credit balance is too low|quotaId\W+\w*PerDay"
    r"|reached your specified (workspace )?API usage limits|free-models-per-day"
)
_BAD_KEY = lazy_pattern(r"API_KEY_INVALID|API key not valid|invalid_api_key|authentication_error")
_TOO_LONG = lazy_pattern(
    r"context_length_exceeded|maximum context length|prompt is too long|exceed_context_size"
    r"|exceed context limit|input token count.{0,20} exceeds the maximum"
)
_MALFORMED = lazy_pattern(
    r"tool_use_failed|json_validate_failed|failed_generation"  # Groq and others
    r"|error parsing tool call"  # Ollama
    r"|Failed to parse tool call arguments"  # llama.cpp
    r"|HarmonyError|tokens remaining (in message header|after extracting)"  # vLLM
    r"|The model produced invalid content"  # OpenAI and Azure
    r"|produced invalid sequence as part of ToolUse"  # Bedrock
    r"|MALFORMED_FUNCTION_CALL"  # Gemini
)
_BLOCKED = lazy_pattern(
    r'"code":\s*"(content_filter|(bio|cyber)_policy|\w+_policy_violation|data_inspection_failed)"'
    r"|ResponsibleAIPolicyViolation|ContentPolicyViolationError"  # Azure, and through LiteLLM
    r"|(prompt|input) was flagged|requires moderation"  # OpenAI and OpenRouter
    r"|blocked by content filtering policy"  # Anthropic
    r"|Content Exists Risk"  # DeepSeek
)
_BUSY = {429, 502, 503, 504, 529}
_STATUS_OF = {
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "overloaded_error": 529,
    "server_is_overloaded": 503,
    "permission_error": 403,
    "not_found_error": 404,
}
_UNITS = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PLAIN_LIMITS = ["x-ratelimit-{}", "ratelimit-{}"]
_LIMIT_HEADERS = [
    *_PLAIN_LIMITS,
    *(("x-ratelimit-{}-" + what) for what in ("requests", "tokens")),
    *(
        f"anthropic-ratelimit-{what}-{{}}"
        for what in ("requests", "tokens", "input-tokens", "output-tokens")
    ),
]


class AttemptFailed(Exception):
    """One attempt failed. `wait` is the number of seconds that the server asked us to wait.

    `busy` is whether the provider is rate-limiting, overloaded or briefly out of service.
    """

    def __init__(
        self, message: str, remedy: Remedy = "retry", wait: float | None = None, busy: bool = False
    ) -> None:
        super().__init__(message)
        self.remedy: Remedy = remedy
        self.wait = wait
        self.busy = busy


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
    if remedy in {"retry", "slow-down", "give-up"} and should_retry in {"true", "false"}:
        remedy = "give-up" if should_retry == "false" else "slow-down" if status == 429 else "retry"
    is_retried = remedy in {"retry", "slow-down"}
    wait = _requested_wait(status, headers, error, text) if is_retried else None
    if wait is not None and wait > _LONGEST_WAIT:
        remedy, advice = "stop", f"it asks for a wait of {wait:.0f} s, "
    message = f"{advice}HTTP {status}: {_explanation(error) or text}".strip(": ")
    raise AttemptFailed(message, remedy, wait, busy=status in _BUSY)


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
    usual = 400 if _BLOCKED.search(json.dumps(error)) else 500
    return _STATUS_OF.get(code) or _STATUS_OF.get(str(error.get("type")), usual)


def _remedy(status: int, text: str) -> tuple[Remedy, str]:
    # This comes first, since such an error quotes the model's words, which may be anything.
    if (status in {400, 422, 424} or status >= 500) and reports_malformed_output(text):
        return "malformed", ""
    if status == 402 or _QUOTA_SPENT.search(text):
        return "stop", "the quota or credit is spent, "
    if status in {400, 403, 422, 451} and _BLOCKED.search(text):
        return "blocked", ""
    if status in {401, 403} or _BAD_KEY.search(text):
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


def _requested_wait(
    status: int, headers: dict[str, str], error: dict[str, Any], text: str
) -> float | None:
    metadata = error.get("metadata")
    quoted = metadata.get("headers") if isinstance(metadata, dict) else None
    if isinstance(quoted, dict):  # OpenRouter puts its headers in the body.
        headers = {name.lower(): str(value) for name, value in quoted.items()} | headers
    if status == 429:  # The status shows that the limit is used up, if no header does.
        headers = {limit.format("remaining"): "0" for limit in _PLAIN_LIMITS} | headers
    in_body = re.search(r'"retryDelay":\s*"([^"]+)"', text)  # Gemini
    waits = (
        _seconds(headers.get("retry-after-ms", "") + "ms"),
        _seconds(headers.get("retry-after", "")),
        _seconds(in_body[1]) if in_body else None,
        # A reset that is already past shows only that the clocks differ.
        wait_for_reset(headers) or None,
    )
    return next((wait for wait in waits if wait is not None), None)


def _seconds(text: str) -> float | None:
    """Parse a wait, given as seconds, a duration such as `6m0s`, a Unix time, or a date."""
    if re.fullmatch(r"([0-9]+(\.[0-9]+)?(ms|s|m|h))+", text):
        return sum(float(n) * _UNITS[unit] for n, unit in re.findall(r"([0-9.]+)([a-z]+)", text))
    for read in (float, datetime.fromisoformat, parsedate_to_datetime):
        try:
            seconds = _from_now(read(text))
        except (ValueError, OverflowError):
            continue
        return max(0, seconds) if math.isfinite(seconds) else None
    return None


def _from_now(value: float | datetime) -> float:
    """Return a wait in seconds. A large number is a Unix time, in seconds or milliseconds."""
    if isinstance(value, datetime):
        return value.timestamp() - time.time()
    return value if value < 1e9 else (value / 1000 if value >= 1e12 else value) - time.time()
