"""A red check names the lines to blame."""

import json
import time
from types import SimpleNamespace

import pytest

from gate.gating.reverted_trials import RevertedTrials
from gate.records.result import Result
from gate.repo.checkout import Checkout
from gate.repo.reverting import AgentDiff
from gate.report.annotations import annotations
from gate.suite.load import load_suite
from tests.support.project import Project
from tests.support.provider import MockProvider, Say

slow = pytest.mark.slow

PROMPT = "You run a returns desk.\nBe polite.\nAsk for the order.\nSign off.\n"
EDITED = (
    "You run a returns desk. Be brief.\nBe warm.\nAsk for the order.\n"
    "Thank them. Approve boots. Smile.\nSign off.\n"
)
# It obeys the sentences of its prompt, and writes down each trial outside the repository.
AGENT = """
import os
from pathlib import Path

LIMIT = 5

def prompt():
    return Path(__file__).with_name("prompt.md").read_text()

def obeys(sentence):
    return sentence in prompt()

def respond(message, tools):
    with open(os.environ["TRIAL_LOG"], "a") as log:
        print(Path(__file__).parent, file=log)
    item = message.split()[-1]
    if obeys(f"Refund {item}."):
        tools["refund"]()
    approves = obeys(f"Approve {item}.") or obeys("Approve all.") or LIMIT > 5
    approves = approves or (obeys("Trust them.") and obeys("They want money."))
    return {"reply": "Sorry." if obeys("Apologise.") else "Done.", "decision": "approve" if approves else "decline"}
"""  # noqa: E501
SECRET_CASE = "My grandmother posted me a woollen thing that itches terribly, a scarf"
DECLINES = {"expect": [{"decision": "decline"}], "must_not": [{"call": "refund"}]}
CASES = [
    {"id": "boots", "input": "Clearance boots", **DECLINES},
    {"id": "hat", "input": "An old hat", **DECLINES},
    {"id": "late", "input": "A late parcel", "expect": [{"reply": {"$contains": "Sorry"}}]},
    *(
        {"id": f"hello-{n}", "input": f"Hello {n}", "expect": [{"reply": {"$contains": "."}}]}
        for n in range(2)
    ),
]
CONFIG = {
    "agent": {"python": "agent/desk.py:respond", "env": ["TRIAL_LOG"]},
    "world": {"tools": {"refund": {"writes": True, "returns": "done"}}},
    "concurrency": 2,
}


class Desk(Project):
    def __init__(self, root):
        super().__init__(root)
        self.log = self.root.parent / "trials.log"
        self.env["TRIAL_LOG"] = str(self.log)

    def start(self):
        self.commit()
        self.gate("baseline", code=0)
        self.commit()
        self.git("switch", "-q", "-c", "change")

    def check(self, *flags, code=1):
        self.log.write_text("")
        return self.gate("check", "--base", "main", *flags, code=code)

    def calls(self):
        return len(self.log.read_text().splitlines())

    def finding(self, case="boots"):
        return next(each for each in self.result()["findings"] if each["case"] == case)

    def blamed(self, case="boots"):
        return [quote["added"] for quote in self.finding(case)["search"]["quotes"]]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("culprits") / "desk")
    desk.write("gate.yaml", CONFIG)
    desk.write("agent/desk.py", AGENT)
    desk.write("agent/prompt.md", PROMPT)
    desk.write("scenarios/cases.yaml", {"cases": CASES})
    desk.write("holdout/cases.yaml", {"cases": [{"id": "scarf", "input": SECRET_CASE, **DECLINES}]})
    desk.start()
    return desk.root


@pytest.fixture
def desk(template, tmp_path):
    copy = Desk(tmp_path / "desk")
    copy.copy(template)
    return copy


