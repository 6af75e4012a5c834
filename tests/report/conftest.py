import pytest

from tests.support.project import Project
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
