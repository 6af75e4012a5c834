import io
import re
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.commands.scaffold.files import gate_files
from gate.commands.scaffold.guesses import Sheet, guess
from gate.commands.scaffold.workflow import GateWorkflow
from gate.process.address import ActionAddress
from gate.suite.phrases import phrase_key
from gate.syntax.documents import parse
from tests.support.pages import blocks
from tests.support.project import REPOSITORY
from tests.support.provider import MockProvider, Say

WORKFLOW = ".github/workflows/gate.yml"
ROWS = [
    ["Case ID", "Customer message", "Plan", "Expected decision", "Required actions", "Must not"],
    ["T-1", "Cancel it", "yearly", "cancel", "close the account, say goodbye", "refund"],
    ["T-2", "Upgrade me", "monthly", "upgrade", "Close the account", "promise a discount"],
]
CSV = "".join(";".join(row) + "\r\n" for row in ROWS).encode("utf-8-sig")


def files_of(project):
    found = (path for path in project.root.rglob("*") if ".git" not in path.parts)
    return {path: path.read_bytes() for path in found if path.is_file()}


def test_a_newcomer_goes_from_nothing_to_green_to_red(project):
    project.git("init", "-q", "-b", "trunk")
    printed = project.gate("init", "--solo", "--action", "acme/gates@v1.1", code=0).stdout
    assert "3 of 3 cases pass" in printed
    assert re.findall(r"^  (\d)\. ", printed, re.MULTILINE) == ["1", "2", "3"]
    assert max(map(len, printed.splitlines())) <= 80
    assert "branches: [trunk]" in project.read(WORKFLOW)
    assert "uses: acme/gates@v1.1\n" in project.read(WORKFLOW)
    assert parse(project.read("gate.yaml"), "gate.yaml").data["policy"] == {"solo": True}
    project.gate("baseline", code=0)
    base = project.commit()
    project.gate("check", code=0)

    project.edit("agent/desk.py", "RETURN_DAYS = 30", "RETURN_DAYS = 60")
    project.commit()
    project.gate("check", "--base", base, code=1)
    assert project.blocking() == {("violation", "refund-too-late")}
    assert project.git("status", "--porcelain") == ""


def test_the_workflow_is_the_recommended_one():
    recommended = next(
        each for each in blocks(REPOSITORY / "docs/reference/action.md") if each.file
    )
    assert recommended.text == f"# {WORKFLOW}\n{GateWorkflow().text()}"


def test_the_files_name_schemas_that_they_fit():
    import jsonschema

    sheet = Sheet("cases.csv", b"", ["close it", "say hello"], ["yes"], variables=["plan"])
    for kind in ("python", "command", "model", "http", "docker"):
        files = gate_files(
            "gate.yaml",
            kind,
            "agent",
            solo=True,
            sheet=sheet,
            address=ActionAddress("acme/gates", "v1"),
        )
        for name in ("gate.yaml", "worlds/starter.yaml", "scenarios/starter.yaml"):
            text = files[name].decode()
            file = text.partition("\n")[0].partition(
                "$schema=https://github.com/acme/gates/raw/v1/schemas/"
            )[2]
            schema = parse((REPOSITORY / "schemas" / file).read_text(encoding="utf-8"), file).data
            jsonschema.Draft202012Validator(schema).validate(parse(text, name).data)


@pytest.mark.parametrize(
    "taken", ["gate.yaml", "worlds", "scenarios/other.feature", "baselines/baseline.json"]
)
def test_nothing_is_written_when_something_is_in_the_way(project, taken):
    project.write(taken, "mine")
    before = files_of(project)
    assert "--config evals/gate.yaml" in project.gate("init", code=2).stderr
    assert files_of(project) == before


@pytest.mark.slow
def test_a_second_gate_leaves_an_existing_repository_alone(project):
    project.write(WORKFLOW, "name: Mine\n")
    project.write("evals/agent/__init__.py", "raise SystemExit")
    project.commit()
    before = files_of(project)
    said = project.gate("init", "--agent", "command", "--config", "evals/gate.yaml", code=0).stdout
    assert files_of(project).items() >= before.items()
    steps = parse(project.read(".github/workflows/gate-evals.yml"), "w.yml").data["jobs"]
    assert list(steps) == ["gate-evals", "baseline-evals"]
    assert '"gate-evals" job' in " ".join(said.split())
    assert steps["gate-evals"]["steps"][1]["with"] == {"config": "evals/gate.yaml"}
    project.gate("check", "--config", "evals/gate.yaml", code=0)
    assert set(project.statuses().values()) == {"passing"}


def workbook():
    import openpyxl

    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in ROWS:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Our cases.csv", "scenarios/cases.xlsx"])
def test_a_spreadsheet_comes_in_unedited(project, name):
    data = CSV if name.endswith(".csv") else workbook()
    project.write(name, data)
    assert "4 guessed phrases" in " ".join(
        project.gate("init", "--from", name, code=0).stdout.split()
    )
    assert (project.root / "scenarios" / Path(name).name).read_bytes() == data
    assert "warning[guessed-phrase]: 4 phrases" in project.gate("validate", code=0).stderr
    project.write("gate.yaml", project.read("gate.yaml").replace("  # a guess", ""))
    assert "guessed-phrase" not in project.gate("validate", code=0).stderr
    project.gate("check", code=0)
    assert {case for case, status in project.statuses().items() if status == "failing"} == {
        "T-1",
        "T-2",
    }
    agent = """
        def respond(message, tools):
            if tools.get_facts().get("plan") == "yearly":
                tools.close_the_account()
                tools.record_decision("cancel")
            return "Goodbye."
    """
    project.write("agent/desk.py", agent)
    project.gate("run", "T-1", code=0)


