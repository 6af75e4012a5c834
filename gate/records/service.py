"""The long form of `agent.http`: how to talk to a service that has a shape of its own."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from gate.records.base import Record


class HeaderVariable(Record):
    """A header's value, read from the environment. It is a secret, and is redacted."""

    env: str = Field(description="The variable that holds the value.")


Headers = dict[str, str | HeaderVariable]


def header_variables(headers: Headers) -> list[str]:
    return [each.env for each in headers.values() if isinstance(each, HeaderVariable)]


def header_faults(headers: Headers, *also_sent: str) -> Iterator[tuple[str, str, str]]:
    """Yield the name of each header that cannot be sent, with what is wrong and how to fix it."""
    sent = {"content-length", "transfer-encoding", *also_sent}
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            yield name, f'"{name}" cannot name a header', "use letters, digits and -, as in X-Team"
        elif name.lower() in sent:
            yield name, f"{name} would be sent twice", "remove this one"
        elif isinstance(value, str) and not (value.isascii() and value.isprintable()):
            yield (
                name,
                f"{name} holds a line break or a character beyond ASCII",
                "percent-encode it",
            )
        sent.add(name.lower())


class HttpSettings(Record):
    """The request that each turn becomes, and where the reply is in the response."""

    url: str | None = Field(default=None, description="The address that each turn is posted to.")
    url_env: str | None = Field(default=None, description="The variable that holds the address.")
    headers: Headers = Field(
        default_factory=dict, description="Sent with every request. A secret is {env: NAME}."
    )
    body: Any = Field(default=None, description="JSON, which may hold {{ message }} and the like.")
    reply: str | None = Field(default=None, min_length=1, description="A path, as in $.answer.")
    api: Literal["openai-chat"] | None = Field(
        default=None, description="In place of reply. A body then adds fields to the request."
    )

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("a service needs exactly one of: url, url_env")
        if self.api and self.reply:
            raise ValueError("api says where the reply is, so remove reply")
        return self

    @property
    def variables(self) -> list[str]:
        """The names of the variables that its address and headers are read from."""
        named = header_variables(self.headers)
        return [self.url_env, *named] if self.url_env else named

    def sends(self, name: str) -> bool:
        """Return whether a request holds the turn's `message` or `history`."""
        used = re.search(rf"\{{\{{((?!\}}\}}).)*\b({name}|messages)\b", json.dumps(self.body))
        return bool(self.api or self.body is None or used)
