"""Files that say which packages are installed, and whether two versions of one say the same."""

import ast
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

from gate.syntax.lazy_patterns import lazy_pattern

FINGERPRINTED = lazy_pattern(
    r"((requirements|constraints)[^/]*\.(txt|in|lock)|requirements/[^/]+\.txt|pyproject\.toml"
    r"|setup\.(py|cfg)|(uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer|yarn|bun|deno)\.lock"
    r"|pylock[^/]*\.toml|environment\.ya?ml|package(-lock)?\.json|pnpm-lock\.yaml|go\.(mod|sum)"
    r"|pom\.xml)$"
)
"""The names that count in an agent's fingerprint, and so can never change."""
DEPENDENCY_FILE = lazy_pattern(
    rf"{FINGERPRINTED.pattern}|(?<![^/])(requirements/[^/]+\.in|Pipfile|Gemfile|Cargo\.toml"
    r"|composer\.json|npm-shrinkwrap\.json|pnpm-workspace\.yaml|bun\.lockb|pixi\.(toml|lock)"
    r"|conda-lock\.yml|go\.work|build\.gradle(\.kts)?|gradle\.lockfile|uv\.toml|\.npmrc"
    r"|\.(python|node|ruby|java|go)-version|\.nvmrc|\.tool-versions|\.?mise\.toml|runtime\.txt"
    r"|rust-toolchain(\.toml)?)$"
)

_INCLUDE = lazy_pattern(r"(?:-[rc]|--requirement|--constraint)[\s=]*(.+)")
_LOCAL_PACKAGE = lazy_pattern(r"(?:(?:-f|--find-links)[\s=]*|.*@\s*)?(?:file:)?(\.\.?/[^\s\[;]+)")
_INSTALLERS = (
    *("uv", "poetry", "pdm", "hatch", "pixi", "rye", "flit", "setuptools", "maturin"),
    *("scikit-build", "pip-tools", "conda-lock"),
)
_PROJECT_LABELS = (
    *("version", "description", "readme", "authors", "maintainers", "license", "license-files"),
    *("keywords", "classifiers", "urls", "homepage", "repository", "documentation"),
)
_NPM_KEYS = lazy_pattern(
    r"name|bin|.*[dD]ependencies.*|overrides|resolutions|workspaces|engines|devEngines|volta"
    r"|packageManager|pnpm|catalogs?|installConfig"
)
_NPM_HOOKS = ("preinstall", "install", "postinstall", "prepare")


def included_by(path: str, text: str) -> Iterator[str]:
    """Yield the files that a requirements file includes, and the local packages that it names."""
    for line in _lines(text):
        if found := _INCLUDE.fullmatch(line):
            yield posixpath.normpath(posixpath.join(posixpath.dirname(path), found[1].strip("'\"")))
        elif found := _LOCAL_PACKAGE.match(line):
            # pip looks for these in the folder that it is run from.
            for folder in ("", posixpath.dirname(path)):
                yield posixpath.normpath(posixpath.join(folder, found[1]))


def is_requirements_name(path: str) -> bool:
    return bool(re.search(r"\.(txt|in|pip)$|(requirements|constraints)[^/]*\.lock$", path))


def same_packages(path: str, before: bytes, after: bytes) -> bool:
    """Return whether two versions of a dependency file are known to install the same packages."""
    import configparser

    import yaml

    name = posixpath.basename(path)
    read = next((read for pattern, read in _READERS if re.fullmatch(pattern, name)), None)
    if is_requirements_name(name):
        read = _requirements
    unreadable = (ValueError, TypeError, AttributeError, SyntaxError, RecursionError)
    try:
        return before == after or (
            read is not None
            and bool(read(before.decode("utf-8-sig")) == read(after.decode("utf-8-sig")))
        )
    except (*unreadable, configparser.Error, yaml.YAMLError):
        return False


