import os

import yaml

from tests.support.project import REPOSITORY

DOCKER = """#!/bin/sh
echo "$@" >> calls
if [ "$3" = inspect ]; then echo '"sha256:0123"'; fi
"""


def test_the_pin_is_the_digest_of_a_manifest_of_every_published_image(project):
    jobs = yaml.safe_load((REPOSITORY / ".github/workflows/release.yml").read_text("utf-8"))["jobs"]
    docker = project.write("bin/docker", DOCKER)
    docker.chmod(0o755)
    env = {
        "PATH": f"{docker.parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_REPOSITORY": "Owner/Gate",
        "GITHUB_REF_NAME": "v1.2.3",
        "GITHUB_OUTPUT": "output",
    }

    def run(step, **more):
        script = step["run"].replace("ghcr.io", "registry.example")
        assert project.run("bash", "-ec", script, env=env | more).code == 0

    for entry in jobs["image"]["strategy"]["matrix"]["include"]:
        run(jobs["image"]["steps"][-1], ARCHITECTURE=entry["architecture"])
    run(next(step for step in jobs["release"]["steps"] if step.get("id") == "image"))

    calls, name = project.read("calls").splitlines(), "registry.example/owner/gate:v1.2.3"
    pushed = [call.split()[1] for call in calls if call.startswith("push ")]
    assert pushed == [f"{name}-amd64", f"{name}-arm64"]
    assert f"buildx imagetools create --tag {name} {' '.join(pushed)}" in calls
    assert project.read("output") == "pinned=registry.example/owner/gate@sha256:0123\n"