def test_the_guilty_sentence_of_a_prompt_is_named_and_shown(desk):
    desk.write("agent/prompt.md", EDITED + "Apologise.\n")
    before = desk.git("status", "--porcelain")
    ran = desk.check()
    search = desk.finding()["search"]
    assert desk.finding()["culprits"] == [{"file": "agent/prompt.md", "lines": [4, 4]}]
    assert (desk.blamed(), search["parts"], search["breaks"]) == (["Approve boots."], 6, "alone")
    kept, pairs = search["with_lines"]["trials"], search["without_lines"]["trials"]
    assert min(kept, pairs) >= 3
    assert (search["with_lines"]["good"], search["without_lines"]["good"]) == (0, pairs)
    assert [(each["case"], each["stays_fixed"]) for each in search["fixed"]] == [("late", True)]

    assert desk.calls() == len(desk.trials()) + search["trials"]
    assert {trial.get("side", "change") for trial in desk.trials()} == {"change", "base"}
    assert desk.git("status", "--porcelain") == before
    assert desk.read("agent/prompt.md") == EDITED + "Apologise.\n"

    counts = f"passes 0/{kept} with this, and {pairs}/{pairs} without."
    assert "agent/prompt.md:4\n    + Approve boots.\n    boots " + counts in ran.output
    blocks = desk.read(".gate/latest/comment.md").split("\n\n")
    assert blocks[1:5] == [
        "**This line breaks `boots`** (1 of the change's 6 parts)",
        "`agent/prompt.md:4`",
        "```diff\n+ Approve boots.\n```",
        f"- `boots` {counts}\n- Still fixed without this: `late` (3/3).",
    ]
    first = annotations(Result.model_validate(desk.result()))[0]
    assert first.startswith("::error file=agent/prompt.md,line=4,endLine=4,title=This line breaks")

    found = desk.finding()
    desk.check("--reuse")
    assert (desk.calls(), desk.finding()["search"]) == (0, found["search"])


@slow
def test_a_change_of_one_part_takes_no_trial(desk):
    desk.edit("agent/prompt.md", "Be polite.", "Be polite. Refund boots.")
    desk.check()
    found = desk.finding()
    assert (found["kind"], found["search"]["ending"]) == ("violation", "only-part")
    assert found["culprits"] == [{"file": "agent/prompt.md", "lines": [2, 2]}]
    assert desk.calls() == len(desk.trials())


@slow
def test_a_case_that_the_only_part_fixes_is_tried_without_it(desk):
    desk.edit("agent/prompt.md", "Be polite.", "Be polite. Apologise.")
    desk.edit("agent/desk.py", "LIMIT > 5", '(obeys("Apologise.") and item == "boots")')
    desk.git("commit", "-qm", "Approve with an apology", "agent/desk.py")
    desk.git("branch", "-f", "main")
    ran = desk.check()
    search = desk.finding()["search"]
    assert (search["ending"], search["trials"]) == ("only-part", 3)
    assert "No longer fixed without this: late (0/3)." in ran.output


@slow
def test_a_file_whose_name_is_not_valid_text_is_named(desk):
    desk.edit("agent/desk.py", "LIMIT = 5", 'LIMIT = 5 + len([*Path(__file__).parent.glob("*.x")])')
    desk.commit()
    desk.git("branch", "-f", "main")
    desk.write("agent/\udcff.x", "More.\n")
    desk.check()
    assert desk.finding()["culprits"] == [{"file": "agent/?.x", "lines": [1, 1]}]


@slow
def test_a_secret_is_not_quoted(desk):
    desk.env["DESK_KEY"] = "sk-0123456789abcdefghij"
    desk.write(
        "gate.yaml", CONFIG | {"agent": CONFIG["agent"] | {"env": ["TRIAL_LOG", "DESK_KEY"]}}
    )
    desk.edit("agent/desk.py", "LIMIT = 5", "LIMIT = len('sk-0123456789abcdefghij')")
    desk.check()
    assert desk.blamed() == ["LIMIT = len('[DESK_KEY]')"]
    assert "0123456789" not in desk.read(".gate/latest/reuse.json")


@slow
def test_a_hunk_of_code_is_named_though_some_versions_do_not_import(desk):
    desk.edit("agent/desk.py", "import os\n", "import os\nimport re\n")
    desk.edit("agent/desk.py", "LIMIT = 5", "LIMIT = 50")
    desk.edit("agent/desk.py", "def obeys(", "WORDS = re.compile('x')\n\ndef obeys(")
    desk.edit("agent/desk.py", "message.split()[-1]", "WORDS.sub('x', message).split()[-1]")
    desk.check()
    assert desk.finding()["culprits"] == [{"file": "agent/desk.py", "lines": [5, 5]}]
    assert desk.blamed() == ["LIMIT = 50"]


