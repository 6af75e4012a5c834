"""Find card and bank account numbers in text, and make placeholders that still validate.

The two checksums are written out because python-stdnum, which has them, installs 5 MB.
"""

import re
from collections.abc import Callable, Iterator

GAP = r"[ \u00a0.-]"
_IBAN = re.compile(
    rf"(?i)\b(?=([a-z]{{2}}\d\d(?:{GAP}?[a-z\d]{{4}}){{2,7}}(?:{GAP}?[a-z\d]{{1,3}})?)\b)"
)
_CARD = re.compile(
    r"(?<![^\W_])(?<!\+)(?<!\d[.-])"
    rf"(?=([2-6]\d{{3,18}}(?:{GAP}\d{{4,6}}){{0,3}}(?:{GAP}\d{{1,3}})?)\b)"
)
_LABELLED = re.compile(
    r"""(?<![a-z])(?:account|acct|routing|(card))(?:[ _-]?(?:number|num|no))?
    (?:\ is\b|[\s"':=\#.]){1,5} (?!\d{4}-\d\d-\d\d\b)
    (\d(?:[ -]?\d){6,18})(?!\w|[.,]\d)""",
    re.IGNORECASE | re.VERBOSE,
)


def compact(number: str) -> str:
    """Return a number in capitals and without separators."""
    return re.sub(GAP, "", number).upper()


def find_accounts(field: str, text: str) -> Iterator[str]:
    """Yield, in compact form, the numbers that pass a checksum or are labelled as an account's."""
    for pattern, is_valid in ((_IBAN, _is_iban), (_CARD, _is_card)):
        position = 0
        while found := pattern.search(text, position):
            position = found.start() + 1
            if written := _valid_prefix(found[1], is_valid):
                yield compact(written)
                text = text.replace(written, "*" * len(written))
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", field)
    for is_card, written in _LABELLED.findall(f"{words}: {text}"):
        if not is_card or len(compact(written)) >= 12:
            yield compact(written)


def placeholder(number: str, count: int) -> str:
    """Return the `count`th placeholder, with the length and the valid checksum of `number`.

    It keeps the first two characters, which name a card's network or an IBAN's country. A long
    number also keeps its last four, by which people refer to it.
    """
    tail = number[-4:] if len(number) >= 12 else ""
    if _is_iban(number):
        bank = re.sub(r"\d", "0", number[4:8])
        rest = bank + str(count).zfill(len(number) - 12) + tail
        return next(filter(_is_iban, (f"{number[:2]}{check:02}{rest}" for check in range(2, 99))))
    start = number[:2] + str(count).zfill(len(number) - len(tail) - 3)
    return next(filter(_passes_luhn, (f"{start}{digit}{tail}" for digit in range(10))))


def _valid_prefix(candidate: str, is_valid: Callable[[str], bool]) -> str:
    """Return the longest valid run of a candidate's first groups, since other text may follow."""
    ends = [gap.start() for gap in re.finditer(GAP, candidate)] + [len(candidate)]
    return next((candidate[:end] for end in ends[::-1] if is_valid(compact(candidate[:end]))), "")


def _is_iban(number: str) -> bool:
    is_shaped = re.fullmatch(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}", number)
    # Hexadecimal ids have this shape too, but their letters are scattered.
    if not is_shaped or len(re.findall("[A-Z]+", number)) > 4 or not re.search(r"\d{5}", number):
        return False
    return int("".join(str(int(each, 36)) for each in number[4:] + number[:4])) % 97 == 1


def _is_card(number: str) -> bool:
    return 13 <= len(number) <= 19 and _passes_luhn(number)


def _passes_luhn(number: str) -> bool:
    weighted = (int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(number)))
    return sum(sum(divmod(each, 10)) for each in weighted) % 10 == 0
