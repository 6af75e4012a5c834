"""The package as users get it, installed far from this checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.engine import CACHE, unavailable
from tests.support.project import REPOSITORY, Project

pytestmark = pytest.mark.slow


def run(*argv):
    subprocess.run([str(arg) for arg in argv], check=True)


def interpreter(version):
    """A Python of that version: on the path, from pyenv, or else from conda-forge."""
    name, own = f"python{version}", CACHE / f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv", "versions")
    for python in (shutil.which(name), *pyenv.glob(f"*/bin/{name}"), *own.glob(f"bin/{name}")):
        if python and subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return python
    if not shutil.which("micromamba"):
        unavailable(f"there is no Python {version}")
    run("micromamba", "create", "-y", "-q", "-p", own, "-c", "conda-forge", f"python={version}")
    return own / "bin" / name


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What to hand to pip, made from the files that git would publish."""
    copy = Project(tmp_path_factory.mktemp("published"))
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listed, cwd=REPOSITORY, encoding="utf-8").split("\0"):
        if (REPOSITORY / name).is_file():
            copy.write(name, (REPOSITORY / name).read_bytes())
    copy.commit()
    built = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", built, copy.root)
    return {"wheel": next(built.glob("*.whl")), "git": f"git+{copy.root.as_uri()}"}


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_an_installed_gate_starts_a_project_and_checks_it(sources, version, tmp_path):
    programs = tmp_path / "venv/bin"
    run(interpreter(version), "-m", "venv", programs.parent)
    for kind, source in sources.items():
        run(programs / "pip", "install", "-q", "--no-compile", source)
        project = Project(tmp_path / kind)
        project.env["PATH"] = f"{programs}{os.pathsep}{os.defpath}{os.pathsep}{git_folder()}"
        project.commit()
        for command in ("init", "check", "baseline", "check"):
            ran = project.run(programs / "gate", command)
            assert ran.code == 0, ran.output
        assert project.result()["verdict"] == "pass" and project.result()["cases"]
        assert "<html" in project.read(".gate/latest/report.html")
        assert "agent-gate@v1" in project.read(".github/workflows/gate.yml")
        project.edit("agent/desk.py", "RETURN_DAYS = 30", "RETURN_DAYS = 60")
        assert project.run(programs / "gate", "check").code == 1
        assert project.blocking() == {("violation", "refund-too-late")}
        run(programs / "pip", "uninstall", "-q", "-y", "agent-gate")
        assert not (programs / "gate").exists()
    shutil.rmtree(programs.parent)


def git_folder():
    return Path(shutil.which("git")).parent
