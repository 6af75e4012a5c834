"""Running a script under an agent's confinement."""

import pytest

from gate.errors import Unmeasured
from gate.process.confinement import run_confined
from gate.records.agent import AgentConfig


@pytest.fixture(params=["unconfined", pytest.param("image", marks=pytest.mark.slow)])
def run(request, tmp_path, monkeypatch):
    settings = {"unconfined": True}
    if request.param == "image":
        found = request.getfixturevalue("engine")
        monkeypatch.setenv("DOCKER_HOST", found.env["DOCKER_HOST"])
        settings = {"image": found.base_image}
    agent = AgentConfig(command="true", env=["TEAM_KEY"], **settings)
    (tmp_path / "note.txt").write_text("hello\n")
    return lambda script, seconds=60: run_confined(script, tmp_path, agent, tmp_path, seconds)


def test_a_script_sees_the_folder_and_no_variable_or_input(run, monkeypatch):
    monkeypatch.setenv("TEAM_KEY", "secret")
    done = run('cat note.txt -; ls -A "$HOME"; echo "key=$TEAM_KEY" >&2; exit 7')
    assert (done.code, done.output) == (7, "hello\nkey=")


def test_a_script_stops_at_its_first_failure(run):
    assert run("false\ntrue").code == 1


def test_time_and_output_are_bounded(run):
    done = run("yes", 0.5)
    assert done.code is None
    assert done.output.startswith("…")
    assert len(done.output) <= 8000


@pytest.mark.slow
def test_a_container_has_only_loopback_and_leaves_the_folder_alone(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine.env["DOCKER_HOST"])
    agent = AgentConfig(command="true", image=engine.base_image)
    script = f"touch made; test ! -e {tmp_path}; ls /sys/class/net"
    done = run_confined(script, tmp_path, agent, tmp_path, 60)
    assert (done.code, done.output) == (0, "lo")
    assert not (tmp_path / "made").exists()


def test_nothing_runs_without_an_image_or_permission(tmp_path):
    with pytest.raises(Unmeasured, match="unconfined: true"):
        run_confined("touch made", tmp_path, AgentConfig(command="true"), tmp_path, 5)
    assert not (tmp_path / "made").exists()
