from tests.support.project import REPOSITORY

IMAGE = "registry.example/gate@sha256:0123"


def test_the_major_tag_follows_the_newest_release_and_pulls_its_image(project, tmp_path):
    project.write("action.yml", (REPOSITORY / "action.yml").read_bytes())
    project.commit()
    origin = tmp_path / "origin"
    project.git("init", "-q", "--bare", origin)
    project.git("remote", "add", "origin", origin)
    for release in ("v1.9.0", "v1.10.0", "v1.9.1"):
        project.git("checkout", "-q", "main")
        project.commit(release)
        project.git("push", "-q", "origin", f"HEAD:refs/tags/{release}")
        project.git("checkout", "-q", "--detach")
        assert project.run(REPOSITORY / ".ci/move-major-tag", release, IMAGE).code == 0
    assert project.git("-C", origin, "show", "-s", "--format=%s", "v1^") == "v1.10.0"
    assert project.git("-C", origin, "show", "v1:action.yml").endswith(f"image: docker://{IMAGE}")
