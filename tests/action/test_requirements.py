import pytest

from tests.action.desk import AGENT, propose
from tests.support.github import TOKEN

pytestmark = pytest.mark.slow

# A package that needs no index, and whose installation notes what it was able to see.
BACKEND = """\
import os, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    name, info = "courtesy-1-py3-none-any.whl", "courtesy-1.dist-info"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("courtesy.py", f"SEEN = {dict(os.environ)!r}")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: courtesy\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
PACKAGE = {
    "courtesy-source/backend.py": BACKEND,
    "courtesy-source/pyproject.toml": (
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    ),
    "deps/agent.pins": "--no-index\n./courtesy-source\n",
}
CAREFUL_AGENT = f"""\
import importlib.util
from courtesy import SEEN

assert "PATH" in SEEN and "ghs_" not in str(SEEN) and "AGE-SECRET" not in str(SEEN)
assert importlib.util.find_spec("pydantic") is None
{AGENT}"""


def test_packages_are_installed_apart_and_without_our_secrets(hub, runner):
    from pyrage import x25519

    assert TOKEN.startswith("ghs_")
    pull = propose(hub, PACKAGE | {"agent/desk.py": CAREFUL_AGENT})
    job = runner.pull_request(pull)
    job.act(0, requirements="deps/agent.pins", holdout_key=x25519.Identity.generate())
    assert set(job.workspace.statuses().values()) == {"passing"}


def test_an_install_that_cannot_be_done_says_why(hub, runner):
    job = runner.pull_request(propose(hub, {"requirements.txt": "--no-index\nabsent-package\n"}))
    assert "no such file" in job.act(2, requirements="requirement.txt").summary
    assert "absent-package" in job.act(3, requirements="requirements.txt").summary
