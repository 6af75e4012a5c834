"""Installing the real frameworks that examples/ use, once for each checkout."""

import fcntl
import hashlib
import shutil
import subprocess
import sys

from gate.agents.coding.presets import PRESETS
from tests.support.engine import unavailable
from tests.support.project import REPOSITORY

EXAMPLES = REPOSITORY / "examples"
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
}
_IMPORTED = """
    agents.mcp anthropic.resources google.genai langchain_openai langgraph.prebuilt mcp
    openai.resources pydantic_ai.models.openai
"""


def use_python_frameworks(project):
    """Give the agent an interpreter that has every example's requirements, and lacks the gate's."""
    files = sorted(EXAMPLES.glob("*/requirements.txt"))
    # An agent's process writes no bytecode. Compiling only what it imports takes far less time.
    pip = ["bin/python", "-m", "pip", "install", "-q", "--no-compile", "opentelemetry-sdk"]
    steps = [[sys.executable, "-m", "venv", "."], [*pip, *(f"-r{file}" for file in files)]]
    steps.append(["bin/python", "-E", "-c", f"import {', '.join(_IMPORTED.split())}"])
    project.env["GATE_PYTHON"] = str(_installed("python", files, steps) / "bin/python")


def use_node_frameworks(project):
    """Put the example's packages above the project, where Node.js looks for them too."""
    file = EXAMPLES / "node/package.json"
    folder = _installed("node", [file], [["cp", file, "."], _npm_install()])
    (project.root.parent / "node_modules").symlink_to(folder / "node_modules")


def installed_coding_agent(name):
    """Return the folder of the real program's command, at the version that its preset names."""
    preset = PRESETS[name]
    install = _npm_install(
        "--prefix", ".", "--no-package-lock", f"{preset.package}@{preset.tested}"
    )
    # This script only links the program for this platform into place.
    link = [["node", f"node_modules/{preset.package}/install.cjs"]] if name == "claude" else []
    return _installed(f"{name}-{preset.tested}", [], [install, *link]) / "node_modules/.bin"


def _npm_install(*arguments):
    if not shutil.which("npm"):
        unavailable("Node.js and npm are not installed")
    quiet = ["--no-audit", "--no-fund", "--no-update-notifier"]
    return ["npm", "install", *quiet, "--ignore-scripts", *arguments]


def _installed(name, files, steps):
    wanted = hashlib.sha256(sys.version.encode() + b"".join(f.read_bytes() for f in files))
    folder = REPOSITORY / ".cache" / f"frameworks-{name}-{wanted.hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for step in [] if (folder / "installed").exists() else steps:
            done = subprocess.run(step, cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode:
                unavailable(f"the frameworks could not be installed: {done.stderr[-500:]}")
        (folder / "installed").touch()
    return folder
