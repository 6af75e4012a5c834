"""Bytes to text, however an editor or a spreadsheet saved them."""

import codecs
import re

from gate.errors import InputError, Location, Problem

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_ADVICE = 'save it as UTF-8 (in a spreadsheet: "CSV UTF-8", or xlsx)'
# What other code pages look like when read as Windows-1252: whole words of accented letters,
# symbols inside a word, or an accented capital after a small letter.
_GARBLED = r"[À-ÿ]{4}|[a-z][À-ÖØ-ÞŽŠŒŸ]|[a-z][ƒ†‡ˆ‰˜¡¢£¤¥¦§¨¬¯±³¶¸¹¼½¾¿][a-z]|[a-z]ž|[ƒˆ˜¤¦¨¯¸][^ ]"


def decode(data: bytes, file: str) -> str:
    """Return a file's text, without a byte-order mark and with `\\n` for every line ending.

    Reads UTF-8, UTF-16, UTF-32 and Windows-1252, and refuses what looks like anything else.
    """
    encoding = _declared(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        text = "" if encoding else _as_windows(data)
        if not text:
            where = Location(file, data.count(b"\n", 0, error.start) + 1)
            message = f"this line is not valid {(encoding or 'utf-8').upper()}"
            raise InputError(Problem("encoding", message, _ADVICE, where)) from None
    if "\0" in text:
        raise InputError(Problem("encoding", "this is not a text file", _ADVICE, Location(file)))
    # Ctrl-Z ends files that old Windows tools wrote.
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def encodable(text: str) -> str:
    """Return `text` without the halves of surrogate pairs that JSON can carry and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def encoding_warnings(data: bytes, file: str) -> list[Problem]:
    """Return a warning if `decode` had to assume that the file is Windows-1252."""
    if data.isascii() or _declared(data):
        return []
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        where = Location(file, data.count(b"\n", 0, error.start) + 1)
        letter = data[error.start : error.start + 1].decode("cp1252", "replace")
        message = f'the file is not UTF-8; read as Windows-1252, this line holds "{letter}"'
        return [Problem("encoding", message, f"if that is wrong, {_ADVICE}", where, "warning")]
    return []


def _declared(data: bytes) -> str | None:
    """Return the encoding shown by a byte-order mark or by UTF-16's zero bytes, or None."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:200]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) // 4 > 4 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _as_windows(data: bytes) -> str:
    """Decode `data` as Windows-1252. Return "" if it is partly UTF-8 or another code page."""
    try:
        text = data.decode("cp1252")
    except UnicodeDecodeError:
        return ""
    partly_utf8 = re.search(rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}", data)
    return "" if partly_utf8 or re.search(_GARBLED, text) else text
