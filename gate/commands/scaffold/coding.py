"""Finding a repository's instruction files and skills, and writing a gate for them."""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from gate.agents.coding.presets import PRESETS
from gate.commands.scaffold.files import SOLO, STARTER_CASES
from gate.commands.scaffold.guesses import quoted
from gate.commands.scaffold.templates import starter, with_schema
from gate.errors import InputError, Problem
from gate.process.address import ActionAddress
from gate.records.agent import PRESET_PROVIDERS
from gate.records.proxy import VENDORS
from gate.world.workspace.sources import instruction_files

_MOST_SKILL_CASES = 5


@dataclass(frozen=True, slots=True)
class Instructions:
    """What one coding agent would read in a repository."""

    preset: str
    entries: list[str]
    """Files and folders, from the top of the repository."""
    skills: dict[str, str]
    """The description of each skill, by its name."""

    @property
    def key_variable(self) -> str:
        return VENDORS[PRESET_PROVIDERS[self.preset]].key_variables[0]


def find_instructions(top: Path, preset: str | None = None) -> Instructions | None:
    """Return those of a preset, or of the one that fits best. None if there are none."""
    found = [_read_by(name, top) for name in ([preset] if preset else PRESETS)]

    def fit(each: Instructions) -> tuple[int, bool]:
        return len(each.entries), PRESETS[each.preset].instructions[0] in each.entries

    return max((each for each in found if each.entries), key=fit, default=None)


def require_instructions_in(top: Path, preset: str | None) -> Instructions:
    """Return the same, or raise `InputError`."""
    if found := find_instructions(top, preset):
        return found
    names = [PRESETS[name].instructions[0] for name in ([preset] if preset else PRESETS)]
    advice = f"write {' or '.join(names)} at the top of the repository, or choose another --agent"
    raise InputError(Problem("no-instructions", "there are no instructions to gate", advice))


def coding_gate_files(
    found: Instructions,
    config: Path,
    top: Path,
    folder: str,
    *,
    solo: bool,
    address: ActionAddress | None,
) -> dict[str, bytes]:
    """Return each file's content by its path from the gate's folder. The image goes in `folder`."""
    up = os.path.relpath(top, config.parent)
    entries = [entry if up == "." else f"{up}/{entry}" for entry in found.entries]
    settings = (
        f"agent:\n  cli: {found.preset}  # its own flags may follow, such as --model\n"
        f"  files: [{', '.join(entries)}]  # under test, and laid into every workspace\n"
        f"  image: {folder}/Dockerfile  # or `unconfined: true`, to run it on this machine\n"
        "world:\n  workspace: fixtures/calc\n"
        "limits: {turns: 50, seconds: 600}\n"
        "concurrency: 4\n"
        "# A change that touches none of these is not measured.\n"
        f"watch: [{', '.join(entries)}, {folder}/]\n"
    )
    install = PRESETS[found.preset].install
    texts = {
        config.name: with_schema("config", settings + (SOLO if solo else ""), address),
        STARTER_CASES: with_schema(
            "cases", starter("coding-cases.yaml") + _skill_cases(found), address
        ),
        f"{folder}/Dockerfile": starter("coding.Dockerfile", install=install),
        **{f"fixtures/calc/{name}": starter(name) for name in ("calc.py", "test_calc.py")},
    }
    return {name: text.encode() for name, text in texts.items()}


def _skill_cases(found: Instructions) -> str:
    return "".join(
        f"\n  - id: {quoted(f'loads-{name}')}\n"
        "    # Replace this with what a person would really ask.\n"
        f"    input: {quoted(f'I have a task of this kind. {description} How would you begin?')}\n"
        f"    expect:\n      - skill: {quoted(name)}\n"
        for name, description in list(found.skills.items())[:_MOST_SKILL_CASES]
    )


def _read_by(preset: str, top: Path) -> Instructions:
    entries = []
    skills: dict[str, str] = {}
    for entry in PRESETS[preset].instructions:
        with contextlib.suppress(InputError):
            files = instruction_files(top, [entry])
            entries.append(entry)
            for name, file in files.items():
                if found := re.fullmatch(r"[^/]+/skills/([\w.-]+)/SKILL\.md", name):
                    skills |= _skill(found[1], file) if file.resolve().is_relative_to(top) else {}
    return Instructions(preset, entries, skills)


def _skill(folder: str, file: Path) -> dict[str, str]:
    """Return a skill's name and description, unless its model is not meant to load it."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
        front = re.split(r"^---\s*$", file.read_text("utf-8-sig"), flags=re.MULTILINE)[1]
        fields = yaml.load(front, yaml.BaseLoader)
        # Braces would be read as a template.
        description = " ".join(re.sub(r"[{}]", "", fields["description"]).split())
        if fields.get("disable-model-invocation") != "true":
            return {str(fields.get("name") or folder): description}
    return {}
