"""Replace email addresses, keys, and phone, card and account numbers with placeholders.

A value gets the same placeholder wherever it occurs.
"""

import re
from collections.abc import Iterator
from typing import Any

from gate.importers.accounts import GAP, compact, find_accounts, placeholder

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+(?:'[\w.+-]+)?(@|%40)[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}")
# The phonenumbers library needs to know the country. Told the US, it found 6 of 40 national numbers
# from 20 countries, and took 23 of 40 ten-digit ids for phones. This pattern found 26 and took
# none. Both found all 40 in international form.
_PHONE = re.compile(
    r"""(?<![\w+])(?<!\w[-.:/])(?:
        \+[1-9](?:[ .()-]{0,2}\d){7,14}
      | (?:1[ .-])?(?:\(\d{3}\)[ .-]?|\d{3}[ .-])\d{3}[ .-]\d{4}
      | 0\d(?:[ .-]\d\d){4}
      | \(?0\d{1,4}\)?[ -]\d{3,4}[ -]?\d{3,4}
    )(?!\w|[-.:/]\d)""",
    re.VERBOSE,
)
_DIGITS = re.compile(r"(?<!\d)\d{7,15}(?!\d)")
_PHONE_WORD = r"(?:phone|mobile|\btel\b|\bcell\b|\bfax\b|whatsapp|msisdn|(?:call|text|reach) me)"
_LABELLED_PHONE = re.compile(rf"(?i){_PHONE_WORD}[^\d\n,.]{{0,20}}(\d(?:[ .-]?\d){{6,14}})(?!\d)")
_KEY = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?:sk|pk|rk)[-_](?=[\w-]{0,200}[0-9A-Z])[\w-]{16,}
      | (?:gh[pousr]|github_pat|hf|gsk|npm|whsec)_\w{20,}
      | (?:xox[a-z]|glpat|xai)-[\w-]{16,}
      | (?:AKIA|ASIA)[0-9A-Z]{16} | AIza[\w-]{30,}
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
      | -----BEGIN[A-Z ]{1,20}PRIVATE\ KEY-----[^-]*(?:-----END[A-Z ]{1,20}PRIVATE\ KEY-----)?
    )""",
    re.VERBOSE | re.ASCII,
)
_SECRET_WORD = (
    r"(?:(?:api|access|secret|private)[ _-]?key|(?<!page_)(?<!page)token|secret|passw(?:or)?d)"
)
_LABELLED_KEY = re.compile(
    rf"(?i)(?:{_SECRET_WORD}[\"']?(?: ?[:=] ?| is )[\"']?|\bbearer |://[^\s:/@]{{1,99}}:(?=\S{{1,99}}@))"
    r"((?=[^\s\"'&,;]{0,200}\d)[^\s\"'&,;@]{5,}[^\s\"'&,;@.)])"
)
_SECRET_FIELD = re.compile(rf"(?i)(?:{_SECRET_WORD}|authorization)$")
_PHONE_FIELD = re.compile(rf"(?i){_PHONE_WORD}[ _-]?(?:number|no)?s?$")


def masked(data: Any, keep: Any = None) -> tuple[Any, int]:
    """Return JSON data with placeholders, and the number of distinct values that were replaced.

    A value that also occurs in the JSON data `keep` is left as it is.
    """
    kept = _collected(keep, _Masker([]))
    kept.replace(keep)
    mask = _collected(data, kept)
    safe = mask.replace(data)
    return safe, len(mask.emails) + len(mask.phones) + len(mask.keys) + len(mask.accounts)


def _collected(data: Any, kept: "_Masker") -> "_Masker":
    """Return a masker of the values in `data` that `kept` does not know."""
    found = (number for name, text in _texts(data, "") for number in find_accounts(name, text))
    mask = _Masker([each for each in dict.fromkeys(found) if each not in kept.accounts])
    for name, text in _texts(data, ""):
        mask.collect(name, text)
    mask.spare(kept)
    return mask


def _texts(data: Any, name: str) -> Iterator[tuple[str, str]]:
    """Yield each string and integer, with the name of the field that holds it."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield "", key
            yield from _texts(value, key)
    elif isinstance(data, list):
        for each in data:
            yield from _texts(each, name)
    elif type(data) in (str, int):
        yield name, str(data)


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


