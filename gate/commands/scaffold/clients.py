"""Which providers an app calls, going by its packages and its code."""

import re
from collections.abc import Collection

from gate.records.proxy import Provider

_PACKAGES: dict[Provider, str] = {
    "openai": r"openai|openai-agents|@openai/agents|.+[/-]openai",
    "anthropic": r"anthropic|@anthropic-ai/sdk|.+[/-]anthropic",
    "gemini": r"google-genai|google-adk|@google/genai|@ai-sdk/google|.+[/-]google-genai",
}
# An import, one of the provider's variables, or a model's name such as "openai:gpt".
_IN_PYTHON: dict[Provider, str] = {
    "openai": r"""^\s*(from|import) [\w.]*openai\b|OPENAI_(BASE|API)_|["']openai[\w-]*[:/]\w?""",
    "anthropic": r"""^\s*(from|import) [\w.]*anthropic\b|ANTHROPIC_(BASE|API)_|["']anthropic[:/]""",
    "gemini": r"^\s*(from|import) ([\w.]*google[._](genai|adk)|google import genai)\b"
    r"""|GEMINI_(BASE|API)_|["'](gemini|google(-gla)?)[:/]""",
}
_FRAMEWORK = re.compile(
    r"^\s*(from|import) (agents|pydantic_ai|langchain\w*|langgraph|litellm|crewai|llama_index"
    r"|smolagents|dspy|autogen\w*|agno|strands)\b",
    re.MULTILINE,
)


def providers_of(code: str, packages: Collection[str]) -> list[Provider]:
    """Return those that Python code names, or else those whose clients are among `packages`."""
    named = [name for name, sign in _IN_PYTHON.items() if re.search(sign, code, re.MULTILINE)]
    return named or [
        name for name, sign in _PACKAGES.items() if any(re.fullmatch(sign, p) for p in packages)
    ]


def uses_model(code: str) -> bool:
    """Return whether Python code has a provider's client or an agent framework."""
    return bool(providers_of(code, ()) or _FRAMEWORK.search(code))
