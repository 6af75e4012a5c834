"""The files in `baselines/recordings/`, one for each case."""

import base64
import binascii
import hashlib
import json
import re
import zlib
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError

from gate.errors import InputError
from gate.process.files import write_atomically
from gate.records.case import BoundCase
from gate.records.recording import CaseRecording, RecordedTrial
from gate.store.versioned import StoredFormat
from gate.syntax.trees import digest

RECORDINGS = "baselines/recordings"
ATTRIBUTES_FILE = f"{RECORDINGS}/.gitattributes"
ATTRIBUTES = """\
# `gate baseline` writes these files. After a conflict, keep either side.
*.json linguist-generated -diff
"""

FileChanges = dict[str, str | None]
"""By path from the gate's folder, a file's new text, or None if it is removed."""

_FORMAT = StoredFormat(CaseRecording, "broken-recording", "run `gate baseline`")
_TRIALS = TypeAdapter(list[RecordedTrial], config=ConfigDict(defer_build=True))
_MOST_BYTES = 256 * 2**20
_PADDING = 1024


class UnreadableRecording(Exception):
    """A recording is damaged, is of a newer format, or belongs to another case."""


def recording_path(case_id: str) -> str:
    """Return the file of a case, from the gate's folder. No two ids share one on any system."""
    name = re.sub(r"[^a-z0-9_-]+", "-", case_id.lower()).strip("-")[:60]
    return f"{RECORDINGS}/{name if name == case_id else f'{name}.{digest(case_id, 8)}'}.json"


def stored_paths(root: Path) -> list[str]:
    return sorted(f"{RECORDINGS}/{file.name}" for file in (root / RECORDINGS).glob("*.json"))


def stored_text(root: Path, path: str) -> str | None:
    return (root / path).read_text("utf-8", "replace") if (root / path).is_file() else None


def write_changes(root: Path, changes: FileChanges) -> None:
    for path, text in changes.items():
        if text is None:
            (root / path).unlink(missing_ok=True)
        else:
            write_atomically(root / path, text, durable=False)


def read_recording(root: Path, case_id: str) -> CaseRecording | None:
    """Return a case's recording, or None if it has none. Raises `UnreadableRecording`."""
    path = recording_path(case_id)
    if not (root / path).exists():
        return None
    try:
        return _FORMAT.read(root / path, path)
    except InputError as error:
        is_newer = error.problems[0].code == "newer-format"
        raise UnreadableRecording("of a newer format" if is_newer else "damaged") from None


def render_recording(recording: CaseRecording) -> str:
    return json.dumps(recording.model_dump(), indent=2, ensure_ascii=False) + "\n"


def packed(trials: list[RecordedTrial], case: BoundCase) -> str:
    """Return trials as text. A held-out case's can be read only by someone who has the case."""
    data = zlib.compress(_TRIALS.dump_json(trials), 9)
    if case.set == "holdout":
        from nacl.secret import SecretBox

        data = SecretBox(_key_of(case)).encrypt(data + bytes(-len(data) % _PADDING))
    return base64.b64encode(data).decode()


def unpacked(text: str, case: BoundCase) -> list[RecordedTrial]:
    """Return the trials that `packed` was given. Raises `UnreadableRecording`."""
    try:
        data = base64.b64decode(text)
        if case.set == "holdout":
            data = _decrypted(data, case)
        return _TRIALS.validate_json(zlib.decompressobj().decompress(data, _MOST_BYTES))
    except (binascii.Error, zlib.error, ValidationError, ValueError):
        raise UnreadableRecording("damaged") from None


def _decrypted(data: bytes, case: BoundCase) -> bytes:
    from nacl.exceptions import CryptoError
    from nacl.secret import SecretBox

    try:
        return SecretBox(_key_of(case)).decrypt(data)
    except CryptoError:
        raise UnreadableRecording("for another version of the case") from None


def _key_of(case: BoundCase) -> bytes:
    written = case.case.model_dump_json(
        include={"id", "input", "history", "turns", "expect"}, exclude_defaults=True
    )
    return hashlib.sha256(f"agent-gate recording {written}".encode()).digest()
