"""Encrypting held-out data in the age format. Anyone can seal it, and only the key opens it."""

import base64
import json
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from gate.errors import InputError, Location, Problem, Unmeasured
from gate.process.environment import HOLDOUT_KEY
from gate.store.versioned import require_version

VERSION = 1


def new_key() -> tuple[str, str]:
    """Return a new secret key and its public key."""
    from pyrage import x25519

    identity = x25519.Identity.generate()
    return str(identity), str(identity.to_public())


def recipient_problem(recipient: str) -> Problem | None:
    """Return a problem if this is not a public key. It is never quoted: it may be the secret."""
    from pyrage import RecipientError, x25519

    if "AGE-SECRET-KEY" in recipient.upper():
        advice = "if it was ever pushed, make a new one; only the age1... key belongs here"
        return Problem("secret-in-config", "this is a secret key", advice)
    try:
        x25519.Recipient.from_str(recipient)
    except RecipientError:
        advice = 'copy the whole age1... key that "gate holdout key" printed'
        return Problem("bad-recipient", "this is not a public age key", advice)
    return None


def seal(data: bytes, recipients: Iterable[str]) -> bytes:
    """Encrypt `data` to each public key, of which there must be at least one."""
    import pyrage

    keys = [pyrage.x25519.Recipient.from_str(recipient) for recipient in recipients]
    sealed: bytes = pyrage.encrypt(data, keys, armored=True)
    return sealed


def unseal(data: bytes, key: str) -> bytes:
    """Decrypt `data`. `key` is the text of an age key file. Raises `Unmeasured` with the cause."""
    import pyrage

    try:
        opened: bytes = pyrage.decrypt(data, _identities(key))
    except (pyrage.DecryptError, OSError, ValueError) as error:
        if "no matching keys" in str(error).lower():
            raise Unmeasured(f"it was sealed to another key than {HOLDOUT_KEY}") from None
        raise Unmeasured("it is damaged, or is not in the age format") from None
    return opened


def unseal_all(data: bytes, key: str) -> bytes:
    """Decrypt one or more results of `seal` that follow each other. Raises `Unmeasured`."""
    first, *others = re.split(rb"(?<=\n)(?=-----BEGIN AGE)", data)
    return b"".join(unseal(part, key) for part in (first, *others))


def _identities(key: str) -> list[Any]:
    from pyrage import IdentityError, x25519

    words = [word for line in key.splitlines() for word in line.partition("#")[0].split()]
    try:
        return [x25519.Identity.from_str(word) for word in words or [""]]
    except IdentityError:
        cause = f"{HOLDOUT_KEY} is not a secret age key, which starts with AGE-SECRET-KEY-1"
        raise Unmeasured(cause) from None


def seal_file(name: str, content: bytes, recipients: Iterable[str]) -> bytes:
    """Encrypt a case file with its name, which gives its format and may be secret itself."""
    envelope = {"version": VERSION, "name": name, "content": base64.b64encode(content).decode()}
    return seal(json.dumps(envelope).encode(), recipients)


def unseal_file(data: bytes, file: str, key: str) -> tuple[str, bytes]:
    """Return the name and content of the case file inside `file`.

    One named like `cases.yaml.age` was sealed by the age tool itself, and has no envelope.
    """
    opened, inner = unseal(data, key), PurePosixPath(file).with_suffix("")
    if inner.suffix:
        return inner.name, opened
    try:
        envelope = json.loads(opened)
        require_version(envelope, VERSION, file)
        return PurePosixPath(envelope["name"]).name, base64.b64decode(envelope["content"])
    except (ValueError, KeyError, TypeError, RecursionError):
        advice = 'seal it with "gate holdout seal", or name it after its format: cases.yaml.age'
        problem = Problem("unknown-file", "this is not a sealed case file", advice, Location(file))
        raise InputError(problem) from None
