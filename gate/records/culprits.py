"""The lines to blame for a finding, and how the search for them went."""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from gate.records.base import Record, new_list

Breaks = Literal["alone", "together", "each"]
"""How the parts of a change break a case: one alone, two only together, or each of two."""

SearchEnding = Literal[
    "proved",  # fresh trials show that reverting the culprits restores the case
    "only-part",  # the change has one part, so no trial was needed
    "unfinished",  # the budget ended first
    "inseparable",  # no version that runs can tell the suspects apart
    "not-found",  # probably no one part and no two are the cause
]


class Culprit(Record):
    file: str = Field(description="From the top of the repository.")
    lines: tuple[int, int] = Field(
        description="The first and last in the change's version; for a deletion, the line after it."
    )


class QuotedPart(Culprit):
    """A part of the change. Its text is left out if it may hold held-out text."""

    label: str = Field(
        default="", description="The key that it edits, or what happens to the file."
    )
    added: str = ""
    removed: str = ""


class TrialTally(Record):
    good: int = Field(ge=0, description="Trials that passed or, for a violation, had none.")
    trials: int = Field(ge=0)


class FixedCase(Record):
    """A case that the change fixed, and its trials without the culprits."""

    case: str
    without_lines: TrialTally
    stays_fixed: bool | None = Field(description="Null if the trials disagree, or are too few.")


class CulpritSearch(Record):
    """Its trials are not the change's or the base's, and are counted only here."""

    ending: SearchEnding
    parts: int = Field(ge=0, description="How many the change was split into.")
    trials: int = Field(default=0, ge=0)
    cost: float = Field(default=0, description="Of those trials, as far as it is known.")
    breaks: Breaks | None = None
    quotes: list[QuotedPart] = Field(default_factory=new_list, description="One for each culprit.")
    with_lines: TrialTally | None = None
    without_lines: TrialTally | None = None
    shared_with: list[str] = Field(
        default_factory=new_list, description="The other cases that have the same culprits."
    )
    fixed: list[FixedCase] = Field(default_factory=new_list)
    limit: str = Field(default="", description="If it is unfinished: what ended it.")
    suspected: int = Field(
        default=0, ge=0, description="With no culprit: the parts still in doubt."
    )
    suspects: list[Culprit] = Field(default_factory=new_list, description="Where they are, if few.")

    @property
    def culprits(self) -> list[Culprit]:
        return [Culprit(file=quote.file, lines=quote.lines) for quote in self.quotes]

    def moved(self, lines_of: Callable[[Culprit], tuple[int, int]]) -> "CulpritSearch":
        """Return a copy with other line numbers for its culprits and suspects."""
        places: dict[str, Sequence[Culprit]] = {"quotes": self.quotes, "suspects": self.suspects}
        return self.model_copy(
            update={
                key: [each.model_copy(update={"lines": lines_of(each)}) for each in found]
                for key, found in places.items()
            }
        )


class SearchedFinding(Record):
    case: str
    kind: str
    earlier: bool
    search: CulpritSearch
