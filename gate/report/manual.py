"""Links from a report to the manual's how-to pages."""

from typing import NamedTuple

from gate.records.result import UNMEASURED, FindingKind, Result
from gate.report import markdown as md
from gate.report import words

_RED = "docs/how-to/red.md"
_INCONCLUSIVE = "docs/how-to/inconclusive.md"


class ManualSection(NamedTuple):
    """A heading on a page of the manual."""

    page: str
    title: str

    @property
    def url(self) -> str:
        """Return its address in the repository that the gate came from, or "" if that is unknown.

        It never depends on a result, which a fork may have written.
        """
        from gate.process.address import installed_from, running_action

        # The running action comes second, since it may be another one that calls the gate.
        address = installed_from() or running_action()
        anchor = self.title.lower().replace(" ", "-")
        return f"{address.page(self.page)}#{anchor}" if address else ""

    @property
    def in_words(self) -> str:
        return f'"{self.title}" in Agent Gate\'s {self.page}'

    def linked(self, label: str) -> str:
        """Return Markdown that makes `label` a link, or `label` itself if there is no address."""
        return md.link(label, self.url) or label

    def pointer(self) -> str:
        """Return Markdown that sends the reader here, with or without an address."""
        return f"Help: {md.link(self.title, self.url) or self.in_words}"


BAD_INPUT = ManualSection(_RED, "Bad input")
AFTER_A_MERGE = ManualSection(_RED, "After a merge")


def section_on(kind: FindingKind) -> ManualSection:
    return ManualSection(_INCONCLUSIVE if kind in UNMEASURED else _RED, words.label(kind))


def where_to_start(result: Result) -> ManualSection | None:
    """Return the section to read first, or None if nothing blocks."""
    blocking = words.in_order([finding for finding in result.findings if finding.blocks])
    if not blocking:
        return None
    # Only the action's results have a link to their run, and it updates a baseline after a merge.
    merged = result.command == "baseline" and result.run_url
    return AFTER_A_MERGE if merged else section_on(blocking[0].kind)
