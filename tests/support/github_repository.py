"""What the GitHub stand-in holds: a real bare repository, and its pull requests."""

import io
import itertools
import subprocess
import zipfile
from dataclasses import dataclass, field

from tests.support.project import ENVIRONMENT

NAME = "acme/desk"


@dataclass
class Comment:
    id: int
    author: str | None
    body: str


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    author: str
    repository: str
    title: str = "Change"
    body: str = ""
    merged_as: str | None = None
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)


@dataclass
class WorkflowRun:
    id: int
    event: str
    repository: str
    branch: str
    commit: str
    workflow: int = 1


class Repository:
    def __init__(self, folder):
        self.bare = folder / NAME
        self.bare.mkdir(parents=True)
        self.git("init", "-q", "--bare", "-b", "main")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")
        self.pulls = {}
        self.runs = {}
        self.artifacts = {}
        self.access = {"owner": "admin", "maintainer": "write", "author": "write", "reader": "read"}
        self.protected = set()
        self.may_open_pulls = True
        self._ids = itertools.count(1)

    def git(self, *args, stdin="", check=True):
        env = ENVIRONMENT | {"GIT_INDEX_FILE": str(self.bare / "index")}
        done = subprocess.run(
            ["git", *args], cwd=self.bare, env=env, input=stdin.encode(), capture_output=True
        )
        assert not (check and done.returncode), done.stderr
        return None if done.returncode else done.stdout.decode().rstrip("\n")

    def tip(self, branch="main"):
        return self.git("rev-parse", "-q", "--verify", f"refs/heads/{branch}", check=False)

    def read(self, path, branch="main"):
        return self.git("show", f"{branch}:{path}", check=False)

    def write_tree(self, base, files):
        """The tree `base` (None is empty) with `files` written, or removed where None."""
        self.git("read-tree", base or "--empty")
        for path, text in files.items():
            blob = text is not None and self.git("hash-object", "-w", "--stdin", stdin=text)
            entry = f"100644 {blob}" if blob else f"0 {'0' * 40}"
            self.git("update-index", "-z", "--index-info", stdin=f"{entry}\t{path}\0")
        return self.git("write-tree")

    def write_commit(self, tree, parents, message):
        flags = [flag for parent in parents for flag in ("-p", parent)]
        return self.git("commit-tree", tree, *flags, stdin=message)

    def push(self, files, branch="main", start="main"):
        """Commit `files` to `branch`, which begins at `start` if it is new. Returns the commit."""
        parent = self.tip(branch) or self.tip(start)
        commit = self.write_commit(self.write_tree(parent, files), filter(None, [parent]), "Change")
        self.git("update-ref", f"refs/heads/{branch}", commit)
        return commit

    def open_pull(self, branch, base="main", author="author", repository=NAME):
        """A fork's branch is kept in the same bare repository, as GitHub keeps its commits."""
        number = len(self.pulls) + 1
        self.pulls[number] = Pull(number, branch, base, author, repository)
        return self.pulls[number]

    def trial_merge(self, pull, ref=None):
        parents = [self.tip(pull.base), self.tip(pull.branch)]
        commit = self.write_commit(
            self.git("merge-tree", "--write-tree", *parents), parents, "Merge"
        )
        self.git("update-ref", ref or f"refs/pull/{pull.number}/merge", commit)
        return commit

    def merge(self, pull):
        pull.merged_as = self.trial_merge(pull, f"refs/heads/{pull.base}")
        return pull.merged_as

    def comment(self, pull, author, body):
        pull.comments.append(Comment(next(self._ids), author, body))
        return pull.comments[-1]

    def review(self, pull, login, state="APPROVED"):
        pull.reviews.append((login, state, self.tip(pull.branch)))

    def upload(self, run, name, files):
        """Keep an artifact of a workflow run: files by name, or the bytes of its archive."""
        archive = io.BytesIO(files if isinstance(files, bytes) else b"")
        if not isinstance(files, bytes):
            with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
                for path, content in files.items():
                    opened.writestr(path, content)
        self.artifacts[next(self._ids)] = (run, name, archive.getvalue())
