"""Finding the files of the repository that a user's Python code imports."""

import ast
from collections.abc import Iterator
from pathlib import Path


def source_files(reference: str, root: Path) -> list[Path]:
    """Return the file of `file.py:name` or `module:name`, and those it imports under `root`."""
    where = reference.rpartition(":")[0]
    start = [root / where]
    if not where.endswith(".py"):
        start = [
            file for top in (root, root / "src") for file in _module_files(f"{where}.__main__", top)
        ]
    found: dict[Path, None] = {}
    while start:
        file = start.pop()
        if file not in found and file.is_file():
            found[file] = None
            start += _imported(file, root)
    return sorted(found)


def _imported(file: Path, root: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return
    folders = [folder for folder in file.parents if folder.is_relative_to(root)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None) or ""
            for alias in node.names:
                for folder in folders:
                    yield from _module_files(f"{package}.{alias.name}", folder)


def _module_files(name: str, folder: Path) -> Iterator[Path]:
    for part in filter(None, name.split(".")):
        yield folder / f"{part}.py"
        folder /= part
        yield folder / "__init__.py"
