"""Telling which language a text is in, with the `language` extra."""

import functools
import importlib.util
import threading
from typing import Any

INSTALL = 'install the extra: pip install "agent-gate[language]"'

_MIN_PROBABILITY = 0.25
_CHARACTERS_READ = 4000
_loading = threading.Lock()


def is_installed() -> bool:
    return importlib.util.find_spec("py3langid") is not None


def known_languages() -> list[str]:
    return list(_identifier().labels)


def languages_of(text: str) -> list[str]:
    """Return the likeliest language and any that is nearly as likely, or [] if it is unclear."""
    ranked = _identifier().rank(text[:_CHARACTERS_READ])
    best = ranked[0][1]
    if best < _MIN_PROBABILITY:
        return []
    return [code for code, chance in ranked if chance >= best / 2]


def _identifier() -> Any:
    with _loading:
        return _load()


@functools.cache
def _load() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
