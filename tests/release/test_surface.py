"""Every command, flag, key, input and output that a release had is still there, and documented.

surface.txt lists them. Never remove a line from it.
"""

import json
import re
from pathlib import Path

import click
import yaml

from gate import __version__
from gate.cli.main import gate
from tests.release.test_fingerprints import PINNED_RELEASE
from tests.support.project import REPOSITORY

RELEASED = Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines()


def commands(command=gate, name="gate"):
    yield name
    for option in command.params:
        for flag in option.opts if isinstance(option, click.Option) else ():
            yield f"{name} {flag}"
            yield from (f"{name} {flag} {each}" for each in getattr(option.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            yield from commands(command.get_command(context, inner), f"{name} {inner}")


def keys(node, definitions, path, seen=()):
    """Each key that users write under `path`, and each fixed value. Checks are listed once."""
    if name := node.get("$ref", "").rpartition("/")[2]:
        if name not in (*seen, "Check"):
            yield from keys(definitions[name], definitions, path, (*seen, name))
        return
    for value in node.get("enum", [node["const"]] if "const" in node else []):
        yield f"{path} = {value}"
    for key, inner in node.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from keys(inner, definitions, f"{path}.{key}", seen)
    others = [node.get("items"), node.get("additionalProperties")]
    for inner in (*node.get("anyOf", ()), *node.get("oneOf", ()), *others):
        if isinstance(inner, dict):
            yield from keys(inner, definitions, path, seen)


def surface():
    config, cases = (
        json.loads((REPOSITORY / f"schemas/{name}.schema.json").read_bytes())
        for name in ("config", "cases")
    )
    found = {*commands(), *keys(config, config["$defs"], "config")}
    found |= {*keys(cases["$defs"]["Case"], cases["$defs"], "case", ("World",))}
    found |= {*keys(cases["$defs"]["Check"], cases["$defs"], "check")}
    for name, file in (("action", "action.yml"), ("host action", "host/action.yml")):
        manifest = yaml.safe_load((REPOSITORY / file).read_bytes())
        found |= {
            f"{name} {part}.{key}" for part in ("inputs", "outputs") for key in manifest[part]
        }
    return {each for each in found if not re.search(r"\$schema|\w -v$|\w --verbose$", each)}


def test_nothing_that_was_released_is_gone():
    assert set(RELEASED) - surface() == set()


def test_a_new_release_lists_what_was_added_since_the_last():
    added = "\n".join(sorted(surface() - set(RELEASED)))
    assert __version__ == PINNED_RELEASE or not added, f"add to surface.txt:\n{added}"


def test_the_reference_names_all_of_it():
    manual = "".join(page.read_text("utf-8") for page in REPOSITORY.glob("docs/reference/*.md"))
    words = {*re.findall(r"(?<![\w-])-*\w[\w-]*", manual)}
    assert sorted(each for each in surface() if re.split(r"[ .]", each)[-1] not in words) == []
