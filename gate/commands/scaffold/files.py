"""The config, the world and the cases of a new gate, as text."""

from collections.abc import Iterator, Sequence

from gate.commands.scaffold.guesses import Sheet, guess
from gate.commands.scaffold.own_agent import OwnAgent
from gate.commands.scaffold.templates import scalar, starter, with_schema
from gate.process.address import ActionAddress
from gate.records.agent import AgentKind

STARTER_CASES = "scenarios/starter.yaml"
STARTER_WORLD = "worlds/starter.yaml"
SOLO = "policy:\n  solo: true  # an acceptance counts without anyone else's approval\n"
MODEL_KEY = "OPENAI_API_KEY"

_SAMPLE_TOOLS = ("get_order", "refund")
_AGENT_FILES: dict[AgentKind, tuple[str, ...]] = {
    "python": ("desk.py",),
    "command": ("desk.py", "main.py"),
    "docker": ("desk.py", "main.py", "Dockerfile"),
    "http": ("desk.py", "server.py"),
    "model": ("prompt.md",),
}
_PROXY_HINT = "# proxy: openai  # for an app with its own model client and tools"
_AGENT_SETTINGS: dict[AgentKind, tuple[str, ...]] = {
    "python": ("python: {folder}/desk.py:respond", _PROXY_HINT),
    "command": ("command: python3 {folder}/main.py", _PROXY_HINT),
    "docker": ("docker: {folder}/Dockerfile",),
    "http": ("start: python3 {folder}/server.py", "http: http://127.0.0.1:{{port}}/"),
    "model": (
        "model: gpt-5.4-mini",
        "api: openai-responses  # or openai-chat, or anthropic",
        f"api_key_env: {MODEL_KEY}",
        "# base_url: https://example.com/v1  # another provider, which CI must be able to reach",
        "system: {{file: {folder}/prompt.md}}",
    ),
}
_RECORD = "baseline: {record: true}  # a case that a change does not reach costs nothing\n"
_RECORD_HINT = "# baseline: {record: true}  # with `proxy`, pay only for what a change reaches\n"
_WATCH = "# List all that makes up the agent: a change that touches none of it is not measured.\n"
_WATCH_HINT = """\
# Every change is measured. To skip some, list all that the agent runs or reads:
# watch: [src/, prompts/]
"""


def gate_files(
    config_name: str,
    kind: AgentKind,
    folder: str,
    *,
    solo: bool,
    sheet: Sheet | None,
    address: ActionAddress | None,
) -> dict[str, bytes]:
    """Return the files of a gate with a sample agent, by their path from the gate's folder.

    The agent's files go in `folder`.
    """
    rules, tools = guess(sheet, _SAMPLE_TOOLS) if sheet else ("", "")
    agent = [line.format(folder=folder) for line in _AGENT_SETTINGS[kind]]
    watch = [f"{each}/" for each in dict.fromkeys([folder, "agent"])]
    config = _config(agent, watch, record=kind == "model", solo=solo) + rules
    texts = config, starter("world.yaml") + tools, starter("cases.yaml")
    code = {f"{folder}/{name}": starter(name).encode() for name in _AGENT_FILES[kind]}
    return _suite_files(config_name, texts, sheet, address) | code


def own_gate_files(
    config_name: str,
    agent: OwnAgent,
    *,
    solo: bool,
    sheet: Sheet | None,
    address: ActionAddress | None,
) -> dict[str, bytes]:
    """Return the same for an agent that exists already.

    It gets no `watch`: a wrong guess at its files would let a change to them pass unmeasured.
    """
    rules, tools = guess(sheet) if sheet else ("", "")
    config = _config([*_settings(agent)], [], record=bool(agent.providers), solo=solo)
    world = starter("own-world.yaml", tools=f"\n{tools}" if tools else " {}\n")
    texts = config + rules, world, starter("own-cases.yaml")
    return _suite_files(config_name, texts, sheet, address)


def _settings(agent: OwnAgent) -> Iterator[str]:
    yield f"{agent.entry.key}: {scalar(agent.value)}"
    if agent.entry.key == "start":
        yield "http:"
        yield "  url: http://127.0.0.1:{port}/  # the port is also in the variable PORT"
        yield '  body: {message: "{{ message }}"}  # what your service is posted'
        yield "  reply: $.reply  # where the text is in its answer"
    if agent.setup:
        yield "# This runs for each version of the agent, so that each has its own packages."
        yield f"setup: {scalar(agent.setup)}"
    for stack in agent.stacks:
        if stack.interpreter and agent.setup:
            yield f"interpreter: {stack.interpreter}  # the one on PATH; CI has {stack.runtime}"
    if providers := agent.providers:
        named = providers[0] if len(providers) == 1 else f"[{', '.join(providers)}]"
        yield f"proxy: {named}  # the gate stands between the agent and its model"
    else:
        yield _PROXY_HINT
    if agent.variables:
        yield f"# env: [{', '.join(agent.variables)}]  # it gets only those that are listed"


def _config(agent: Sequence[str], watch: Sequence[str], *, record: bool, solo: bool) -> str:
    watched = ", ".join(scalar(each, in_list=True) for each in watch)
    return "".join(
        [
            "agent:\n",
            *(f"  {line}\n" for line in agent),
            f"world: {STARTER_WORLD}\n",
            f"{_WATCH}watch: [{watched}]\n" if watch else _WATCH_HINT,
            _RECORD if record else _RECORD_HINT,
            SOLO if solo else "",
        ]
    )


def _suite_files(
    config_name: str, texts: Sequence[str], sheet: Sheet | None, address: ActionAddress | None
) -> dict[str, bytes]:
    """Return the config, the world and the cases, whose `texts` are in that order."""
    schemas = {config_name: "config", STARTER_WORLD: "world", STARTER_CASES: "cases"}
    files = {
        name: with_schema(schema, text, address).encode()
        for (name, schema), text in zip(schemas.items(), texts, strict=True)
    }
    return files | ({f"scenarios/{sheet.name}": sheet.data} if sheet else {})
