"""The files of a small working gate, as text."""

from gate.commands.scaffold.guesses import Sheet, guess
from gate.commands.scaffold.templates import starter, with_schema
from gate.process.address import ActionAddress
from gate.records.agent import AgentKind

STARTER_CASES = "scenarios/starter.yaml"
SOLO = "policy:\n  solo: true  # an acceptance counts without anyone else's approval\n"

_AGENT_FILES: dict[AgentKind, tuple[str, ...]] = {
    "python": ("desk.py",),
    "command": ("desk.py", "main.py"),
    "docker": ("desk.py", "main.py", "Dockerfile"),
    "http": ("desk.py", "server.py"),
    "model": ("prompt.md",),
}
_PROXY_HINT = "\n  # proxy: openai  # for an app with its own model client and tools"
_AGENT_SETTINGS: dict[AgentKind, str] = {
    "python": "python: {folder}/desk.py:respond" + _PROXY_HINT,
    "command": "command: python3 {folder}/main.py" + _PROXY_HINT,
    "docker": "docker: {folder}/Dockerfile",
    "http": "http: http://127.0.0.1:8000/",
    "model": "model: qwen3:8b\n"
    "  base_url: http://127.0.0.1:11434/v1  # a local Ollama; or any provider's address\n"
    "  # api_key_env: MY_API_KEY\n"
    "  system: {{file: {folder}/prompt.md}}",
}


def gate_files(
    config_name: str,
    kind: AgentKind,
    folder: str,
    *,
    solo: bool,
    sheet: Sheet | None,
    address: ActionAddress | None,
) -> dict[str, bytes]:
    """Return each file's content by its path from the gate's folder.

    The agent's files go in `folder`.
    """
    rules, tools = guess(sheet) if sheet else ("", "")
    watched = ", ".join(f"{each}/" for each in dict.fromkeys([folder, "agent"]))
    config = (
        f"agent:\n  {_AGENT_SETTINGS[kind].format(folder=folder)}\n"
        "world: worlds/starter.yaml\n"
        "# List all that makes up the agent: a change that touches none of it is not measured.\n"
        f"watch: [{watched}]\n"
    )
    if kind == "model":
        config += "baseline: {record: true}  # a case that a change does not reach costs nothing\n"
    else:
        config += "# baseline: {record: true}  # with `proxy`, pay only for what a change reaches\n"
    if solo:
        config += SOLO
    texts = {
        config_name: with_schema("config", config + rules, address),
        "worlds/starter.yaml": with_schema("world", starter("world.yaml") + tools, address),
        STARTER_CASES: with_schema("cases", starter("cases.yaml"), address),
        **{f"{folder}/{name}": starter(name) for name in _AGENT_FILES[kind]},
    }
    files = {name: text.encode() for name, text in texts.items()}
    return files | ({f"scenarios/{sheet.name}": sheet.data} if sheet else {})
