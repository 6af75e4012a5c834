"""How a Python project's packages are installed, and which Python it asks for."""

import contextlib
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from gate.commands.scaffold.stack import ManifestReader, Stack, value_at
from gate.commands.scaffold.templates import scalar
from gate.repo.dependencies import included_by

_CONTAINER_PYTHON = "3.13"
_VERSIONS = (_CONTAINER_PYTHON, "3.14", "3.12", "3.11", "3.10", "3.9")
_LOCKS = ("uv.lock", "poetry.lock", "Pipfile.lock")
_REQUIREMENTS = ("requirements.txt", "requirements*.txt", "requirements/*.txt")
_PROJECT_FILES = ("Pipfile", "pyproject.toml", "setup.py")
_NOT_FOR_RUNNING = re.compile(r"(\b|_)(dev\w*|test\w*|docs?|lint|ci|local)\b", re.IGNORECASE)


def python_stack(start: Path, reader: ManifestReader) -> Stack:
    """Describe the project that `start` is in. It has no `install` if nothing lists packages."""
    source = _source(start, reader)
    home = _home(source) if source else start
    project = reader.table(home / "pyproject.toml")
    tool, install = _installer(source, project, reader) if source else (None, None)
    pin_file, pin = _pin(home, reader)
    allowed = _allowed_versions(project)
    version = pin or next((each for each in _VERSIONS if f"{each}.99" in allowed), _VERSIONS[0])
    setting = f'python-version: "{version}"'
    if pin_file:
        setting = f"python-version-file: {scalar(pin_file.relative_to(reader.top).as_posix())}"
    is_particular = bool(pin) or version != _CONTAINER_PYTHON
    needs_another = is_particular or "{}.{}.{}".format(*sys.version_info) not in allowed
    if _finds_own_packages(home, project):
        reader.note(
            "setuptools looks for this project's packages by itself, and stops if it finds "
            "scenarios/ and worlds/ beside them. List yours under [tool.setuptools] in "
            "pyproject.toml."
        )
    return Stack(
        source,
        home,
        install,
        frozenset(map(canonicalize_name, _packages(source, project, reader) if source else ())),
        f"Python {version}",
        [
            f"- uses: actions/setup-python@v7\n  with:\n    {setting}",
            *([f"- run: pip install {tool}"] if tool else []),
        ],
        fits_container=not (tool or is_particular),
        interpreter="python3" if needs_another and tool != "uv" else None,
    )


def _home(source: Path) -> Path:
    return source.parent.parent if source.parent.name == "requirements" else source.parent


def _source(start: Path, reader: ManifestReader) -> Path | None:
    """Return the file that best says what to install: a lock file, if there is one."""
    nearest = reader.nearest(start, [*_LOCKS, *_REQUIREMENTS, *_PROJECT_FILES])
    if nearest is None or nearest.name in (*_LOCKS, "requirements.txt"):
        return nearest
    home = _home(nearest)
    files = [file for pattern in _REQUIREMENTS for file in sorted(home.glob(pattern))]
    files = [file for file in files if not _NOT_FOR_RUNNING.search(file.stem)]
    if len(files) > 1:
        names = ", ".join(os.path.relpath(file) for file in files)
        reader.note(
            f'Any of {names} could list the agent\'s packages. Check "setup" in the config.'
        )
    others = (home / name for name in _PROJECT_FILES)
    return next(filter(Path.is_file, [*files, *others]), nearest)


