"""Normalising text for matchers and checks: typography, letter case, Markdown and word breaks."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gate.errors import Unmeasured
from gate.syntax.lazy_patterns import lazy_pattern

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MARKDOWN_LIMIT = 200_000
"""The longest text whose Markdown is read. The parser can take seconds on this much."""

# Scripts that put no space between words, or that attach particles to them: Hebrew and Arabic
# letters, Thai, Lao, Tibetan, Myanmar, Khmer, Chinese, Japanese and Korean.
_UNSPACED = (
    "\u05d0-\u05ea\u0620-\u065f\u0671-\u06d3\u0e01-\u0e4e\u0e81-\u0ece\u0f40-\u0fbc\u1000-\u103f"
    "\u1780-\u17d3\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
WORD_CHARACTER = rf"[^\W_{_UNSPACED}]"
"""A pattern for a letter or digit that makes one word with the one beside it."""

_INVISIBLE = (
    *(0xAD, 0x34F, 0x61C, 0x180E, 0xFEFF, *range(0x200B, 0x2010), *range(0x202A, 0x202F)),
    *(*range(0x2060, 0x2070), *range(0xFE00, 0xFE10), *range(0xE0000, 0xE0080)),
)
_VISIBLE = dict.fromkeys(_INVISIBLE, "")
_PLAIN: dict[int, str] = {
    **_VISIBLE,
    **dict.fromkeys(map(ord, "‘’‚‛ʼ′´‹›"), "'"),
    **dict.fromkeys(map(ord, "“”„‟″«»"), '"'),
    **dict.fromkeys(map(ord, "‐‑‒–−˗➖"), "-"),
    # A long dash parts two words, where a hyphen would join them.
    **dict.fromkeys(map(ord, "—―"), " - "),
    ord("⁄"): "/",
}
_SPACE = lazy_pattern(r"\s+")
_SPACED_RANGE = lazy_pattern(r"(?<=\d) ?- ?(?=\d)")
_MARKUP = lazy_pattern(r"[*`]|~~|(?<!\w)_|\]\(|\]\[|<[a-zA-Z/!]|&#?\w+;|\\\W|^ *[>#]", re.MULTILINE)
_ARITHMETIC = lazy_pattern(r"(?<=\d)\*\*?(?=\d)")
_INLINE_TAG = lazy_pattern(r"<!--|</?(?:[abisu]|em|strong|span|mark|code|del|ins|wbr)\b", re.I)
_CURLY_QUOTED = lazy_pattern(r"[“”„‘’«]\s*([^“”„«»]+?)\s*[“”‘’»]")


def composed(text: str) -> str:
    """Return `text` in Unicode's composed normal form, NFC."""
    return unicodedata.normalize("NFC", text)


def plain(text: str) -> str:
    """Return `text` with plain quotes, dashes and widths, and no invisible characters."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text.translate(_PLAIN)).translate(_PLAIN)


def folded(text: str) -> str:
    """Return `text` with letter case, typography and whitespace normalised."""
    return _caseless(plain(text))


def _caseless(text: str) -> str:
    if not text.isascii():
        # Turkish has a dotted and a dotless i, each in both cases.
        text = composed(text.casefold()).replace("i\u0307", "i").replace("ı", "i")
    return _SPACE.sub(" ", text.lower())


def rendered(text: str) -> str:
    """Return plain `text` without its Markdown and HTML, unless it is over `MARKDOWN_LIMIT`."""
    has_markup = len(text) <= MARKDOWN_LIMIT and _MARKUP.search(text)
    return plain(_without_markup(text) if has_markup else text)


def versions(text: str) -> Iterator[str]:
    """Yield `text` as written, then plain, then rendered, each only if it differs.

    Raises `Unmeasured` in place of the last if there is too much Markdown to read.
    """
    yield (written := composed(text))
    if (simple := plain(text)) != written:
        yield simple
    if len(text) > MARKDOWN_LIMIT and _MARKUP.search(text):
        raise Unmeasured(f"the text has Markdown, and over {MARKDOWN_LIMIT:,} characters")
    if (shown := rendered(text)) != simple:
        yield shown


def contains(text: str, words: str) -> bool:
    """Return whether any version of `text` holds `words`, whatever the case and spacing."""
    if not any(map(str.isalnum, words)):
        # Someone who forbids a long dash does not mean a hyphen.
        return any(composed(words) in version for version in versions(text))
    forms = {_caseless(composed(words)), folded(words)}
    has_range = _SPACED_RANGE.search(folded(words))
    for version in map(_caseless, versions(text)):
        if any(form in version for form in forms):
            return True
        if has_range and _SPACED_RANGE.sub("-", folded(words)) in _SPACED_RANGE.sub("-", version):
            return True
    return False


def contains_word(text: str, words: str) -> bool:
    """Return whether `text` holds `words`, and not as part of a longer word or number."""
    forms = {_caseless(composed(words)), folded(words)}
    pattern = re.compile(rf"(?:{'|'.join(map(_whole_word, forms))})(?![-.]\d)")
    return any(pattern.search(_caseless(version)) for version in versions(text))


def _whole_word(words: str) -> str:
    """Return a pattern for `words` that does not match inside a longer word."""
    before = f"(?<!{WORD_CHARACTER})" if re.match(WORD_CHARACTER, words) else ""
    after = f"(?!{WORD_CHARACTER})" if re.match(WORD_CHARACTER, words[-1:]) else ""
    return before + re.escape(words) + after


def spaced(text: str) -> str:
    """Return `text` with a space around each run of a script that is written without spaces."""
    if text.isascii():
        return text
    return re.sub(f" ?([{_UNSPACED}]+) ?", r" \1 ", text)


def without_curly_quotes(text: str) -> str:
    """Return `text` without the curly quotes around it, which YAML keeps as part of a value."""
    quoted = None if text.isascii() else _CURLY_QUOTED.fullmatch(text)
    return quoted[1] if quoted else text


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt().enable("strikethrough").disable(["code", "html_block"])
    # The first parse builds the lists of rules, which is not safe across threads.
    parser.parse("> *a* [b](c)")
    return parser


@functools.lru_cache(maxsize=128)
def _without_markup(text: str) -> str:
    source = _ARITHMETIC.sub(lambda stars: r"\*" * len(stars[0]), text.translate(_VISIBLE))
    shown = "".join(map(_token_text, _parser().parse(source))).strip()
    # CommonMark keeps the stars of `**full **refund`, and of bold text beside Chinese punctuation.
    return re.sub(r"(?<!\d)\*\*|\*\*(?!\d)", "", shown)


def _token_text(token: "Token") -> str:
    if token.children:
        inner = "".join(map(_token_text, token.children))
        return inner + "\n" if token.type == "inline" else inner
    if token.type == "html_inline":
        return "" if _INLINE_TAG.match(token.content) else " "
    if token.type == "list_item_open" and token.info:
        return f"{token.info}{token.markup} "
    return "\n" if token.type in ("softbreak", "hardbreak") else token.content
