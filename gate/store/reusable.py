"""`reuse.json`: what the trials of a check were measured on, so that a later one can reuse them."""

from pathlib import Path

from pydantic import Field

from gate.errors import InputError, Location
from gate.process.files import write_atomically
from gate.records.base import Record
from gate.records.culprits import Culprit, SearchedFinding
from gate.store.versioned import StoredFormat

REUSE = "reuse.json"


class ReuseManifest(Record):
    version: int = 1
    release: str
    gate: str = Field(description="The config's path from the top of the repository.")
    started: str = Field(description="When its first trials were run, in ISO 8601.")
    seed: int
    environment: str = Field(description="A hash, like those below.")
    agent: str
    suite: str
    base: str
    files: str = Field(default="", description="Of all files but the suite and its records.")
    searches: list[SearchedFinding] = Field(default_factory=list, description="For culprits.")
    parts: list[Culprit] = Field(default_factory=list, description="Where the change's were then.")
    budget: str = Field(default="", description="A hash of the one that those searches had.")


_FORMAT = StoredFormat(ReuseManifest, "damaged-run", "run the check again")


def parse_manifest(data: bytes) -> ReuseManifest | None:
    """Return the manifest, or None if it is damaged or of a newer format."""
    try:
        return _FORMAT.parse(data, Location(REUSE))
    except InputError:
        return None


def read_manifest(out: Path) -> ReuseManifest | None:
    try:
        return parse_manifest((out / REUSE).read_bytes())
    except OSError:
        return None


def write_manifest(out: Path, manifest: ReuseManifest) -> None:
    write_atomically(out / REUSE, manifest.model_dump_json(indent=1) + "\n", durable=False)
