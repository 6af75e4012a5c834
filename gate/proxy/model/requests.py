"""Reading an agent's request to a model, and editing it for the provider."""

import json
import re
from dataclasses import replace

from gate.providers.wire import Json
from gate.proxy.formats.base import Format
from gate.proxy.hosting import decoded
from gate.proxy.model.session import GATE_TOOL_MARK, ProxiedSession, ThreadSettings
from gate.proxy.model.tracing import ModelPrompt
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
        continued = format.thread_answer(self.body)
        inherited = session.threads.get(continued or "", ThreadSettings())
        self._forced = format.forced_tools(self.body)
        marked = format.tools(json.loads(self._sent)) if self._text != self._sent else []
        self._from_gate = {tool.name for tool in marked if GATE_TOOL_MARK in tool.description}
        self._from_gate |= inherited.from_gate
        self._tools = [*inherited.tools, *format.tools(self.body)]
        self._system = format.system(self.body) or inherited.system
        self.stand_ins = session.stand_ins - self._from_gate
        self.offered = {tool.name for tool in self._tools}
        self._has_unseen_tools = any(map(self.body.get, format.outside_tool_keys)) or bool(
            continued and continued not in session.threads
        )
        if self._has_unseen_tools:
            self.offered |= self.stand_ins
        self.prompt()

    @property
    def continues_thread(self) -> bool:
        return bool(self._format.thread_answer(self.body))

    def note_answer(self, answer: Json) -> None:
        """Keep the tools and instructions for a request that continues from this answer."""
        if isinstance(stored := answer.get("id"), str) and not self._has_unseen_tools:
            settings = ThreadSettings(self._system, self._tools, self._from_gate)
            self._session.threads[stored] = settings

    def stand_in_for(self, called: str) -> str | None:
        """Return the tool of the world whose real counterpart a call of this name could run.

        A framework may repair a name that it does not know, such as `functions.Send_Email`.
        """
        if called in self.stand_ins or called in self.offered:
            return called if called in self.stand_ins else None
        meant = _letters(re.split(r"[.:/]", called)[-1])
        return next((name for name in sorted(self.stand_ins) if _letters(name) == meant), None)

    def is_own(self, tool: str) -> bool:
        """Return whether nothing but the proxy would record a call that the agent is handed."""
        return not any(
            tool in names
            for names in (self._from_gate, self.stand_ins, self._session.trial.world_tools)
        )

    def prompt(self) -> ModelPrompt:
        """Return what the request now asks of the model."""
        format, parts = self._format, list(self._format.parts(self._format.items(self.body)))
        instructions = [part.value for part in parts if part.role == "system" and part.value]
        return ModelPrompt(
            model=format.model(self.body, self._original.path),
            system="\n\n".join(filter(None, [self._system, *instructions])),
            params={k: v for k, v in self.body.items() if k not in format.described_keys},
            tools=sorted(map(self._name_in_world, self.offered)),
            own_tools=[tool for tool in self._tools if self.is_own(tool.name)],
            parts=parts,
        )

    def continue_with(self, answer: Json, turn: list[Json], results: list[Json]) -> None:
        """Add a turn that the world has answered, so that the model can be asked again."""
        self._format.extend(self.body, answer, turn, results)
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


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name)
