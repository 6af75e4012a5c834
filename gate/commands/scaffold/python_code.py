"""Reading a repository's Python code, which is never run."""

import ast
import contextlib
import itertools
import re
import warnings
from pathlib import Path

from gate.repo.imports import source_files
from gate.repo.watching import files_under

Function = ast.FunctionDef | ast.AsyncFunctionDef
_NOT_THE_APP = re.compile(
    r"(^|/)(tests?|docs?|examples?|scripts|benchmarks|build|dist|fixtures|site-packages)/"
    r"|(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$"
)
_MOST_FILES = 2000


def parsed_app(folder: Path) -> dict[Path, ast.Module]:
    """Return the syntax tree of each file in `folder`, apart from tests, scripts and the like."""
    files = (file for file in files_under(folder) if file.suffix == ".py")
    files = (f for f in files if not _NOT_THE_APP.search(f.relative_to(folder).as_posix()))
    return {file: _parsed(file) for file in sorted(itertools.islice(files, _MOST_FILES))}


def code_of(reference: str, root: Path) -> str:
    """Return the text of a reference's file, and of those under `root` that it imports."""
    with contextlib.suppress(OSError, RecursionError), warnings.catch_warnings(action="ignore"):
        return "\n".join(f.read_text("utf-8-sig", "replace") for f in source_files(reference, root))
    return ""


def variables_read(code: str) -> list[str]:
    """Return the environment variables that Python code reads by name."""
    return sorted({*re.findall(r"""(?:environ(?:\.get\(|\[)|getenv\()\s*["'](\w+)["']""", code)})


def lacks_name(file: Path, name: str) -> list[str] | None:
    """Return the functions and classes of a file, if it is sure not to define `name`."""
    tree, code = _parsed(file), file.read_text("utf-8-sig", "replace")
    if not tree.body or re.search(rf"\b{re.escape(name)}\b|import \*", code):
        return None
    return [node.name for node in tree.body if isinstance(node, Function | ast.ClassDef)]


def _parsed(file: Path) -> ast.Module:
    unreadable = (OSError, SyntaxError, ValueError, RecursionError)
    with contextlib.suppress(*unreadable), warnings.catch_warnings(action="ignore"):
        return ast.parse(file.read_bytes() if file.is_file() else b"")
    return ast.Module([], [])