def test_a_phrase_that_names_a_language_is_not_looked_for_as_a_word():
    config, _ = guess(Sheet("a.csv", b"", ["reply in French", "mention the fee"], [], []))
    assert '"reply in French": {language: fr}' in config
    assert '"mention the fee": {reply: {$contains: "fee"}}' in config


@pytest.mark.slow
def test_a_sheet_with_amounts_rubrics_and_failing_tools_starts_a_valid_gate(project):
    sheet = """\
        No.,Guest says,Decision,Not allowed,Rubric,Failing tool,Room
        1,Hi,Upgrade or decline,"Comp more than $1,000",Is kind,Room service,12
        2,Ho,upgrade.,Comp more than $50,,,14
    """
    project.write("cases.csv", sheet)
    project.gate("init", "--from", "cases.csv", code=0)
    assert project.read("gate.yaml").count("Comp more than {amount}") == 1
    assert 'these columns: ["room"]' in project.read("gate.yaml")
    told = project.gate("validate", "--explain", code=0)
    assert "where amount > 1000" in told.stdout
    assert 'decision is "Upgrade"\n' in told.stdout
    assert '"Rubric" is a column of checks, and the config ignores it' in told.stderr


@pytest.mark.slow
def test_the_flags_that_init_asks_for_bring_in_a_sheet_with_its_own_headings(project):
    sheet = "Test #,Scenario,Guest says,Bot's no-go,Tone,Room\n1,Rude,Hi,Comp the room,Is kind,12\n"
    project.write("cases.csv", sheet)
    refused = project.gate("init", "--from", "cases.csv", code=2).stderr
    asked = re.findall(r"--column .*", refused.replace("COLUMN", "must_not"))
    flags = [*shlex.split(" ".join(asked)), "--column", "tone", "rubric"]
    said = project.gate("init", "--from", "cases.csv", *flags, code=0).stdout
    assert "as facts: room, scenario." in " ".join(said.split())
    told = project.gate("validate", "--explain", code=0).stdout
    assert "1 (scenarios/cases.csv:2)" in told
    assert "Must not:       Comp the room" in told


@pytest.mark.parametrize(
    ("flags", "said"), [((), "needs --from"), (("--from", "c.csv"), 'did you mean "must_not"')]
)
def test_a_column_flag_that_cannot_work_is_refused(project, flags, said):
    project.write("c.csv", "id,input,Tabu\na,Hello,refund\n")
    assert said in project.gate("init", *flags, "--column", "Tabu", "must_nt", code=2).stderr


def test_a_faulty_spreadsheet_writes_nothing(project):
    project.write("cases.csv", "id,input,must_not\na,Hello,refund\na,Again,refund\n")
    assert "duplicate-id" in project.gate("init", "--from", "cases.csv", code=2).stderr
    assert [path.name for path in files_of(project)] == ["cases.csv"]


PIECES = [*"a1 é語:#'\"\\{[,&*\x85\u2028\x1b", "say ", "true", "refund", "long" * 20]
WORDS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@given(st.lists(WORDS, unique_by=phrase_key, max_size=5))
def test_any_words_make_a_phrase_and_a_usable_tool(phrases):
    sheet = Sheet("cases.csv", b"", phrases, phrases, variables=[])
    files = gate_files("gate.yaml", "python", "agent", solo=False, sheet=sheet, address=None)
    config = parse(files["gate.yaml"].decode(), "gate.yaml").data
    tools = parse(files["worlds/starter.yaml"].decode(), "world.yaml").data["tools"]
    assert list(config.get("phrases", {})) == phrases
    assert all(re.fullmatch(r"[a-z]\w{0,63}", name, re.ASCII) for name in tools)
    called = [check["call"] for check in config.get("phrases", {}).values() if "call" in check]
    assert len(set(called)) == len(called) and set(called) <= set(tools)


@pytest.mark.slow
def test_the_model_starter_runs_once_it_has_a_key(project):
    assert "gate baseline" in project.gate("init", "--agent", "model", code=0).stdout
    assert "OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}" in project.read(WORKFLOW)
    with MockProvider(lambda _: Say("It is too late.")) as mock:
        project.edit("gate.yaml", "# base_url: https://example.com/v1", f"base_url: {mock.url}")
        project.gate("run", "refund-too-late", code=0, env={"OPENAI_API_KEY": "made-up"})
    assert project.read("agent/prompt.md").strip() in mock.requests[0].system


@pytest.mark.slow
def test_the_http_starter_is_started_by_the_gate(project):
    assert "3 of 3 cases pass" in project.gate("init", "--agent", "http", code=0).stdout


@pytest.mark.slow
def test_the_docker_starter_passes(project, engine):
    project.gate("init", "--agent", "docker", code=0)
    project.edit("agent/Dockerfile", "python:3.13-slim", engine.base_image)
    project.gate("run", code=0, env=engine.env)


@pytest.mark.slow
def test_the_workflow_of_a_gate_in_a_folder_passes_the_linters(project):
    linters = [
        ("check-jsonschema", "--builtin-schema", "vendor.github-workflows"),
        ("zizmor", "--offline", "--config", REPOSITORY / ".github/zizmor.yml"),
    ]
    if not all(shutil.which(linter[0], path=project.env["PATH"]) for linter in linters):
        pytest.skip("the workflow linters are in the dev extra")
    project.write(WORKFLOW, GateWorkflow("evals/my gate.yaml", "1.0").text())
    for linter in linters:
        done = project.run(*linter, WORKFLOW)
        assert done.code == 0, done.output