def _lines(text: str) -> list[str]:
    """Return the lines as pip reads them: continued after a backslash, and without comments."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text.replace("\r\n", "\n")).replace("\\\n", "")
    return [kept for line in text.split("\n") if (kept := re.sub(r"\s#.*", "", line).strip())]


def _requirement(text: str) -> Any:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text.strip())
    except InvalidRequirement:
        if re.search(r"[/\\]|^\.|\.(whl|zip|tar\.gz)$", text):  # pip also takes a path or a URL.
            return text.strip()
        raise


def _requirements(text: str) -> Any:
    options, packages = [], set()
    for line in _lines(text):
        if line.startswith("-") and not re.match(r"-[rce]|--(requirement|constraint|edit)", line):
            options.append(line)  # Their order matters.
        elif line.startswith("-"):
            packages.add((line, frozenset[str]()))
        else:
            first, *flags = re.split(r"\s+(?=--)", line)
            packages.add((_requirement(first), frozenset(flags)))
    return options, packages


def _without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def _unordered(listed: list[Any]) -> set[Any]:
    return {_requirement(each) if isinstance(each, str) else repr(each) for each in listed}


def _toml(text: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(text)


def _yaml(text: str) -> Any:
    import yaml

    return list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))


def _pyproject(text: str) -> Any:
    data = _toml(text)
    project, tools = data.get("project", {}), data.get("tool", {})
    groups = (project.get("optional-dependencies", {}), data.get("dependency-groups", {}))
    return [
        _without(data, "project", "tool", "dependency-groups"),
        _without(project, *_PROJECT_LABELS, "dependencies", "optional-dependencies"),
        _unordered(project.get("dependencies", [])),
        [{name: _unordered(listed) for name, listed in each.items()} for each in groups],
        {name: _without(tools[name], *_PROJECT_LABELS) for name in _INSTALLERS if name in tools},
    ]


def _cargo_manifest(text: str) -> Any:
    data = _toml(text)
    return _without(data, "package", "lints"), _without(data.get("package", {}), *_PROJECT_LABELS)


def _uv_lock(text: str) -> Any:
    data = _toml(text)
    packages = [
        _without(each, "version") if {"editable", "virtual"} & {*each.get("source", ())} else each
        for each in data.get("package", [])
    ]
    return _without(data, "revision") | {"package": packages}


def _cargo_lock(text: str) -> Any:
    packages = _toml(text).get("package", [])
    return [each if "source" in each else _without(each, "version") for each in packages]


def _hashed_lock(text: str) -> Any:
    data = _toml(text)
    return data | {"metadata": _without(data.get("metadata", {}), "content-hash", "content_hash")}


def _package_json(text: str) -> Any:
    data = json.loads(text)
    hooks = [data.get("scripts", {}).get(name) for name in _NPM_HOOKS]
    return {key: value for key, value in data.items() if _NPM_KEYS.fullmatch(key)}, hooks


def _npm_lock(text: str) -> Any:
    data = json.loads(text)
    packages = {
        place: each if "node_modules/" in place else _without(each, "version", "license")
        for place, each in data.get("packages", {}).items()
    }
    return _without(data, "version") | {"packages": packages}


def _setup_cfg(text: str) -> Any:
    import configparser

    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    kept = [name for name in parser if re.match("options|metadata|build|install|easy_", name)]
    return {name: _without(dict(parser[name]), *_PROJECT_LABELS) for name in kept}


def _setup_py(text: str) -> Any:
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("setup", "setuptools.setup"):
            node.keywords = [each for each in node.keywords if each.arg not in _PROJECT_LABELS]
    return ast.dump(tree)


_READERS: list[tuple[str, Callable[[str], Any]]] = [
    (r"pyproject\.toml", _pyproject),
    (r"Cargo\.toml", _cargo_manifest),
    (r"uv\.lock", _uv_lock),
    (r"Cargo\.lock", _cargo_lock),
    (r"(poetry|pdm)\.lock", _hashed_lock),
    (r"package\.json", _package_json),
    (r"(package-lock|npm-shrinkwrap)\.json", _npm_lock),
    (r"composer\.(json|lock)", lambda text: _without(json.loads(text), "version", "content-hash")),
    (r"setup\.cfg", _setup_cfg),
    (r"setup\.py", _setup_py),
    (r".*\.toml|Pipfile", _toml),
    (r"(Pipfile|deno)\.lock", json.loads),
    (r".*\.ya?ml|pixi\.lock", _yaml),
    (r"\.\w+-versions?|\.nvmrc", _lines),
]
