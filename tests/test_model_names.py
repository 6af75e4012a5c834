"""The manual, the examples and our messages name only models that their vendors still offer."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from gate.process.git import git
from tests.support.project import REPOSITORY

NAME = re.compile(
    r"\b(?:gpt-\d|o\d-[a-z]|claude-(?!code)[a-z]+-\d|claude-\d|gemini-\d)[\w.-]*(?<=\w)"
)
# The figures name the model whose published results they use, and ask nobody to call it.
PATHS = ("README.md", "docs", ":!docs/figures.md", "examples", "gate", "agent", "gate.yaml")
# By the first letters of a name: its SDK, the list of models there, and the table of deprecations.
VENDORS = {
    ("gpt", "o"): ("openai", "types/shared/chat_model.py", None),
    ("claude",): ("anthropic", "types/model.py", "_data/deprecated_models.py"),
    ("gemini",): ("google.genai", "_gaos/types/interactions/model.py", None),
}


def offered(package, models, deprecations):
    """The files are read as text, since OpenAI's deprecations are in a docstring."""
    try:
        folder = Path(find_spec(package).origin).parent
    except (AttributeError, ModuleNotFoundError):
        pytest.skip(f"{package} is not installed")
    listed, _, retiring = (folder / models).read_text("utf-8").partition("Deprecated values")
    if deprecations:
        retiring += (folder / deprecations).read_text("utf-8")
    return set(NAME.findall(listed)) - set(NAME.findall(retiring))


@pytest.mark.parametrize("prefixes", VENDORS, ids=lambda prefixes: prefixes[0])
def test_no_model_is_unknown_or_about_to_be_retired(prefixes):
    current = offered(*VENDORS[prefixes])
    assert not current & {"gpt-4.1-mini", "claude-opus-4-5"}, "the SDK's deprecations have moved"
    lines = git(REPOSITORY, "grep", "-InE", "gpt-|o[0-9]-|claude-|gemini-", "--", *PATHS)
    named = [
        (name, line)
        for line in lines.splitlines()
        for name in NAME.findall(line)
        if name.startswith(prefixes)
    ]
    assert named
    assert not [line for name, line in named if name not in current]
