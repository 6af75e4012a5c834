"""Telling which language a text is in, with the `language` extra."""

import functools
import importlib.util
import threading
from typing import Any

INSTALL = 'install the extra: pip install "agent-gate[language]"'

_LEAST_CERTAINTY = 0.25
_READ = 4000
_loading = threading.Lock()


def is_installed() -> bool:
    return importlib.util.find_spec("py3langid") is not None


def known_languages() -> list[str]:
    return list(_identifier().labels)


def languages_of(text: str) -> list[str]:
    """The likeliest language, and any that is nearly as likely. Empty if there is no telling."""
    ranked = _identifier().rank(text[:_READ])
    best = ranked[0][1]
    if best < _LEAST_CERTAINTY:
        return []
    return [code for code, chance in ranked if chance >= best / 2]


def _identifier() -> Any:
    with _loading:
        return _load()


@functools.cache
def _load() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
