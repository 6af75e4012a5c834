"""Ids and file names made from free text."""

import re
import unicodedata


def slug(text: str) -> str:
    """Return the first words of `text` in a form fit for an id or a file name. It may be empty."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:48].rstrip("-")
