"""A user's repository, driven through real git and the real command."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tests.support.launcher import launch

REPOSITORY = Path(__file__).parents[2]
GATE = str(Path(sys.executable).with_name("gate"))

# Nothing else is inherited, so no key, token or address of the machine can reach a test.
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
    "DOCKER_HOST": "unix:///nonexistent/no-engine.sock",
}


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.env = {**ENVIRONMENT, "HOME": str(self.root.parent)}

    def write(self, path, content):
        """Write text (dedented), bytes, or data as JSON, which is YAML too."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        file.write_bytes(content)
        return file

    def read(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def edit(self, path, old, new):
        text = self.read(path)
        assert old in text, f"{old!r} is not in {path}"
        (self.root / path).write_text(text.replace(old, new), encoding="utf-8")

    def copy(self, folder):
        shutil.copytree(folder, self.root, dirs_exist_ok=True)

    def git(self, *args):
        done = self.run("git", *args)
        assert done.code == 0, done.output
        return done.stdout.strip()

    def commit(self, message="Change"):
        """Commit everything, starting the repository if need be. Returns the commit."""
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def run(self, *argv, env=None, stdin=""):
        done = subprocess.run(
            [str(arg) for arg in argv],
            cwd=self.root,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        return Ran(done.returncode, done.stdout, done.stderr)

    def gate(self, *args, code=None, env=None, stdin=""):
        """Run the command. It must never crash, and must exit with `code` if one is given."""
        whole = self.env | (env or {})
        if any(name.startswith(("PYTHON", "LC_")) or name in ("LANG", "TZ") for name in whole):
            done = self.run(GATE, *args, env=env, stdin=stdin)  # Python reads these as it starts.
        else:
            whole = {name: str(value) for name, value in whole.items()}
            done = Ran(*launch([str(arg) for arg in args], self.root, whole, stdin))
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert code is None or done.code == code, f"exit {done.code}\n{done.output}"
        return done

    def result(self, out=".gate/latest"):
        return json.loads(self.read(f"{out}/result.json"))

    def statuses(self):
        return {case["id"]: case["status"] for case in self.result()["cases"]}

    def blocking(self):
        return {(f["kind"], f["case"]) for f in self.result()["findings"] if f["blocks"]}

    def trials(self, out=".gate/latest"):
        """The stored trials. Fields that hold their default are left out."""
        return [json.loads(line) for line in self.read(f"{out}/traces.jsonl").split("\n") if line]
