"""Bytes to text, however an editor or a spreadsheet saved them."""

from gate.errors import InputError, Location, Problem

# What editors and spreadsheets write. Mac Roman is left out: with it, chardet misread 8 in place
# of 4 of 80 short Western sheets, and 8 in place of 4 of 20 Turkish ones.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (874, 932, 949, 950, *range(1250, 1258))),
    "gb18030",
)
_ADVICE = 'save it as UTF-8 (in a spreadsheet: "CSV UTF-8", or xlsx)'


def decode(data: bytes, file: str) -> str:
    """Return a file's text, without a byte-order mark and with `\\n` for every line ending."""
    return _decoded(data, file)[0]


def decode_with_warnings(data: bytes, file: str) -> tuple[str, list[Problem]]:
    """Return the same text as `decode`, and a warning if the file is not UTF-8."""
    text, encoding = _decoded(data, file)
    if encoding == "utf-8":
        return text, []
    message, where = f"the file is not UTF-8, and is read as {encoding}", Location(file)
    for number, line in enumerate(text.split("\n"), 1):
        if words := [word for word in line.split() if not word.isascii()]:
            message += f': this line holds "{" ".join(words)[:60]}"'
            where = Location(file, number)
            break
    return text, [Problem("encoding", message, f"if that is wrong, {_ADVICE}", where, "warning")]


def encodable(text: str) -> str:
    """Return `text` without the halves of surrogate pairs that JSON can carry and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _decoded(data: bytes, file: str) -> tuple[str, str]:
    """Return the text and the name of its encoding.

    UTF-8 is not given to chardet, which takes 0.18 s to load.
    """
    encoding = "utf-8"
    if not _is_utf8(data):
        import chardet

        # Of 40 three-line sheets in code pages, chardet read 37 rightly and charset-normalizer 18.
        found = chardet.detect(
            data, max_bytes=len(data), include_encodings=_ENCODINGS, prefer_superset=True
        )
        encoding = found["encoding"] or encoding
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        where = Location(file, data.count(b"\n", 0, error.start) + 1)
        message = f"this line is not valid {encoding.upper()}"
        raise InputError(Problem("encoding", message, _ADVICE, where)) from None
    if "\0" in text:
        raise InputError(Problem("encoding", "this is not a text file", _ADVICE, Location(file)))
    # Ctrl-Z ends files that old Windows tools wrote.
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n"), encoding


def _is_utf8(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False
