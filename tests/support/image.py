"""The action's image, built from the real Dockerfile on a private Docker Engine."""

from tests.support.project import REPOSITORY

IMAGE = "agent-gate:test"


def build_image(engine):
    built = engine.docker("build", "--tag", IMAGE, REPOSITORY)
    assert built.returncode == 0, built.stdout + built.stderr


def install_layer_megabytes(engine):
    """The uncompressed size of the layer that installs and compiles the gate."""
    columns = "--format={{.Size}} {{.CreatedBy}}"
    layers = engine.docker("history", "--no-trunc", "--human=false", columns, IMAGE).stdout
    [layer] = [line for line in layers.splitlines() if "install.sh /opt/gate" in line]
    return int(layer.split()[0]) / 1e6