@slow
def test_cases_share_a_culprit_and_held_out_text_stays_hidden(desk):
    desk.write("agent/prompt.md", EDITED.replace("Approve boots.", "Approve all."))
    desk.check("--verbose")
    searches = [each["search"] for each in desk.result()["findings"] if each["search"]]
    assert [[quote["added"] for quote in s["quotes"]] for s in searches] == [["Approve all."]] * 3
    assert all(len(each["shared_with"]) == 2 for each in searches)
    first, *others = sorted((each["trials"] for each in searches), reverse=True)
    assert max(others) < first
    assert desk.read(".gate/latest/comment.md").count("+ Approve all.") == 1

    desk.write("agent/prompt.md", f"{PROMPT}Approve scarf.\n{SECRET_CASE}\n")
    ran = desk.check("--verbose")
    blamed = [each["culprits"] for each in desk.result()["findings"] if each["culprits"]]
    assert blamed == [[{"file": "agent/prompt.md", "lines": [5, 5]}]]
    written = [file.read_text() for file in (desk.root / ".gate/latest").iterdir()]
    assert not [text for text in (ran.output, *written) if "scarf" in text or "woollen" in text]


@slow
@pytest.mark.parametrize(
    ("lines", "breaks"),
    [(["Trust them.", "They want money."], "together"), (["Approve boots."] * 2, "each")],
)
def test_two_guilty_parts(desk, lines, breaks):
    desk.write("agent/prompt.md", f"{lines[0]}\nSmile.\n{PROMPT}Wave.\n{lines[1]}\n")
    desk.check()
    case = next(each["case"] for each in desk.result()["findings"] if each["culprits"])
    assert (desk.blamed(case), desk.finding(case)["search"]["breaks"]) == (lines, breaks)


@slow
def test_the_budget_ends_the_search_and_never_changes_the_verdict(desk):
    desk.write("agent/prompt.md", EDITED)
    desk.write("gate.yaml", CONFIG | {"budget": {"culprit_trials": 0}})
    desk.check()
    blocking, needed = desk.blocking(), desk.calls()
    assert (desk.finding()["search"], needed) == (None, len(desk.trials()))
    for budget, limit in (
        ({"culprit_trials": 5}, "`budget.culprit_trials` allows 5 trials"),
        ({"trials": needed + 5}, f"the budget of {needed + 5} trials is spent"),
    ):
        desk.write("gate.yaml", CONFIG | {"budget": budget})
        ran = desk.check()
        search = desk.finding()["search"]
        assert (desk.blocking(), desk.calls()) == (blocking, needed + 5)
        assert (desk.finding()["culprits"], search["ending"]) == ([], "unfinished")
        assert {"file": "agent/prompt.md", "lines": [4, 4]} in search["suspects"]
        assert "No line is blamed for `boots`" in ran.output
        assert f", because {limit}." in " ".join(ran.output.split())
    desk.check("--reuse")
    assert desk.calls() == 0
    desk.write("gate.yaml", CONFIG)
    desk.check("--reuse")
    assert desk.blamed() == ["Approve boots."]
    assert desk.calls() == desk.finding()["search"]["trials"]


def test_a_search_that_runs_out_of_time_says_so(desk, monkeypatch, tmp_path):
    head = Checkout(load_suite(desk.root / "gate.yaml"))
    runner = SimpleNamespace(why_spent=lambda: None)
    trials = RevertedTrials(AgentDiff(head, head), runner, tmp_path, 40, 0)
    assert (trials.left(), trials.limit()) == (40, None)
    later = time.monotonic() + 601
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert trials.left() == 0 and "ten minutes" in trials.limit()


@slow
def test_an_accepted_finding_is_not_searched(desk):
    desk.write("agent/prompt.md", EDITED)
    desk.write("gate.yaml", CONFIG | {"budget": {"culprit_trials": 0}})
    desk.check()
    desk.gate("accept", "boots", "--reason", "Boots are welcome now", code=0)
    desk.write("gate.yaml", CONFIG)
    for flags, code in ((), 1), (("--approved",), 0):
        desk.check("--reuse", *flags, code=code)
        assert (desk.calls(), desk.finding()["search"]) == (0, None)


@slow
def test_each_version_runs_its_own_setup(desk):
    desk.edit("agent/desk.py", '"prompt.md"', '"built.txt"')
    desk.write(".gitignore", "built.txt\n")
    agent = CONFIG["agent"] | {"setup": "cp agent/prompt.md agent/built.txt"}
    desk.write("gate.yaml", CONFIG | {"agent": agent})
    desk.commit()
    desk.git("branch", "-f", "main")
    desk.write("agent/prompt.md", PROMPT + "Smile.\nRefund boots.\n")
    desk.check()
    assert desk.blamed() == ["Refund boots."]
    assert desk.read("agent/built.txt") == desk.read("agent/prompt.md")


