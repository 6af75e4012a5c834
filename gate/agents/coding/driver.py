"""The driver for `cli` agents, which starts the program once for each turn."""

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

from gate.agents.coding.events import SHAPE_ERRORS, TurnReport
from gate.agents.coding.marks import SHELL, mark_turn, offers_a_shell, skill_aliases
from gate.agents.coding.program import CodingProgram
from gate.agents.pool import with_cause
from gate.errors import AgentFailure, Unmeasured
from gate.process.confinement import NOT_FOUND, OWN_FOLDER, throwaway_home
from gate.process.environment import EditEnvironment
from gate.process.worker import LINE_LIMIT, Worker, WorkerDied
from gate.records.protocols import Agent, FullSession, Session

_ARGUMENT_BYTES = 120_000
"""Linux refuses an argument that is much longer."""


class CodingDriver:
    """Plays a trial in its workspace, with a home folder that lasts as long as the trial."""

    def __init__(self, program: CodingProgram, proxy: EditEnvironment) -> None:
        self._program, self._proxy = program, proxy

    def converse(self, session: Session) -> None:
        if session.history:
            raise Unmeasured("a `cli` agent cannot be given a `history`")
        assert session.workspace
        # These are read before the agent can edit them.
        aliases = skill_aliases(session.workspace)
        message: str | None = session.input
        with throwaway_home() as home:
            session.paths.add(home, OWN_FOLDER)
            resumes = False
            while message is not None:
                if not self._program.preset:
                    _require_one_argument(message, resumes=resumes)
                reply = self._take_turn(session, message, home, aliases, resumes=resumes)
                message, resumes = session.reply(reply), True

    def close(self) -> None:
        """Do nothing, since the program is shared by all copies."""

    def _take_turn(
        self, session: Session, message: str, home: Path, aliases: dict[str, str], *, resumes: bool
    ) -> str:
        program, first, report = self._program, len(session.spans), TurnReport()
        output = bytearray()
        try:
            with self._running(session, message, home, resumes=resumes) as process:
                try:
                    ending = _await_exit(process, session, output)
                finally:
                    session.log(logged := process.take_stderr())
        finally:
            # What it did before a crash or a timeout still counts.
            is_readable = self._read(bytes(output), report)
            mark_turn(session, first, report, aliases)
            if not (is_readable and (program.preset or offers_a_shell(session.spans))):
                session.missed_calls(SHELL)
        has_begun = bool(report.events or session.spans[first:])
        if ending.code in NOT_FOUND and not has_begun and program.name in logged:
            raise program.not_installed()
        if report.failure:
            raise AgentFailure("crashed", with_cause(f"{program.name} failed", report.failure))
        if ending.code != 0 and (has_begun or not program.preset):
            raise AgentFailure("crashed", with_cause(f"{program.name} {ending}", logged))
        if program.preset and not (is_readable and report.finished):
            what = f"the gate cannot read the output of {program.prepare()}, which {ending}"
            advice = f"check its settings, or install a tested version: `{program.preset.install}`"
            raise Unmeasured(f"{with_cause(what, logged)}; {advice}")
        return report.text

    @contextlib.contextmanager
    def _running(
        self, session: Session, message: str, home: Path, *, resumes: bool
    ) -> Iterator[Worker]:
        """Yield the program. Starting its container and copying files is not the trial's time."""
        assert session.workspace
        running = self._program.running(
            message, session.workspace, home, self._proxy, resumes=resumes
        )
        with contextlib.ExitStack() as pause:
            pause.enter_context(session.paused())
            with running as process:
                pause.close()
                try:
                    yield process
                finally:
                    pause.enter_context(session.paused())

    def _read(self, output: bytes, report: TurnReport) -> bool:
        """Fill in the report, and return whether every event had the shape that was expected."""
        if not (preset := self._program.preset):
            report.text = output.decode(errors="replace").strip()
            return True
        is_readable = True
        for line in output.splitlines():
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                continue
            report.events += 1
            try:
                preset.read(event, report)
            except SHAPE_ERRORS:
                is_readable = False
        return is_readable


class CodingAgent:
    """A `cli` agent, whose program is found before its first trial."""

    def __init__(self, program: CodingProgram, agent: Agent) -> None:
        self._program, self._agent = program, agent

    def converse(self, session: FullSession) -> None:
        with session.paused():
            session.amend(0, details={"program": self._program.prepare()})
        self._agent.converse(session)

    def close(self) -> None:
        self._agent.close()
        self._program.close()


def _await_exit(process: Worker, session: Session, output: bytearray) -> WorkerDied:
    """Collect the program's output, until the session's deadline, which may move meanwhile."""
    while len(output) <= LINE_LIMIT:
        try:
            # A limit that the proxy meets ends the trial within a second.
            output += process.receive_bytes(time.monotonic() + min(1, session.remaining()))
        except TimeoutError:
            continue
        except WorkerDied as ending:
            return ending
    raise AgentFailure("limit", f"went past the limit of {LINE_LIMIT >> 20} MiB of output")


def _require_one_argument(message: str, *, resumes: bool) -> None:
    if resumes:
        raise Unmeasured("a one-shot command cannot take a later turn")
    if "\0" in message or len(message.encode()) > _ARGUMENT_BYTES:
        raise Unmeasured(
            f"the input holds a null character or over {_ARGUMENT_BYTES:,} bytes, so it cannot be "
            "an argument; put it in a file of the fixture"
        )
