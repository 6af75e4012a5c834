"""Each contender in an environment of its own, under .cache/speed."""

import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
HOME = REPOSITORY / ".cache" / "speed"
GATE, EVALS, NODE = HOME / "gate", HOME / "pydantic-evals", HOME / "node"
PROMPTFOO = HOME / "promptfoo"


def output(*argv: object) -> str:
    return subprocess.check_output([str(word) for word in argv], text=True).strip()


def _environment(folder: Path, *packages: object) -> None:
    if not folder.exists():
        output(sys.executable, "-m", "venv", folder)
    output(folder / "bin/python", "-m", "pip", "install", "-q", *packages)


def install(*, peers: bool) -> None:
    """The gate as a user gets it, from this checkout. promptfoo needs micromamba for its Node."""
    # A package that the gate no longer needs would otherwise still count towards its size.
    shutil.rmtree(GATE, ignore_errors=True)
    _environment(GATE, REPOSITORY)
    if not peers:
        return
    _environment(EVALS, "pydantic-evals", "httpx")
    if not NODE.exists():
        output("micromamba", "create", "-qy", "-p", NODE, "-c", "conda-forge", "nodejs")
    if not (PROMPTFOO / "node_modules/.bin/promptfoo").exists():
        shutil.rmtree(PROMPTFOO, ignore_errors=True)
        npm = [NODE / "bin/node", NODE / "bin/npm", "install", "--prefix", PROMPTFOO]
        output(*npm, "--ignore-scripts", "--no-audit", "--no-fund", "promptfoo")


def installed_megabytes() -> float:
    """The gate and its dependencies, without extras, pip and setuptools."""
    (packages,) = GATE.glob("lib/*/site-packages")
    own = ("pip", "setuptools", "pkg_resources", "_distutils_hack")
    kept = [top for top in packages.iterdir() if top.name.split("-")[0] not in own]
    files = [file for top in kept for file in (top, *top.rglob("*")) if file.is_file()]
    return sum(file.stat().st_size for file in files) / 1e6
