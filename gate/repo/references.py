"""Following a program from its entry points to the files that it imports, runs or links to.

A path counts whether or not the file exists, so that deleting or adding one is a change too.
"""

import ast
import contextlib
import json
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from gate.repo.dependencies import included_by, is_requirements_name
from gate.repo.git import LINK, Snapshot, mode_of
from gate.syntax.lazy_patterns import lazy_pattern

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_SPECIFIER = lazy_pattern(r"""\b(?:from|import|require|URL)\s*\(?\s*["'`]([^"'`\s]+)["'`]""")
_WORD = lazy_pattern(r"[\w.@+/-]+(?::[\w.]+)?")
_SHELL = lazy_pattern(r"#!.*\b(ba|z|da|k)?sh\b")
_TASK_FILES = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
}
# A program in one of these languages is taken to be all of its files.
_OTHER_LANGUAGES = {"go": ".go", "cargo": ".rs", "ruby": ".rb", "php": ".php", "java": ".java"}
_LARGEST_SOURCE = 2_000_000


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, from the nearest to the top, which is empty."""
    while path.strip("/"):
        path = posixpath.dirname(path)
        yield path


def _join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


class ReferencedFiles:
    """The paths that some code leads to, among `files` in `top`. Commands run in `root`."""

    def __init__(self, top: Path, files: Snapshot, root: str) -> None:
        self._top, self._files, self._root = top, files, root
        self.paths: set[str] = set()
        """Files and folders."""
        self._endings: set[str] = set()
        self._holders: set[str] = set()
        self._pending: list[str] = []

    def __contains__(self, path: str) -> bool:
        """Return whether it is such a path, lies in one, or is a link or submodule above one."""
        if path in self._holders or not self.paths.isdisjoint([path, *folders_above(path)]):
            return True
        parts = path.split("/")
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        return not self._endings.isdisjoint([*endings, f"*{posixpath.splitext(path)[1]}"])

    def add_paths(self, paths: Iterable[str]) -> None:
        self._pending += paths
        while self._pending:
            path = self._pending.pop()
            if path not in self.paths and not path.startswith(("../", "/")):
                self.paths.add(path)
                self._holders.update(folders_above(path))
                self._pending += self._link_targets(path)
                self._pending += self._named_in(path)

    def add_reference(self, reference: str) -> None:
        """Add the code of `file.py:name` or `module:name`."""
        where = reference.rpartition(":")[0]
        is_file = where.endswith(".py")
        self.add_paths([_join(self._root, where)] if is_file else self._module(where, self._root))

    def add_script(self, text: str) -> None:
        """Add what a command or a shell script names."""
        self.add_paths(list(self._script(text, self._root)))

    def _link_targets(self, path: str) -> Iterator[str]:
        for link, target in self._links.items():
            if link == path or link.startswith(f"{path}/"):
                yield target
            # A link into itself would make ever longer paths.
            elif path.startswith(f"{link}/") and path.count("/") < 40:
                yield _join(target, path[len(link) + 1 :])

    @cached_property
    def _links(self) -> dict[str, str]:
        links = {}
        for path, state in self._files.items():
            if mode_of(state) == LINK and (file := self._top / path).is_symlink():
                target = _join(file.parent.as_posix(), file.readlink().as_posix())
                links[path] = posixpath.relpath(target, self._top.as_posix())
        return links

    def _named_in(self, path: str) -> Iterable[str]:
        folder, name = posixpath.split(path)
        suffix = posixpath.splitext(name)[1]
        if suffix in _OTHER_LANGUAGES.values():
            self._endings.add(f"*{suffix}")
        is_code = suffix in (".py", ".sh", ".bash", "", *_JAVASCRIPT) or name == "package.json"
        text = self._read(path) if is_code or is_requirements_name(name) else ""
        first = "" if suffix else text.partition("\n")[0]
        if not text:
            return ()
        if suffix == ".py" or re.match(r"#!.*(python|uv run)", first):
            return self._python(text, folder)
        if suffix in _JAVASCRIPT or re.match(r"#!.*(node|tsx|bun|deno)", first):
            return self._javascript(text, folder)
        if name == "package.json":
            manifest = self._manifest(path)
            entries = [manifest.get(key) for key in ("scripts", "main", "bin")]
            values = [
                list(each.values()) if isinstance(each, dict) else each for each in entries if each
            ]
            return self._script(repr(values), folder)
        if is_requirements_name(name):
            return included_by(path, text)
        is_script = suffix or _SHELL.match(first) or name.lower().endswith(("makefile", "justfile"))
        return self._script(text, folder) if is_script else ()

    def _read(self, path: str) -> str:
        with contextlib.suppress(OSError, ValueError):
            file = self._top / path
            if file.is_file() and file.stat().st_size <= _LARGEST_SOURCE:
                return file.read_text("utf-8-sig", "replace")
        return ""

    def _manifest(self, path: str) -> dict[str, object]:
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(self._read(path)))
        return {}

    def _script(self, text: str, folder: str) -> Iterator[str]:
        text = re.sub(r"(?m)(^|\s)#.*", "", text)
        entered = re.findall(r"(?:\bcd|-C|--[\w-]*(?:dir|directory|prefix))[ =]+([\w./-]+)", text)
        folders = {self._root, folder}
        folders |= {_join(start, each) for start in folders for each in entered}
        words = _WORD.findall(text)
        for flag, word in zip(["", *words], words, strict=False):
            # What precedes the slash in `$HERE/main.py` or `$(dirname "$0")/main.py` is not known.
            name = word.partition(":")[0]
            names = {name.lstrip("/"), *_TASK_FILES.get(name, ())}
            if f"${name}" in text:
                names.add(name.partition("/")[2])
            if name in _OTHER_LANGUAGES:
                self._endings.add(f"*{_OTHER_LANGUAGES[name]}")
            for start in folders:
                if flag == "-m" or (":" in word and not name.endswith(".py")):
                    yield from self._module(name, start)
                if flag in ("node", "tsx", "bun"):
                    yield from _javascript_files(_join(start, name))
                    names.add(f"{name}/package.json")
                yield from (_join(start, each) for each in names if each.strip("./"))

    def _python(self, text: str, folder: str) -> Iterator[str]:
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError):
            self._endings.add("*.py")  # It may be valid in the agent's own version of Python.
            return
        yield from (_join(each, "__init__.py") for each in (folder, *folders_above(folder)))
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from self._module(alias.name, folder, run=False)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    name = f"{node.module or ''}.{alias.name}"
                    if node.level:
                        yield from _module_files(name, _join(folder, "../" * (node.level - 1)))
                    else:
                        yield from self._module(name, folder, run=False)
            elif name := _imported_by_call(node):
                yield from self._module(name, folder, run=False)

    def _module(self, name: str, folder: str, *, run: bool = True) -> list[str]:
        """Return where a module may be: near `folder`, or else anywhere in the repository."""
        name = f"{name}.__main__" if run else name
        above = {folder, self._root, *folders_above(folder), *folders_above(self._root)}
        starts = {start for each in above for start in (each, _join(each, "src"))}
        near = [file for start in starts for file in _module_files(name, start)]
        is_found = any(file in self._files for file in near)
        if is_found or name.partition(".")[0] in sys.stdlib_module_names:
            return near
        return near + self._anywhere(_module_files(name, ""))

    def _javascript(self, text: str, folder: str) -> Iterator[str]:
        for specifier in _SPECIFIER.findall(text):
            fixed = specifier.partition("${")[0]
            if fixed.startswith("."):
                target = _join(folder, fixed if fixed == specifier else posixpath.dirname(fixed))
                yield from _javascript_files(target)
                continue
            for name, home in self._npm_packages.items():
                if f"{specifier}/".startswith(f"{name}/"):
                    inside = (path for path in self._files if path.startswith(f"{home}/"))
                    yield from (home, *inside)
            # It may be an alias from tsconfig.json or package.json, such as `@/lib/words`.
            if aliased := re.sub(r"^([@~#$][\w-]*/|#)", "", specifier):
                yield from self._anywhere(_javascript_files(aliased)[1:])

    @cached_property
    def _npm_packages(self) -> dict[str, str]:
        """The folder of each package in the repository, by its name."""
        manifests = (path for path in self._by_name["package.json"] if "/" in path)
        return {str(self._manifest(p).get("name")): posixpath.dirname(p) for p in manifests}

    def _anywhere(self, endings: Iterable[str]) -> list[str]:
        """Count every path that ends in one of these, and return those that exist."""
        new = set(endings) - self._endings
        self._endings |= new
        return [
            path
            for ending in new
            for path in self._by_name[posixpath.basename(ending)]
            if f"/{path}".endswith(f"/{ending}")
        ]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._files:
            found[posixpath.basename(path)].append(path)
        return found


def _imported_by_call(node: ast.AST) -> str:
    """Return the module that a call such as `import_module("name")` names, or an empty string."""
    if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if called in ("import_module", "__import__"):
            return str(node.args[0].value)
    return ""


def _module_files(name: str, folder: str) -> Iterator[str]:
    for part in filter(None, name.split(".")):
        folder = _join(folder, part)
        yield from (f"{folder}.py", f"{folder}/__init__.py")


def _javascript_files(target: str) -> list[str]:
    """Return the files that a specifier may mean. TypeScript writes `.js` for a `.ts` file."""
    stem = posixpath.splitext(target)[0] if target.endswith(_JAVASCRIPT) else target
    stems = (stem, _join(target, "index"))
    return [target, *(each + suffix for each in stems for suffix in (*_JAVASCRIPT, ".json"))]
