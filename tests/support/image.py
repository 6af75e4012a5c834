"""The action's image, built from the real Dockerfile on a private Docker Engine."""

import pytest

from tests.support.project import REPOSITORY

IMAGE = "agent-gate:test"


def build_image(engine):
    done = engine.docker("build", "--tag", IMAGE, REPOSITORY)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def built(docker_engine):
    """The private Docker Engine, once it holds the image."""
    build_image(docker_engine)
    return docker_engine


def install_layer_megabytes(engine):
    """The uncompressed size of the layer that installs and compiles the gate."""
    columns = "--format={{.Size}} {{.CreatedBy}}"
    layers = engine.docker("history", "--no-trunc", "--human=false", columns, IMAGE).stdout
    [layer] = [line for line in layers.splitlines() if "install.sh /opt/gate" in line]
    return int(layer.split()[0]) / 1e6
