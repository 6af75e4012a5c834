"""Running git."""

import os
import subprocess
from pathlib import Path

from gate.errors import Unmeasured
from gate.process.environment import reserved_secrets

_NO_PROMPT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}


def git(folder: Path, *args: str, env: dict[str, str] | None = None, stdin: str = "") -> str:
    """Run git in `folder` and return its output. Git and its hooks get none of our secrets."""
    secrets = reserved_secrets()
    inherited = {name: value for name, value in os.environ.items() if name not in secrets}
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=folder,
            env=inherited | {"GIT_OPTIONAL_LOCKS": "0"} | _NO_PROMPT | (env or {}),
            input=os.fsencode(stdin),
            capture_output=True,
            check=False,
            start_new_session="fetch" in args,  # Without a terminal, ssh cannot prompt.
        )
    except OSError as error:
        raise Unmeasured(f"could not run git: {error.strerror}") from error
    if done.returncode:
        raise Unmeasured(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout)
