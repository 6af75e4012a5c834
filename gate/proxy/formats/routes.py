"""Telling from a request's method and path whether it asks a model, and in which format."""

import re

from gate.proxy.formats.anthropic import AnthropicFormat
from gate.proxy.formats.base import Format
from gate.proxy.formats.chat import ChatFormat
from gate.proxy.formats.gemini import GeminiFormat
from gate.proxy.formats.responses import ResponsesFormat

_FORMATS = {
    r"/chat/completions": ChatFormat(),
    r"/responses": ResponsesFormat(),
    r"^(/v1)?/messages": AnthropicFormat(),
    r":(generateContent|streamGenerateContent)": GeminiFormat(),
}
_CALLS_NO_TOOLS = re.compile(
    r"/(embeddings|moderations|rerank|count_tokens|input_tokens|traces/ingest|cachedContents)$"
    r"|/(audio|images|files|uploads|vector_stores|conversations)(/|$)"
    r"|:(countTokens|embedContent|batchEmbedContents)$"
)


def format_of(method: str, path: str) -> Format | None:
    """Return the format of a request that asks a model for its next turn, or else None."""
    if method == "POST":
        for ending, found in _FORMATS.items():
            if re.search(f"({ending})/?$", path):
                return found
    return None


def calls_no_tools(method: str, path: str) -> bool:
    """Return whether the answer to a request is known to hold no tool call, as for embeddings."""
    return method != "POST" or bool(_CALLS_NO_TOOLS.search(path))
