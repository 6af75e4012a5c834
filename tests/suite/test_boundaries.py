"""What a config can reach: files of the repository, and variables that are not the gate's own."""

import os

import pytest

from tests.support.gates import CASE, CONFIG, codes, load, refusal

AGENT = CONFIG.partition("\n")[0]
PLAIN_CASE = "- {id: a, input: x, expect: [{reply: y}]}"


@pytest.fixture
def beside(project):
    """A folder next to the project, whose files all hold the word "private"."""
    folder = project.root.parent / "beside"
    folder.mkdir()
    for name in ("file.yaml", "file.py"):
        (folder / name).write_text("private: private", encoding="utf-8")
    project.write(".git/file.yaml", "private: private")
    (project.root / "link").symlink_to(folder)
    return folder


@pytest.mark.parametrize("way", ["../beside", "link", "absolute", ".git"])
@pytest.mark.parametrize(
    "config",
    [
        "agent: PATH.yaml",
        "agent: {model: m, system: {file: PATH.yaml}}",
        "agent: {python: 'PATH.py:f'}",
        "agent: {docker: {dockerfile: PATH.yaml}}",
        "agent: {docker: {image: i, files: [PATH.yaml]}}",
        f"{AGENT}\nworld: PATH.yaml",
        f"{AGENT}\nworld: {{python: 'PATH.py:World'}}",
        f"{AGENT}\nmust_not: [{{not: {{python: 'PATH.py:f'}}}}]",
        f"{AGENT}\nwatch: [PATH.yaml]",
    ],
    ids=lambda config: config.rpartition("\n")[2],
)
def test_no_path_leaves_the_repository(project, beside, way, config):
    path = f"{beside if way == 'absolute' else way}/file"
    files = {"gate.yaml": config.replace("PATH", path), "scenarios/a.yaml": PLAIN_CASE}
    error = refusal(project, files)
    assert codes(error) == ["outside-repository"]
    assert error.problems[0].location.line
    assert "private" not in str(error)


@pytest.mark.parametrize(
    ("name", "target", "code"),
    [
        ("scenarios/b.yaml", "../../beside/file.yaml", "outside-repository"),
        ("scenarios/more", "../../beside", "outside-repository"),
        ("holdout", "../beside", "outside-repository"),
        ("scenarios/b.yaml", "gone.yaml", "missing-file"),
        ("holdout", "gone", "missing-file"),
        ("scenarios/b.yaml", "b.yaml", "unreadable"),
        ("scenarios/again", ".", "bad-link"),
        ("scenarios/up", "..", "bad-link"),
    ],
)
def test_a_bad_link_is_an_error(project, beside, name, target, code):
    project.write("scenarios/a.yaml", CASE)
    (project.root / name).symlink_to(target)
    assert codes(refusal(project)) == [code]


def test_a_pipe_is_never_opened(project):
    os.mkfifo(project.write("scenarios/a.yaml", CASE).with_name("b.yaml"))
    assert codes(refusal(project)) == ["unreadable"]


def test_paths_and_links_may_go_anywhere_in_the_repository(project):
    project.write("../.git/HEAD", "")
    project.write("../shared/world.yaml", "tools: {refund: {}}")
    project.write("../shared/cases/a.yaml", PLAIN_CASE)
    (project.root / "scenarios").symlink_to("../shared/cases")
    suite = load(project, {"gate.yaml": f"{AGENT}\nworld: ../shared/world.yaml"})
    assert list(suite.cases[0].world.tools) == ["refund"]
    assert set(codes(refusal(project, boundary=project.root))) == {"outside-repository"}


PLACES = [
    "agent: {model: m, api_key_env: NAME}",
    "agent: {command: [sh], env: [HOME, NAME]}",
    f"{AGENT}\njudge: {{model: m, api_key_env: NAME}}",
    f"{AGENT}\nuser: {{model: m, api_key_env: NAME}}",
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", ["GITHUB_TOKEN", "gate_holdout_key", "INPUT_HOLDOUT_KEY"])
def test_the_gates_own_secrets_cannot_be_named(project, place, name):
    files = {"gate.yaml": place.replace("NAME", name), "scenarios/a.yaml": PLAIN_CASE}
    assert set(codes(refusal(project, files))) == {"reserved-variable"}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "key", ["sk-made-up", "gsk_aB3dE5gH7jK9mN1pQ3sT5v", "f3a9c1e07b5d4f28a6c0e9b7d5f3a1c8", "K=v1"]
)
def test_a_key_in_place_of_a_name_is_refused_and_not_repeated(project, place, key):
    files = {"gate.yaml": place.replace("NAME", key), "scenarios/a.yaml": PLAIN_CASE}
    error = refusal(project, files)
    assert set(codes(error)) == {"bad-variable"}
    assert key not in str(error)


@pytest.mark.parametrize("name", ["AZURE_OPENAI_GPT4O_API_KEY", "myCompanyProductionApiKey", "k"])
def test_ordinary_names_are_accepted(project, name):
    files = {"gate.yaml": PLACES[0].replace("NAME", name), "scenarios/a.yaml": PLAIN_CASE}
    assert load(project, files).config.agent.api_key_env == name
