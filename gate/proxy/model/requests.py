"""Reading an agent's request to a model, and editing it for the provider."""

import json
import re
from dataclasses import replace

from gate.providers.wire import Json
from gate.proxy.formats.base import Format
from gate.proxy.hosting import decoded
from gate.proxy.model.recording import ModelPrompt
from gate.proxy.model.session import GATE_TOOL_MARK, ProxiedSession
from gate.proxy.model.upstream import AgentRequest

_WRITTEN_MARKS = (GATE_TOOL_MARK.encode(), json.dumps(GATE_TOOL_MARK)[1:-1].encode())


class ModelRequest:
    """A request in a known format. One that cannot be read raises one of `FORMAT_ERRORS`."""

    def __init__(self, original: AgentRequest, format: Format, session: ProxiedSession) -> None:
        self._original, self._format, self._session = original, format, session
        self._sent = decoded(original.body, original.headers.get("content-encoding"))
        self._text = without_marks(self._sent)
        self.body: Json = json.loads(self._text)
        self.edited = False
        """Whether `body` has been changed, so that it must be written anew."""
        self.items = format.items(self.body)
        self.parts = list(format.parts(self.items))
        """The conversation as the agent sent it."""
        self._tools = list(format.tools(self.body))
        self._forced = format.forced_tools(self.body)
        marked = format.tools(json.loads(self._sent)) if self._text != self._sent else []
        self._from_gate = {tool.name for tool in marked if GATE_TOOL_MARK in tool.description}
        self.stand_ins = session.stand_ins - self._from_gate
        self.offered = {tool.name for tool in self._tools}
        if any(self.body.get(key) for key in format.outside_tool_keys):
            self.offered |= self.stand_ins
        self.prompt()

    def is_own(self, tool: str) -> bool:
        """Return whether nothing but the proxy would record a call that the agent is handed."""
        return not any(
            tool in names for names in (self._from_gate, self._session.trial.world_tools)
        )

    def prompt(self) -> ModelPrompt:
        """Return what the request now asks of the model."""
        format, parts = self._format, list(self._format.parts(self._format.items(self.body)))
        instructions = [part.value for part in parts if part.role == "system" and part.value]
        return ModelPrompt(
            model=format.model(self.body, self._original.path),
            system="\n\n".join(filter(None, [format.system(self.body), *instructions])),
            params={k: v for k, v in self.body.items() if k not in format.described_keys},
            tools=sorted(map(self._name_in_world, self.offered)),
            own_tools=[tool for tool in self._tools if self.is_own(tool.name)],
            parts=parts,
        )

    def continue_with(self, turn: list[Json], results: list[Json]) -> None:
        """Add a turn that the world has answered, so that the model can be asked again."""
        self._format.extend(self.body, turn, results)
        self.edited = True
        # A model that may call nothing but the world's tools would never give an answer.
        if self._forced is not None and set(self._forced or self.offered) <= self.stand_ins:
            self._format.stop_forcing(self.body)
            self._forced = None

    def for_provider(self, added: Json) -> AgentRequest:
        """Return the request with `added` fields. Its other bytes change only if it is edited."""
        text = json.dumps(self.body).encode() if self.edited else self._text
        if added:
            text = b"%s,%s" % (text.rstrip().removesuffix(b"}"), json.dumps(added)[1:].encode())
        if text == self._sent:
            return self._original
        headers = {k: v for k, v in self._original.headers.items() if k != "content-encoding"}
        return replace(self._original, headers=headers, body=text)

    def _name_in_world(self, tool: str) -> str:
        """Return the world's name for a tool of the gate's, to which a client may add a prefix."""
        names = self._session.trial.world_tools if tool in self._from_gate else ()
        fitting = [name for name in names if _plain(tool).endswith(_plain(name))]
        return max(fitting, key=len, default=tool)


def without_marks(body: bytes) -> bytes:
    for mark in _WRITTEN_MARKS:
        body = body.replace(mark, b"")
    return body


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name)
