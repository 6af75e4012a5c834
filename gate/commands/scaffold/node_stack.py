"""How a Node.js project's packages are installed, and which Node.js it asks for."""

import re
from pathlib import Path

from gate.commands.scaffold.stack import ManifestReader, Stack, value_at
from gate.commands.scaffold.templates import scalar

_LOCKS = {
    # Without CI, pnpm stops to ask before it replaces a node_modules from another home.
    "pnpm-lock.yaml": ("pnpm", "CI=true pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
    "npm-shrinkwrap.json": ("npm", "npm ci"),
}
_PNPM_OF_LOCK = {"5": "pnpm@7", "6": "pnpm@8", "9": "pnpm@10"}


def node_stack(start: Path, reader: ManifestReader) -> Stack:
    """Describe the project that `start` is in. It has no `install` without a package.json."""
    file = reader.nearest(start, ["package.json"])
    manifest = reader.table(file) if file else {}
    home = file.parent if file else start
    lock = _lock(home, reader)
    tool, install = _LOCKS[lock.name] if lock else ("npm", "npm install --no-package-lock")
    program, locked = tool, reader.text(lock) if lock and tool != "npm" else ""
    if tool == "yarn" and re.search(r"(?m)^__metadata:", locked):
        program, install = "corepack", "yarn install --immutable"
    elif found := re.match(r"lockfileVersion: '?(\d+)", locked):
        named = re.match(r"pnpm@[\d.]+", value_at(manifest, "packageManager", ""))
        program = named[0] if named else _PNPM_OF_LOCK.get(found[1], tool)
    if value_at(manifest, "scripts.build", ""):
        install += f" && {tool} run build"
    version_file = reader.nearest(home, [".nvmrc", ".node-version"])
    version_file = version_file or (file if value_at(manifest, "engines.node", "") else None)
    runtime, setting = "the current LTS of Node.js", "node-version: lts/*"
    if version_file:
        name = version_file.relative_to(reader.top).as_posix()
        runtime, setting = f"the Node.js of {name}", f"node-version-file: {scalar(name)}"
    steps = [f"- uses: actions/setup-node@v7\n  with:\n    {setting}"]
    steps += [] if tool == "npm" else [f"- run: npm install --global {program}"]
    packages: list[str] = [
        *value_at(manifest, "dependencies", {}),
        *value_at(manifest, "devDependencies", {}),
    ]
    return Stack(file, home, install if file else None, frozenset(packages), runtime, steps)


def _lock(home: Path, reader: ManifestReader) -> Path | None:
    """Return the project's own lock file, or that of the workspace which it is in."""
    lock = reader.nearest(home, _LOCKS)
    if lock is None or lock.parent == home or lock.with_name("pnpm-workspace.yaml").exists():
        return lock
    return lock if "workspaces" in reader.table(lock.with_name("package.json")) else None


def start_command(start: Path, reader: ManifestReader) -> str | None:
    """Return the command that starts the project, if its package.json has one."""
    file = reader.nearest(start, ["package.json"])
    return "npm start" if file and value_at(reader.table(file), "scripts.start", "") else None
