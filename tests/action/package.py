"""A dependency of the desk's agent, and an agent that needs it."""

from tests.action.desk import AGENT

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
# Files that would take the place of the gate's modules if the workspace were on its path.
DECOYS = dict.fromkeys(
    ("gate/__init__.py", "gate/__main__.py", "click.py"), "raise SystemExit(9)\n"
)
CAREFUL_AGENT = f"""\
import importlib.util
from courtesy import SEEN

assert "PATH" in SEEN and "ghs_" not in str(SEEN) and "AGE-SECRET" not in str(SEEN)
assert importlib.util.find_spec("pydantic") is None
{AGENT}"""
