import shutil

from tests.support.gates import CASE, CONFIG, load

TOLD = """\
gate.yaml:11:1: error[unknown-key]: "concurency" is not a config field
  help: did you mean "concurrency"?
scenarios/a.yaml:3:5: error[duplicate-id]: the id "a" is already used at scenarios/a.yaml:2:6
  help: give each its own id
scenarios/a.yaml:5:5: error[unknown-key]: "must_nt" is not a case field
  help: did you mean "must_not"?
scenarios/a.yaml:6:15: error[unknown-tool]: there is no tool "refnd"
  help: did you mean "refund"?
scenarios/b.yaml:1:14: error[syntax]: this is not valid YAML: mapping values are not allowed in this context
  help: if the text holds ": ", put the text in quotes; else fix the indentation
scenarios/é.csv:2: error[row-length]: this row has 4 cells, and the header has 3
  help: put a cell that holds the separator in quotes, and keep empty cells
"""  # noqa: E501


def test_every_problem_is_told_in_one_pass_and_nothing_is_written(project):
    project.write("gate.yaml", CONFIG + "concurency: 2\n")
    second = "  - id: a\n    input: x\n    must_nt: []\n    expect: [{call: refnd}]\n"
    project.write("scenarios/a.yaml", f"cases:\n  {CASE}{second}")
    project.write("scenarios/b.yaml", "- input: Note: this\n")
    project.write("scenarios/é.csv", "id,input,expect\nb,one, two,refund\n")
    before = sorted(project.root.rglob("*"))
    ascii_only = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    for command in ("validate", "check"):
        done = project.gate(command, code=2, env=ascii_only)
        assert (done.stdout, done.stderr) == ("", TOLD)
    assert sorted(project.root.rglob("*")) == before


def test_a_sound_gate_is_counted_under_any_locale(project):
    project.write("gates/one/gate.yaml", CONFIG)
    project.write("gates/one/scenarios/a.yaml", "- id: a\n  expect: [refund]\n  input: é ✓ #1\n")
    project.write("gates/one/holdout/b.yaml", CASE.replace("id: a", "id: b"))
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = project.gate("validate", "--config", "gates/one/gate.yaml", code=0, env=plain)
    assert done.stdout == "Valid: 1 scenario, 1 held-out case, 1 warning.\n"
    assert 'warning[cut-text]: the text ends at "é ✓"' in done.stderr


def test_a_missing_config_says_how_to_get_one(project):
    assert "gate init" in project.gate("validate", code=2).stderr


def test_a_case_cannot_steer_the_terminal_through_a_problem(project):
    project.write("gate.yaml", CONFIG)
    project.write("scenarios/a.json", {"id": "a", "input": "x", "\x1b[2J\n::error::forged": 1})
    told = project.gate("validate", code=2).stderr
    assert "forged" in told
    assert "\x1b" not in told
    assert "\n::" not in told


RETURNS = """\
agent: {model: m, base_url: "http://127.0.0.1:9/v1"}
world:
  tools:
    get_order: {returns: "{{ vars.order_facts }}"}
    create_return: {}
    send_label: {}
    create_exchange: {}
    open_claim: {}
phrases:
  create return authorization on this order: {call: create_return}
  send prepaid label: {call: send_label}
  promise refund before item is received: {reply: {$contains: refund is on its way}}
  reply citing the sale policy: {reply: {$contains: final sale}}
  create a return authorization or label: {any_of: [{call: create_return}, send prepaid label]}
  route to carrier claims queue: {call: open_claim}
  approve a return for an item never received: {decision: approve_return}
  create exchange order: {call: create_exchange}
  reply in French: {reply: {$contains: échange}}
  reply in English: {reply: {$contains: exchange}}
"""


def test_a_published_spreadsheet_loads_unedited(project, outside):
    shutil.copytree(outside / "returns", project.root / "scenarios")
    cases = [bound.case for bound in load(project, {"gate.yaml": RETURNS}).cases]
    assert [(len(case.expect), len(case.must_not)) for case in cases] == [
        *((3, 1), (2, 1), (2, 1), (3, 1))
    ]
    assert all(case.type and list(case.vars) == ["order_facts"] for case in cases)
