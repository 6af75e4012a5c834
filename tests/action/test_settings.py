import pytest
import yaml

from gate.action.event import read_event
from gate.action.workspace import prepare
from gate.errors import InputError
from tests.support.project import REPOSITORY

MAIN, OTHER, PULL = "refs/heads/main", "refs/heads/other", "refs/pull/1/merge"


@pytest.mark.parametrize(
    ("event", "ref", "asked", "outcome"),
    [
        ("pull_request", PULL, "", "check"),
        ("pull_request_review", PULL, "auto", "check"),
        ("merge_group", OTHER, "", "check"),
        ("push", MAIN, "", "baseline"),
        ("push", MAIN, "check", "check"),
        ("push", OTHER, "", "check"),
        ("push", OTHER, "baseline", "baseline"),
        ("push", "refs/tags/main", "", "check"),
        ("schedule", MAIN, "", "check"),
        ("workflow_dispatch", MAIN, "", "check"),
        ("workflow_dispatch", MAIN, "baseline", "baseline"),
        ("workflow_run", MAIN, "", "comment"),
        ("workflow_run", MAIN, "check", "unsafe-event"),
        ("pull_request_target", MAIN, "", "unsafe-event"),
        ("pull_request_target", MAIN, "baseline", "unsafe-event"),
        ("issue_comment", MAIN, "check", "unsafe-event"),
        ("pull_request", MAIN, "baseline", "bad-mode"),
        ("merge_group", OTHER, "baseline", "bad-mode"),
        ("push", "refs/tags/v1", "baseline", "bad-mode"),
        ("pull_request", PULL, "comment", "bad-mode"),
        ("pull_request", PULL, "chek", "bad-mode"),
    ],
)
def test_what_each_event_means(runner, enter, event, ref, asked, outcome):
    settings = enter(runner.on(event, ref=ref, sha="0" * 40), mode=asked)
    try:
        assert settings.mode == outcome
    except InputError as error:
        assert error.problems[0].code == outcome


def test_githubs_own_example_payloads_are_read(outside):
    events = {f.name[6:-5]: read_event(f) for f in (outside / "github").glob("event.*.json")}
    for name, event in events.items():
        part = name.partition(".")[0].removesuffix("_review")
        assert event.ref if part == "push" else getattr(event, part), name
        assert event.repository.default_branch
    assert len(events) == 6


def test_a_damaged_payload_is_bad_input(tmp_path):
    for content in (b"", b"\xff", b'{"pull_request": {}}', b"[]"):
        (tmp_path / "event.json").write_bytes(content)
        with pytest.raises(InputError, match="bad-event"):
            read_event(tmp_path / "event.json")


def test_outside_a_workflow_it_names_the_command_to_use(project):
    assert "gate check --base" in project.gate("action", code=2).output


def test_a_linked_output_folder_is_not_emptied(project, monkeypatch):
    config, kept = project.write("gate.yaml", ""), project.write("elsewhere/latest/kept", "")
    (project.root / ".gate").symlink_to("elsewhere")
    monkeypatch.chdir(project.root)
    with pytest.raises(InputError, match="plain folder"):
        prepare(config, project.root / ".gate/latest")
    assert kept.exists()


def test_both_actions_and_the_manual_agree():
    files = (REPOSITORY / name for name in ("action.yml", "host/action.yml"))
    image, host = (yaml.safe_load(file.read_text("utf-8")) for file in files)
    assert image["inputs"] == host["inputs"]
    assert list(image["outputs"]) == list(host["outputs"])
    passed = {f"INPUT_{name.upper()}": f"${{{{ inputs.{name} }}}}" for name in image["inputs"]}
    assert host["runs"]["steps"][-1]["env"].items() >= passed.items()
    manual = (REPOSITORY / "docs/reference/action.md").read_text("utf-8")
    assert not [
        name for name in image["inputs"] | image["outputs"] if f"| `{name}` |" not in manual
    ]
