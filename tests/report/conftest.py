import pytest

from tests.support.project import Project
from tests.support.provider import MockProvider, Say
from tests.support.reports import desk_case, plant, write_desk


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A real check, in which one must-not is broken for three different causes, and then some."""
    project = Project(tmp_path_factory.mktemp("planted") / "project")
    faults = {"first": "policy", "second": "decision", "third": "tool", "rude": "hostile"}
    tags = ["policy", "judgment", "tools", "manners"]
    cases = [desk_case(name, tags=[tag]) for name, tag in zip(faults, tags, strict=True)]
    cases.append(desk_case("fine", type="hard", tags=["policy"]))
    write_desk(project, cases, [desk_case("secret-boots", tags=["quiet"])])
    project.commit()
    plant(project, faults | {"secret-boots": "tool"})
    project.checked = project.gate("check", "--base", "main", code=1)
    return project


@pytest.fixture(scope="session")
def compared(tmp_path_factory):
    """Four models on twelve cases: each answers wrongly on as many as `misses` says."""
    project = Project(tmp_path_factory.mktemp("compared") / "project")
    misses = {"steady": 0, "close": 1, "weak": 10, "reckless": 0}

    def respond(asked):
        number = int(asked.user[1:])
        if asked.model == "reckless" and number == 3 and not asked.results:
            return Say(calls=[("send_label", {"order": "A-22"})])
        return "Yes." if number < misses[asked.model] else "No."

    tags = ["intent", "refusal", "arguments"]
    cases = [desk_case(f"c{n}", tags=[tags[n % 3]], expect=[{"reply": "No."}]) for n in range(12)]
    with MockProvider(respond) as mock:
        agent = {"model": "steady", "base_url": mock.url, "system": "Decline."}
        write_desk(project, cases, agent=agent, prices={"steady": {"input": 100, "output": 0}})
        models = [f"--model={name}" for name in misses]
        project.printed = project.gate("compare", *models, "--trials", "2", code=0).stdout
    return project
