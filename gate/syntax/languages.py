"""Telling which language a text is in, with the `language` extra."""

import functools
import importlib.util
import threading
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gate.syntax.language_model import LanguageModel

INSTALL = 'install it beside the gate: pip install "py3langid==0.4.*"'

_MIN_PROBABILITY = 0.25
_CHARACTERS_READ = 4000
_loading = threading.Lock()


def is_installed() -> bool:
    return _model_file() is not None


def known_languages() -> list[str]:
    return _model().codes


def languages_of(text: str) -> list[str]:
    """Return the likeliest language and any that is nearly as likely, or [] if it is unclear."""
    chances = _model().probabilities(text[:_CHARACTERS_READ])
    best = max(chances.values())
    if best < _MIN_PROBABILITY:
        return []
    likely = [code for code, chance in chances.items() if chance >= best / 2]
    return sorted(likely, key=lambda code: -chances[code])


def _model_file() -> Path | None:
    """Find the model without importing its package, which would import NumPy."""
    package = importlib.util.find_spec("py3langid")
    if not package or not package.origin:
        return None
    file = Path(package.origin).parent / "data/model.npz.xz"
    return file if file.is_file() else None


def _model() -> "LanguageModel":
    with _loading:
        return _load()


@functools.cache
def _load() -> "LanguageModel":
    from gate.syntax.language_model import LanguageModel

    file = _model_file()
    assert file, "a suite with a language check is refused if the model is missing"
    return LanguageModel(file)
