import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.project import REPOSITORY


def test_the_lock_file_pins_every_dependency_and_names_no_address():
    lines = (REPOSITORY / "requirements.lock").read_text("utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    assert all(not pin.url and str(pin.specifier).startswith("==") for pin in pins)
    versions = {canonicalize_name(pin.name): str(pin.specifier)[2:] for pin in pins}
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    shipped = [*project["dependencies"], *extras["otel"], *extras["language"]]
    for wanted in map(Requirement, shipped):
        pinned = versions.get(canonicalize_name(wanted.name))
        assert pinned and pinned in wanted.specifier, f"run .ci/lock, for {wanted}"


@pytest.mark.slow
def test_every_pin_has_a_wheel_for_the_arm_image(tmp_path):
    """The image has no compiler. Its Debian has at least glibc 2.36."""
    image = {"python_version": "3.13", "python_full_version": "3.13.0"}
    lines = (REPOSITORY / "requirements.lock").read_text("utf-8").splitlines()[1:]
    pins = [
        f"{pin.name}{pin.specifier}"
        for pin in map(Requirement, lines)
        if not pin.marker or pin.marker.evaluate(image | {"platform_machine": "aarch64"})
    ]
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(36, 16, -1))]
    flags = ["-q", "--no-deps", "--only-binary=:all:", "--python-version=3.13", "-d", tmp_path]
    flags += [f"--platform={tag}_aarch64" for tag in tags]
    subprocess.run([sys.executable, "-m", "pip", "download", *flags, *pins], check=True)
    assert len(list(tmp_path.glob("*.whl"))) == len(pins)