def _installer(
    source: Path, project: dict[str, Any], reader: ManifestReader
) -> tuple[str | None, str | None]:
    """Return the program that a runner must be given, if any, and the command.

    Each command installs into the active environment, which the gate makes for each version.
    """
    home = _home(source)
    has_src = (home / "src").is_dir()
    if source.suffix == ".txt":
        is_package = has_src and ("build-system" in project or (home / "setup.py").is_file())
        name = shlex.quote(source.relative_to(home).as_posix())
        return None, f"pip install -r {name}{' -e .' if is_package else ''}"
    if source.name == "uv.lock" or _is_uv_member(home, reader):
        return "uv", "uv sync --frozen --active --compile-bytecode"
    if source.stem == "Pipfile":
        return "pipenv", "pipenv sync" if source.suffix else "pipenv install --skip-lock"
    if source.name == "poetry.lock" or value_at(project, "tool.poetry", {}):
        # Poetry stops if it is to install a project that is not laid out as a package.
        return "poetry", f"poetry install --compile{'' if has_src else ' --no-root'}"
    if has_src or (home / "setup.py").is_file() or value_at(project, "project.dynamic", []):
        return None, "pip install -e ."
    if project and not value_at(project, "project.dependencies", []):
        return None, None
    # pip cannot install a project's dependencies without building the project.
    return None, "pip install uv && uv pip install --compile-bytecode -r pyproject.toml"


def _is_uv_member(home: Path, reader: ManifestReader) -> bool:
    lock = reader.nearest(home, ["uv.lock"])
    workspace = reader.table(lock.with_name("pyproject.toml")) if lock else {}
    return bool(value_at(workspace, "tool.uv.workspace", {}))


def _packages(source: Path, project: dict[str, Any], reader: ManifestReader) -> Iterator[str]:
    """Yield the names of the direct dependencies, and those of their extras."""
    lines: list[object] = [
        *value_at(project, "project.dependencies", []),
        *value_at(project, "tool.poetry.dependencies", {}),
        *value_at(reader.table(_home(source) / "Pipfile"), "packages", {}),
    ]
    pending, seen = [source] if source.suffix == ".txt" else [], set()
    while pending:
        if (file := pending.pop().resolve()) not in seen and file.is_relative_to(reader.top):
            seen.add(file)
            lines += (text := reader.text(file)).splitlines()
            pending += [Path(each) for each in included_by(file.as_posix(), text) if each[0] == "/"]
    for line in lines:
        if found := re.match(r"\s*(\w[\w.-]*)\s*(?:\[([^\]]*)\])?", str(line)):
            yield from (found[1], *re.findall(r"[\w.-]+", found[2] or ""))


def _pin(home: Path, reader: ManifestReader) -> tuple[Path | None, str | None]:
    """Return the one version that the project names, after its version file if it has one."""
    file = reader.nearest(home, [".python-version"])
    if file and (found := re.search(r"(?m)^\s*(3\.\d+)[\d.]*\s*$", reader.text(file))):
        return file, found[1]
    if file:
        reader.note(f"{os.path.relpath(file)} names no version such as 3.12, and was left aside.")
    named = value_at(reader.table(home / "Pipfile"), "requires.python_version", "")
    return None, named if re.fullmatch(r"3\.\d+", named) else None


def _allowed_versions(project: dict[str, Any]) -> SpecifierSet:
    text = value_at(project, "project.requires-python", "")
    text = text or value_at(project, "tool.poetry.dependencies.python", "")
    # Poetry has spellings of its own.
    text = re.sub(r"^~?(3\.\d+)[.\d*]*$", r"==\1.*", text.strip()).replace("^", ">=")
    with contextlib.suppress(InvalidSpecifier):
        return SpecifierSet(re.sub(r"^==(3\.\d+)\.\d+$", r"==\1.*", text))
    return SpecifierSet()


def _finds_own_packages(home: Path, project: dict[str, Any]) -> bool:
    """Return whether setuptools would take any new folder of `home` for a package."""
    listed = any(
        key in value_at(project, "tool.setuptools", {}) for key in ("packages", "py-modules")
    )
    is_laid_out = any((home / name).exists() for name in ("src", "setup.py", "setup.cfg"))
    backend = value_at(project, "build-system.build-backend", "")
    return backend.startswith("setuptools") and not listed and not is_laid_out
