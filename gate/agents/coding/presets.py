"""How to run each well-known coding agent without prompts, telemetry or updates.

The proxy has already retried a request that fails, so each program's own retries are off.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gate.agents.coding.events import TurnReport, read_claude, read_codex, read_gemini
from gate.providers.wire import Json

BASE_URL = "{base_url}"


@dataclass(frozen=True, slots=True)
class Preset:
    """One program. It reads the user's message from its standard input."""

    package: str
    """Its maker's package on npm."""
    tested: str
    """The version that the gate's own tests run."""
    instructions: tuple[str, ...]
    """The files and folders of a repository that it reads or often imports. Its own is first."""
    arguments: tuple[str, ...]
    resume: tuple[str, ...]
    """The last arguments of a later turn."""
    read: Callable[[Json, TurnReport], None]
    env: Mapping[str, str] = field(default_factory=dict)
    home: Mapping[str, str] = field(default_factory=dict)
    """The text of files in its home folder."""

    @property
    def install(self) -> str:
        return f"npm install -g {self.package}@{self.tested}"


_CODEX_SETTINGS = (
    "model_provider=gate",
    f'model_providers.gate={{name="gate", base_url="{BASE_URL}", env_key="OPENAI_API_KEY", '
    'wire_api="responses", request_max_retries=0, stream_max_retries=0}',
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "feedback.enabled=false",
    "features.plugins=false",  # It would fetch a catalogue at every start.
)
_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}

PRESETS = {
    "claude": Preset(
        package="@anthropic-ai/claude-code",
        tested="2.1.358",
        instructions=("CLAUDE.md", "AGENTS.md", ".claude/", ".mcp.json"),
        arguments=(
            *("--print", "--output-format", "stream-json", "--verbose"),
            *("--permission-mode", "bypassPermissions"),
        ),
        resume=("--continue",),
        read=read_claude,
        env={
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
            "IS_SANDBOX": "1",  # Without this, root cannot run it without prompts.
        },
    ),
    "codex": Preset(
        package="@openai/codex",
        tested="0.177.3",
        instructions=("AGENTS.md", ".agents/", ".codex/"),
        arguments=(
            *("exec", "--json", "--trust", "--dangerously-bypass-approvals-and-sandbox"),
            "--dangerously-bypass-hook-trust",
            *(word for setting in _CODEX_SETTINGS for word in ("-c", setting)),
        ),
        resume=("resume", "--last", "-"),
        read=read_codex,
    ),
    "gemini": Preset(
        package="@google/gemini-cli",
        tested="0.72.0",
        instructions=("GEMINI.md", ".gemini/", ".agents/"),
        arguments=("--yolo", "--output-format", "stream-json"),
        resume=("--resume", "latest"),
        read=read_gemini,
        env={
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_TELEMETRY_ENABLED": "false",
        },
        home={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
    ),
}
