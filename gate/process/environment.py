"""The environment that users' code is given."""

import os
from collections.abc import Iterable

HOLDOUT_KEY = "GATE_HOLDOUT_KEY"

# What any program needs in order to start, find its interpreter and trust the machine's CAs.
_BASICS = (
    *("PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH"),
    *("VIRTUAL_ENV", "PYTHONPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
)


def holdout_key() -> str | None:
    """Return the secret key that opens sealed cases, if it is set."""
    return os.environ.get(HOLDOUT_KEY, "").strip() or None


def is_reserved(name: str) -> bool:
    """Whether a variable is the gate's or the runner's own, which no config may name."""
    upper = name.upper()
    return upper in {HOLDOUT_KEY, "GH_TOKEN"} or upper.startswith(("GITHUB_", "INPUT_", "ACTIONS_"))


def reserved_secrets() -> dict[str, str]:
    """The values of the GitHub token, the holdout key and their like, by variable."""
    return {
        name: value.strip()
        for name, value in os.environ.items()
        if is_reserved(name) and name.upper().endswith(("TOKEN", "KEY")) and value.strip()
    }


def granted(names: Iterable[str]) -> dict[str, str]:
    """Those of `names` that are set, less any that is reserved or holds a reserved secret."""
    secrets = set(reserved_secrets().values())
    return {
        name: os.environ[name].strip()
        for name in names
        if name in os.environ and not is_reserved(name) and os.environ[name].strip() not in secrets
    }


def clean_environment(names: Iterable[str] = ()) -> dict[str, str]:
    """The basics and `names`, and nothing else."""
    return {"PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1", **granted([*_BASICS, *names])}
