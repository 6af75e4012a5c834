"""Worlds whose tools are those of an MCP server, which is started afresh for each trial."""

import contextlib
import json
import logging
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from gate.errors import Unmeasured
from gate.process.environment import clean_environment, with_gate_python
from gate.process.reaper import scratch_folder, tagged
from gate.process.shell import shell_argv
from gate.records.protocols import ToolResult
from gate.syntax.text import encodable

# Starting may include a download, on a machine that may be busy.
_START_SECONDS = 120
_BYTES_SHOWN = 1500
_LINES_SHOWN = 20

# The client logs what it cannot parse, which may quote a held-out case.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class ServerBackend:
    """One process of the server. Whatever goes wrong in it raises `Unmeasured`.

    `script` runs in `root`, with an empty `TMPDIR` of its own. Each call may take `seconds`. If
    the trial is abandoned, the reaper ends the server along with the gate.
    """

    def __init__(self, script: str, root: Path, seconds: float) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()
        self._broken: Unmeasured | None = None
        self._resources = stack = contextlib.ExitStack()
        folder = stack.enter_context(scratch_folder())
        (folder / "tmp").mkdir()
        self._log = folder / "log"
        env = with_gate_python(clean_environment()) | {"TMPDIR": str(folder / "tmp")}
        program, *args = shell_argv(script)
        server = StdioServerParameters(command=program, args=args, env=tagged(env), cwd=root)
        transport = stdio_client(server, errlog=stack.enter_context(self._log.open("a")))
        # Some servers exit if their first request is not `initialize`, which "legacy" ensures.
        client = Client(
            transport,
            mode="legacy",
            read_timeout_seconds=_START_SECONDS,
            validate_tool_results=False,
        )
        with self._talking("as it started", _START_SECONDS):
            self._portal = stack.enter_context(start_blocking_portal())
            self._client = stack.enter_context(self._portal.wrap_async_context_manager(client))

    def describe(self) -> dict[str, dict[str, Any]]:
        """Return the fields of each `Tool`, by name. One writes unless it says that it does not."""
        with self._talking("as it listed its tools", _START_SECONDS):
            tools = self._portal.call(self._list_tools)
        return {
            tool.name: {
                "description": tool.description or "",
                "parameters": tool.input_schema,
                "writes": not (tool.annotations and tool.annotations.read_only_hint),
            }
            for tool in tools
        }

    def run(self, name: str, args: dict[str, Any]) -> ToolResult:
        if encodable(text := json.dumps(args, ensure_ascii=False)) != text:
            return ToolResult(error="invalid arguments: they are not valid Unicode")
        with self._talking(f"in a call of {name}", self._seconds):
            try:
                result = self._portal.call(self._client.call_tool, name, args, self._seconds)
            except MCPError as error:
                if error.code != types.INVALID_PARAMS:
                    raise
                return ToolResult(error=error.message or "invalid arguments")
        return _read_result(result)

    def merge(self, state: dict[str, Any]) -> None:
        """Do nothing: the gate cannot reach a server's state, so the loader lets no case set it."""

    def view(self) -> Any:
        return {}

    def finish(self) -> dict[str, Any]:
        """End the server. A call under way is awaited, so a hang is not blamed on the agent."""
        with self._talking("as it ended", self._seconds):
            self._end(Unmeasured("the trial is over"))
        return {}

    async def _list_tools(self) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursors: list[str | None] = [None]
        while True:
            page = await self._client.list_tools(cursor=cursors[-1])
            tools += page.tools
            if not page.next_cursor or page.next_cursor in cursors:
                return tools
            cursors.append(page.next_cursor)

    @contextlib.contextmanager
    def _talking(self, when: str, seconds: float) -> Iterator[None]:
        """Let one thread use the server. If that fails, end the server and raise `Unmeasured`."""
        with self._lock:
            if self._broken:
                raise self._broken
            try:
                yield
            except Exception as error:  # noqa: BLE001
                cause = f"the world's MCP server {_describe_error(error, seconds)} {when}"
                raise self._end(Unmeasured(cause + self._last_output())) from None

    def _end(self, reason: Unmeasured) -> Unmeasured:
        self._broken = reason
        # The client repeats here an error that has been reported, or that cannot affect the trial.
        with contextlib.suppress(Exception):
            self._resources.close()
        return reason

    def _last_output(self) -> str:
        with self._log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _BYTES_SHOWN))
            lines = log.read().decode(errors="replace").strip().splitlines()[-_LINES_SHOWN:]
        if not lines:
            return ". It printed nothing."
        # Reports shorten a cause, so the line that most likely explains it comes first.
        likely = ([line for line in lines if "error" in line.lower()] or lines)[-1].strip()
        return "\n".join([f": {likely}", *(["Its last output:", *lines] if lines[1:] else [])])


def _describe_error(error: BaseException, seconds: float) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, RequestTimeoutError):
        return f"did not answer within {seconds:g} s"
    return "ended" if isinstance(error, ConnectionClosedError) else f"failed ({error})"


def _read_result(result: types.CallToolResult) -> ToolResult:
    """Return a result's structured content, or else its blocks, with any JSON in them parsed."""
    if result.is_error:
        texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
        return ToolResult(error="\n".join(texts) or "the tool failed")
    blocks = [_read_block(block) for block in result.content]
    value = result.structured_content
    if value is None:
        return ToolResult(blocks if blocks[1:] else next(iter(blocks), None))
    # Python's servers wrap a value that is not a mapping, since the protocol asks for one.
    is_wrapped = isinstance(value, dict) and [*value] == ["result"] and blocks != [value]
    return ToolResult(value["result"] if is_wrapped else value)


def _read_block(block: types.ContentBlock) -> Any:
    if not isinstance(block, types.TextContent):
        return block.model_dump(mode="json", by_alias=True, exclude_none=True)
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(block.text, parse_constant=str), dict | list):
            return value
    return block.text