class _Masker:
    """Finds the sensitive values in one pass, and replaces them in a second.

    Two passes are needed because a value may be labelled in one place and unlabelled in another.
    """

    def __init__(self, accounts: list[str]) -> None:
        self.accounts = {each: placeholder(each, at) for at, each in enumerate(accounts, 1)}
        spelt = (f"{GAP}?".join(each) for each in sorted(accounts, key=len, reverse=True))
        self._account = re.compile(rf"(?i)(?<!\d)({'|'.join(spelt) or '(?!)'})(?!\d)")
        self.emails: dict[str, int] = {}
        self.phones: dict[str, int] = {}
        self.keys: dict[str, int] = {}
        self._spellings: set[str] = set()
        self._spared_emails: set[str] = set()

    def collect(self, name: str, text: str) -> None:
        keys = _KEY.findall(text) + _LABELLED_KEY.findall(text)
        if not keys and len(text) >= 4 and _SECRET_FIELD.search(name):
            keys = [text]
        for key in keys:
            self.keys.setdefault(key, len(self.keys) + 1)
        text = self._account.sub("", text)
        phones = _PHONE.findall(text)
        phones += [
            one for one in _LABELLED_PHONE.findall(text) if not any(one in p for p in phones)
        ]
        if not phones and _PHONE_FIELD.search(name) and 7 <= len(_digits(text)) <= 15:
            phones = [text]
        for phone in phones:
            if not re.match(r"\d{4}-\d\d-\d\d", phone):
                self.phones.setdefault(_digits(phone)[-7:], len(self.phones) + 1)
                self._spellings.add(phone)

    def spare(self, other: "_Masker") -> None:
        """Leave alone the values that another masker has found."""
        self._spared_emails = set(other.emails)
        self.phones = {each: at for each, at in self.phones.items() if each not in other.phones}
        self.keys = {each: at for each, at in self.keys.items() if each not in other.keys}

    def replace(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {self._text(key): self.replace(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.replace(each) for each in data]
        if type(data) is int:
            text = self._text(str(data))
            return int(text) if text.lstrip("-").isdecimal() else text
        return self._text(data) if isinstance(data, str) else data

    def _text(self, text: str) -> str:
        for key in sorted((key for key in self.keys if key in text), key=len, reverse=True):
            whole = rf"(?<![A-Za-z0-9]){re.escape(key)}(?![A-Za-z0-9])"
            pattern = whole if len(key) < 12 else re.escape(key)
            text = re.sub(pattern, f"MASKED-KEY-{self.keys[key]}", text)
        text = _EMAIL.sub(self._email, text)
        # The odd pieces are account numbers, whose groups of digits can look like phone numbers.
        pieces = enumerate(self._account.split(text))
        return "".join(self._number(each) if at % 2 else self._phones(each) for at, each in pieces)

    def _number(self, written: str) -> str:
        fresh = iter(self.accounts.get(compact(written), "0" * len(written)))
        return "".join(next(fresh) if each.isalnum() else each for each in written)

    def _phones(self, text: str) -> str:
        spelt = sorted((each for each in self._spellings if each in text), key=len, reverse=True)
        anywhere = "|".join([*map(re.escape, spelt), _DIGITS.pattern])
        return re.sub(anywhere, self._phone, text)

    def _email(self, found: re.Match[str]) -> str:
        address = found[0].replace("%40", "@").casefold()
        if address in self._spared_emails:
            return found[0]
        number = self.emails.setdefault(address, len(self.emails) + 1)
        return f"person{number}{found[1]}example.com"

    def _phone(self, found: re.Match[str]) -> str:
        """Replace only the last seven digits, so that the number keeps its format."""
        digits = _digits(found[0])
        if (number := self.phones.get(digits[-7:])) is None:
            return found[0]
        fresh = iter(f"{digits[:-7]}{5550100 + number}")
        return "".join(next(fresh) if each.isdecimal() else each for each in found[0])
