"""Read why a model stopped, in any provider's words. An unknown reason is never a finish."""

from gate.errors import AgentEnding, AgentFailure
from gate.providers.wire import MalformedAnswer, Stop, Turn

MALFORMED_OUTPUT = "the server refused the model's malformed output"

# Servers that imitate one API often pass on another's reasons, so there is one table for all.
_REASONS: dict[Stop, str] = {
    "done": """stop tool_calls function_call end_turn stop_sequence tool_use
        eos eos_token tool_call complete completed""",
    "paused": "pause_turn compaction",
    "refused": "refusal",
    "capped": "length model_length max_tokens max_output_tokens model_context_window_exceeded",
    "filtered": """content_filter content_filtered guardrail_intervened sensitive
        safety recitation language blocklist prohibited_content spii escalation model_armor
        image_safety image_prohibited_content image_recitation""",
    "malformed": """schema_enforcement_failed function_call_filter malformed_function_call
        malformed_response unexpected_tool_call malformed_tool_use malformed_model_output""",
}
_STOPS = {reason: stop for stop, reasons in _REASONS.items() for reason in reasons.split()}
_PROVIDER_FAULTS = {
    *("error", "abort", "network_error", "insufficient_system_resource"),
    *("server_timeout", "pup_limited_disabled", "missing_thought_signature"),
}
_FAILURES: dict[Stop, tuple[AgentEnding, str]] = {
    "capped": ("truncated", "the model ran out of output tokens before it finished"),
    "filtered": ("truncated", "the provider's content filter cut the answer off"),
    "unfinished": ("truncated", "the model stopped before it finished"),
    "blocked": ("blocked", "the provider's content filter allowed no answer"),
    "malformed": ("crashed", MALFORMED_OUTPUT),
}


def stop_for(reason: str | None) -> Stop:
    """Return what a finish reason means. One that reports a provider's fault is `MalformedAnswer`.

    Many servers give no reason for an answer that is complete.
    """
    if not reason:
        return "done"
    # Gemini's chat API adds its own reason, as in "content_filter: RECITATION".
    word = reason.partition(":")[0].strip().lower()
    if word in _PROVIDER_FAULTS:
        raise MalformedAnswer(f'its finish reason is "{reason}"')
    return _STOPS.get(word, "unfinished")


def failure_of(turn: Turn) -> AgentFailure | None:
    """Return how a turn ends the agent's trial, or None if the trial may go on.

    No call of such a turn may be run: a server may have repaired its arguments so that they parse.
    """
    if turn.stop not in _FAILURES:
        return None
    ending, cause = _FAILURES[turn.stop]
    return AgentFailure(ending, cause + (f' ("{turn.reason[:100]}")' if turn.reason else ""))