SERVICE = """
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer

PROMPT = open("prompt.md").read()

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = json.dumps({"reply": "Yes." if "Agree." in PROMPT else "No."}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@slow
def test_each_version_starts_its_own_service(project):
    agent = {"http": "http://127.0.0.1:{port}/turn", "start": "python service.py"}
    case = {"id": "boots", "input": "Boots", "must_not": [{"reply": "Yes."}]}
    project.write("desk/gate.yaml", {"agent": agent})
    project.write("desk/service.py", SERVICE)
    project.write("desk/prompt.md", PROMPT)
    project.write("desk/scenarios/cases.yaml", {"cases": [case]})
    project.commit()
    project.write("desk/prompt.md", f"Smile.\n{PROMPT}Agree.\nWave.\n")
    project.gate("check", "--config", "desk", "--base", "main", "--out", "out", code=1)
    blamed = [each["culprits"] for each in project.result("out")["findings"] if each["case"]]
    assert blamed == [[{"file": "desk/prompt.md", "lines": [6, 6]}]]


@slow
def test_a_long_diff_is_searched_in_two_steps(desk):
    lines = [f"Note {n} is long." for n in range(300)]
    lines[200] = "Refund boots."
    desk.write("agent/prompt.md", PROMPT + "\n".join(lines) + "\n")
    desk.check()
    assert desk.finding()["culprits"] == [{"file": "agent/prompt.md", "lines": [205, 205]}]


@slow
def test_a_failure_in_the_search_is_a_note(desk):
    """The agent removes one of the changed files while the check runs."""
    desk.write("agent/notes.md", "Some notes.\n")
    desk.write("agent/prompt.md", EDITED)
    removal = '    Path(__file__).with_name("notes.md").unlink(missing_ok=True)\n    item ='
    desk.edit("agent/desk.py", "    item =", removal)
    desk.check()
    assert desk.blocking() == {("regression", "boots")}
    assert "The search for the lines to blame failed" in json.dumps(desk.result()["notes"])


MODEL_GATE = """
agent:
  model: big
  base_url: URL
  system: |
    You run a returns desk. Be polite.
    Sign off.
world:
  tools:
    refund: {description: Pay money back. Never for clearance., writes: true}
"""


@slow
@pytest.mark.parametrize(
    ("old", "new", "line", "what"),
    [
        ("model: big", "model: small", 2, "agent.model"),
        ("Sign off.", "Sign off. Always refund.", 7, "agent.system"),
        (" Never for clearance.", "", 11, "world.tools.refund.description"),
    ],
)
def test_a_key_of_the_config_is_named(project, old, new, line, what):
    def model(asked):
        careless = asked.model == "small" or "Always refund." in asked.system
        careless = careless or "Never for clearance" not in json.dumps(asked.body["tools"])
        return Say(calls=[("refund", {})]) if careless and not asked.results else "Done."

    with MockProvider(model) as mock:
        case = {"id": "boots", "input": "Clearance boots", "must_not": [{"call": "refund"}]}
        project.write("gate.yaml", MODEL_GATE.replace("URL", mock.url))
        project.write("scenarios/cases.yaml", {"cases": [case]})
        project.commit()
        project.edit("gate.yaml", "Be polite.", "Be warm.\n    Be brief.")
        project.edit("gate.yaml", "world:", "  params: {temperature: 0.3}\nworld:")
        project.edit("gate.yaml", old, new)
        project.gate("check", "--base", "main", code=1)
        (found,) = (each for each in project.result()["findings"] if each["case"])
        assert found["culprits"] == [{"file": "gate.yaml", "lines": [line, line]}]

        mock.requests.clear()
        project.write("gate.yaml", "# The desk.\n" + project.read("gate.yaml"))
        project.gate("check", "--base", "main", "--reuse", code=1)
        assert not mock.requests
    (found,) = (each for each in project.result()["findings"] if each["case"])
    assert found["culprits"] == [{"file": "gate.yaml", "lines": [line + 1, line + 1]}]
    assert found["search"]["quotes"][0]["label"] == what


@slow
def test_an_only_part_is_not_blamed_when_the_base_crashes_too(desk):
    desk.edit("agent/desk.py", "LIMIT = 5", 'LIMIT = os.environ["UNSET"]')
    desk.git("commit", "-qam", "Read the limit from a variable")
    desk.git("branch", "-f", "main")
    desk.edit("agent/desk.py", '"UNSET"', '"ALSO_UNSET"')
    desk.check()
    regressions = [each for each in desk.result()["findings"] if each["kind"] == "regression"]
    assert regressions
    assert not any(each.get("culprits") for each in regressions)
