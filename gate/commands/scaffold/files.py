"""A small working gate and its workflow, as text."""

import re
from pathlib import Path

from gate.commands.scaffold.guesses import Sheet, guess, quoted
from gate.records.agent import AgentKind

SCHEMAS = "https://raw.githubusercontent.com/__OWNER__/agent-gate/v1/schemas"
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
    config_name: str, kind: AgentKind, folder: str, *, solo: bool, sheet: Sheet | None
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
        config_name: with_schema("config", config + rules),
        "worlds/starter.yaml": with_schema("world", starter("world.yaml") + tools),
        STARTER_CASES: with_schema("cases", starter("cases.yaml")),
        **{f"{folder}/{name}": starter(name) for name in _AGENT_FILES[kind]},
    }
    files = {name: text.encode() for name, text in texts.items()}
    return files | ({f"scenarios/{sheet.name}": sheet.data} if sheet else {})


def workflow(config: str, branch: str, secret: str | None = None) -> str:
    """Return the recommended workflow for a gate. `config` is its path in the repository."""
    text = starter("workflow.yml").replace("[main]", f"[{_scalar(branch)}]")
    if secret:
        text = text.replace("# env:", "env:").replace("#   MY_API_KEY", "  MY_API_KEY")
        text = text.replace("MY_API_KEY", secret)
    if config == "gate.yaml":
        return text
    # Gates share a concurrency group unless their workflows have different names.
    text = text.replace("name: Agent Gate\n", f"name: {_scalar(f'Agent Gate ({config})')}\n")
    step = "        uses: __OWNER__/agent-gate@v1\n"
    return text.replace(step, f"{step}        with:\n          config: {_scalar(config)}\n")


def workflow_name(config: str) -> str:
    words = re.findall(r"[a-z0-9]+", config.lower().rpartition(".")[0])
    return "-".join(["gate", *(word for word in words if word != "gate")]) + ".yml"


def _scalar(text: str) -> str:
    special = text.lower() in ("on", "off", "yes", "no", "true", "false", "null", "y", "n")
    return text if re.fullmatch(r"[A-Za-z][\w./() -]*", text) and not special else quoted(text)


def starter(name: str) -> str:
    return (Path(__file__).with_name("starter") / f"{name}.txt").read_text(encoding="utf-8")


def with_schema(name: str, text: str) -> str:
    return f"# yaml-language-server: $schema={SCHEMAS}/{name}.schema.json\n{text}"
