import os

import yaml

from tests.support.project import REPOSITORY

# Docker's containerd store lists a digest for every name of an image, pushed or not.
DOCKER = '#!/bin/sh\nif [ "$1" = inspect ]; then echo gate@sha256:0123; fi\n'


def test_the_image_is_pinned_under_its_published_name(project):
    workflow = yaml.safe_load((REPOSITORY / ".github/workflows/release.yml").read_text("utf-8"))
    [step] = [step for step in workflow["jobs"]["release"]["steps"] if step.get("id") == "image"]
    docker = project.write("bin/docker", DOCKER)
    docker.chmod(0o755)
    env = {
        "PATH": f"{docker.parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_REPOSITORY": "owner/gate",
        "GITHUB_REF_NAME": "v1.2.3",
        "GITHUB_OUTPUT": "output",
    }
    script = step["run"].replace("ghcr.io", "registry.example")
    assert project.run("bash", "-ec", script, env=env).code == 0
    assert project.read("output") == "pinned=registry.example/owner/gate@sha256:0123\n"
