import tomllib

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
