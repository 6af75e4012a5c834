"""The environment that users' code is given."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

EditEnvironment = Callable[[dict[str, str]], dict[str, str]]

HOLDOUT_KEY = "GATE_HOLDOUT_KEY"

# What any program needs in order to start, find its interpreter and trust the machine's CAs.
_BASICS = (
    *("PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH"),
    *("VIRTUAL_ENV", "PYTHONPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)


def holdout_key() -> str | None:
    """Return the secret key that opens sealed cases, if it is set."""
    return os.environ.get(HOLDOUT_KEY, "").strip() or None


def is_reserved(name: str) -> bool:
    """Return whether a variable belongs to the gate or the CI runner. No config may name one."""
    upper = name.upper()
    return upper in {HOLDOUT_KEY, "GH_TOKEN"} or upper.startswith(("GITHUB_", "INPUT_", "ACTIONS_"))


def reserved_secrets() -> dict[str, str]:
    """Return the GitHub token, the holdout key and other reserved secrets, by variable."""
    return {
        name: value.strip()
        for name, value in os.environ.items()
        if is_reserved(name) and name.upper().endswith(("TOKEN", "KEY")) and value.strip()
    }


def granted(names: Iterable[str]) -> dict[str, str]:
    """Return those of `names` that are set, are not reserved, and hold no reserved secret."""
    secrets = set(reserved_secrets().values())
    return {
        name: os.environ[name].strip()
        for name in names
        if name in os.environ and not is_reserved(name) and os.environ[name].strip() not in secrets
    }


def clean_environment(names: Iterable[str] = ()) -> dict[str, str]:
    """Return an environment with only the basic variables, such as `PATH`, and those in `names`."""
    return {"PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1", **granted([*_BASICS, *names])}


def with_gate_python(env: dict[str, str]) -> dict[str, str]:
    """Return `env` with `GATE_PYTHON` first on `PATH`, so that `python` finds the same packages."""
    if os.sep not in (python := os.environ.get("GATE_PYTHON", "")):
        return env
    return env | {"PATH": os.pathsep.join([str(Path(python).parent), *os.get_exec_path()])}
