"""A secret stays out of what is stored, wherever the text that holds it was cut."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.process.worker import log_tail
from gate.store.redaction import Redactor
from gate.syntax.wording import around, shortened, shown

SECRETS = st.text('ABCDEFGHJK0123456789"\\é', min_size=8, max_size=48)
CUTS = [
    shortened,
    lambda text, at: shown([text], at),
    lambda text, at: around(text, 0, 0, at),
    lambda text, at: around(text, len(text), len(text), at),
    lambda text, at: f"{text[:at]}...",
    log_tail,
]


def redacted(secret, text):
    """Redact as the store does: only if the quick search finds something."""
    redactor = Redactor()
    redactor.add({"v": secret})
    found = redactor.finds_secret(json.dumps(text, ensure_ascii=False))
    return redactor.redact(text) if found else text


@given(SECRETS, st.sampled_from(CUTS))
def test_no_cut_leaves_four_characters_of_a_secret(secret, cut):
    text = f"the key {secret} was sent"
    for at in range(2, len(text) + 1):
        left = redacted(secret, cut(text, at))
        assert not [n for n in range(len(secret) - 3) if secret[n : n + 4] in left], left


def test_any_sixteen_characters_are_redacted_without_a_mark():
    secret = "sk-9fQ2xLw7Rt4ZpB1mNc8VhK3dYe6Ua0GjS5oTi"
    for start in range(len(secret) - 15):
        for end in range(start + 16, len(secret) + 1):
            assert redacted(secret, f"<{secret[start:end]}>") == "<[v]>"


@pytest.mark.parametrize("text", ["see https://other.example…", "https", "shop.example is up"])
def test_ordinary_text_that_shares_a_little_with_a_value_is_kept(text):
    assert redacted("https://shop.example/api", text) == text
