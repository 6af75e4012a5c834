"""A virtual environment, a home and a temporary folder that nothing else installs into."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from gate.errors import Unmeasured
from gate.process.environment import clean_environment

_PIP = '#!/bin/sh\nexec python -m pip "$@"\n'
# The folders of a home in which programs make folders of their own.
_HOME_FOLDERS = (".cache", ".config", ".local", ".local/share")


class PrivateFolders:
    """The places under `top` in which a script's installers and caches end up."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self.python = top / "venv/bin/python"

    def create(self, python: str, cwd: Path) -> None:
        """Make the folders, with an empty environment of `python`. Raises `Unmeasured`."""
        (self.top / "tmp").mkdir()
        self._link_home()
        venv = self.top / "venv"
        try:
            subprocess.run(
                [python, "-I", "-m", "venv", "--without-pip", venv],
                cwd=cwd,
                env=clean_environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
            )
        except (OSError, subprocess.CalledProcessError) as error:
            raise Unmeasured(f"{python} could not make a virtual environment: {error}") from error
        [packages] = venv.glob("lib/*/site-packages")
        # A folder that a .pth file names is searched after site-packages, so the real pip wins.
        (stubs := venv / "stubs").mkdir()
        shutil.copyfile(Path(__file__).with_name("pip_stub.py"), stubs / "pip.py")
        (packages / "pip-stub.pth").write_text(f"{stubs}\n", "utf-8")
        for name in ("pip", "pip3"):
            (venv / "bin" / name).write_text(_PIP, "utf-8")
            (venv / "bin" / name).chmod(0o755)

    def variables(self) -> dict[str, str]:
        """Return the variables, other than `PATH`, that point programs at these folders."""
        venv = str(self.top / "venv")
        home, temporary = str(self.top / "home"), str(self.top / "tmp")
        return {"VIRTUAL_ENV": venv, "NPM_CONFIG_PREFIX": venv, "HOME": home, "TMPDIR": temporary}

    def _link_home(self) -> None:
        """Make a home with links to what the user's holds, so that tools find their settings."""
        home, real = self.top / "home", os.environ.get("HOME")
        for name in _HOME_FOLDERS:
            (home / name).mkdir(parents=True)
        for name in ("", *_HOME_FOLDERS) if real else ():
            with contextlib.suppress(OSError):
                for entry in Path(real or "", name).absolute().iterdir():
                    if not (link := home / name / entry.name).exists():
                        link.symlink_to(entry)
