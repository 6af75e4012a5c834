"""Held-out cases: nothing of them is quoted, and `gate holdout` seals, shows and retires them."""

import json

import pytest

from gate.commands import holdout
from gate.errors import InputError, Unmeasured
from gate.records.case import public_id
from gate.store.sealing import new_key, seal, seal_file, unseal
from tests.support.gates import CASE, CONFIG, codes, load, refusal, workbook

SECRET, PUBLIC = new_key()
KEYED = {"gate.yaml": f"{CONFIG}holdout: {{recipients: [{PUBLIC}]}}\n", "scenarios/a.yaml": CASE}
HELD = "- {id: zqx, input: zqx, type: hard, tags: [policy], expect: [refund]}\n"
START = "- id: zqx\n  input: zqx\n  "
FAULTY = {
    "syntax.yaml": f"{START}expect: *zqx",
    "tag.yaml": f"{START}expect: !zqx []",
    "twice.yaml": f"{START}zqx: 1\n  zqx: 2",
    "id.yaml": HELD * 2,
    "key.yaml": f"{START}zqx: zqx",
    "phrase.yaml": f"{START}expect: [zqx]",
    "check.yaml": f"{START}expect: [{{zqx: 1}}]",
    "choice.yaml": f"{START}expect: [{{calls: [], others: zqx}}]",
    "tool.yaml": f"{START}expect: [{{call: zqx}}]",
    "pattern.yaml": f"{START}expect: [{{reply: {{$regex: zqx(}}}}]",
    "code.yaml": f"{START}expect: [{{python: 'zqx.py:zqx'}}]",
    "template.yaml": f"{START}expect: [refund]\n  vary: {{a: '{{{{ zqx }}}}'}}",
    "world.yaml": f"{START}expect: [refund]\n  world: worlds/zqx.yaml",
    "no-world.yaml": f"{START}expect: [refund]\n  world: ../zqx.yaml",
    "cut.yaml": "- id: zqx\n  input: zqx #1\n",
    "twice.json": '{"zqx": 1, "zqx": 2}',
    "benchrig.json": '[{"prompt": "zqx", "zqx": 1}]',
    "column.csv": "id,input,expect,must_zqx,zqx,zqx\nzqx,zqx,zqx,zqx,zqx,zqx\n",
    "sheets.xlsx": workbook(("zqx", [["id", "zqx"]]), ("zqx2", [["zqx"]])),
    "kind.zqx": "zqx",
}


@pytest.mark.parametrize("sealed", [False, True], ids=["open", "sealed"])
@pytest.mark.parametrize("name", FAULTY)
def test_a_problem_quotes_nothing_held_out_unless_revealed(project, name, sealed):
    content = FAULTY[name] if isinstance(FAULTY[name], bytes) else FAULTY[name].encode()
    file = {f"holdout/zqx/zqx-{name}": content}
    if sealed:
        file = {"holdout/sealed.age": seal_file(f"zqx-{name}", content, [PUBLIC])}
    files = KEYED | file | {"worlds/zqx.yaml": "tools: {zqx: {zqx: 1}}"}
    error = refusal(project, files, holdout_key=SECRET)
    assert "zqx" not in str(error) + repr(error.problems)
    assert all(one.location.file.startswith("holdout/") for one in error.problems)
    revealed = refusal(project, holdout_key=SECRET, reveal=True)
    assert "zqx" in str(revealed)
    assert set(codes(revealed)) == set(codes(error))


def test_a_concealed_problem_keeps_its_place_and_kind(project):
    files = {"holdout/cases.yaml": FAULTY["tool.yaml"], "holdout/zqx.yaml": "- 3"}
    assert [str(one).split("\n")[0] for one in refusal(project, files).problems] == [
        "holdout/cases.yaml:3:13: error[unknown-tool]: unknown tool (held out)",
        "holdout/<file 2>:1:3: error[bad-value]: a value is of the wrong kind (held out)",
    ]


def test_warnings_are_concealed_too(project):
    case = "- id: zqx\n  expect: [refund]\n  input: zqx #1\n"
    suite = load(project, {"holdout/zqx.yaml": case, "holdout/zqx.bak": ""})
    assert len(suite.warnings) == 2
    assert "zqx" not in repr(suite.warnings) + suite.cases[0].id


def test_without_the_key_sealed_files_are_counted_even_if_they_are_all_there_is(project):
    files = {"holdout/sealed.age": seal_file("a.yaml", HELD.encode(), [PUBLIC])}
    for key in (None, " \n"):
        suite = load(project, files, holdout_key=key)
        assert (suite.locked, suite.cases) == (1, [])


def test_a_whole_key_file_opens_our_files_and_those_of_the_age_tool(project):
    import pyrage

    by_age = pyrage.encrypt(CASE.encode(), [pyrage.x25519.Recipient.from_str(PUBLIC)])
    ours = seal_file("b.yaml", HELD.encode(), [new_key()[1], PUBLIC]).replace(b"\n", b"\r\n")
    files = {"holdout/a.yaml.age": by_age, "holdout/sealed.age": ours}
    suite = load(project, files, holdout_key=f"# public key: {PUBLIC}\r\n{SECRET}\n")
    assert ([bound.case.id for bound in suite.cases], suite.locked) == (["a", "zqx"], 0)


@pytest.mark.parametrize(
    ("key", "cut", "cause"),
    [
        (new_key()[0], None, "sealed to another key than GATE_HOLDOUT_KEY"),
        (PUBLIC, None, "GATE_HOLDOUT_KEY is not a secret age key"),
        (SECRET[:-1], None, "GATE_HOLDOUT_KEY is not a secret age key"),
        (SECRET, -60, "it is damaged"),
        (SECRET, 0, "it is damaged"),
    ],
    ids=["other", "public", "short", "cut", "empty"],
)
def test_a_file_that_does_not_open_is_unmeasured_with_the_cause(project, key, cut, cause):
    files = KEYED | {"holdout/zqx.age": seal_file("a.yaml", HELD.encode(), [PUBLIC])[:cut]}
    with pytest.raises(Unmeasured, match=f"holdout/<file 1> cannot be opened: .*{cause}") as caught:
        load(project, files, holdout_key=key)
    assert key not in str(caught.value)


def test_a_newer_sealed_format_is_refused(project):
    files = {"holdout/sealed.age": seal(json.dumps({"version": 2}).encode(), [PUBLIC])}
    assert codes(refusal(project, files, holdout_key=SECRET)) == ["newer-format"]


def test_a_secret_key_among_the_recipients_is_refused_and_not_repeated(project):
    error = refusal(project, KEYED | {"gate.yaml": KEYED["gate.yaml"].replace(PUBLIC, SECRET)})
    assert codes(error) == ["secret-in-config"]
    assert SECRET not in str(error)


def test_any_bytes_can_be_sealed():
    assert unseal(seal(bytes(range(256)), [PUBLIC]), SECRET) == bytes(range(256))


def held_bytes(project):
    paths = [path for path in (project.root / "holdout").rglob("*") if path.is_file()]
    return b"".join(path.name.encode() + path.read_bytes() for path in paths)


@pytest.mark.slow
def test_the_life_of_a_sealed_case(project):
    made = project.gate("holdout", "key", code=0)
    key, opaque = {"GATE_HOLDOUT_KEY": made.stdout}, public_id("zqx", "holdout")
    project.write("gate.yaml", CONFIG + made.stderr[made.stderr.index("holdout:\n") :])
    project.write("holdout/zqx.yaml", HELD + CASE)
    added = project.write("../new.csv", "id,input,expect\nzqy,zqy,refund\n")

    project.gate("holdout", "seal", code=0)
    project.gate("holdout", "seal", added, code=0)
    assert added.exists()
    assert b"zqx.yaml" not in held_bytes(project)
    assert b"refund" not in held_bytes(project)
    assert "2 sealed files" in project.gate("validate", code=0).stdout

    listed = project.gate("holdout", "list", code=0, env=key).output
    assert f"{opaque}  hard    policy" in listed
    assert "zq" not in listed
    assert "input: zqx" in project.gate("holdout", "show", opaque, "--reveal", env=key).stdout

    project.gate("holdout", "retire", opaque, code=0, env=key)
    suite = load(project, holdout_key=made.stdout)
    assert {bound.case.id: bound.set for bound in suite.cases} == {
        "zqx": "scenarios",
        "a": "holdout",
        "zqy": "holdout",
    }
    project.gate("holdout", "unseal", code=0, env=key)
    assert sorted(path.name for path in (project.root / "holdout").iterdir()) == [
        *("new.csv", "zqx.yaml")
    ]
    assert project.read("holdout/zqx.yaml") == CASE


@pytest.mark.slow
def test_sealing_and_retiring_are_no_change_to_the_suite(project):
    key = {"GATE_HOLDOUT_KEY": SECRET}
    agent = "agent: {python: 'agent.py:respond'}\nconcurrency: 1\n"
    project.write("gate.yaml", f"{agent}holdout: {{recipients: [{PUBLIC}]}}")
    project.write("agent.py", "def respond(message):\n    return message\n")
    project.write("holdout/a.csv", "id,input,reply_contains\nzqx,zqx,zqx\nzqy,zqy,zqy\n")
    project.gate("baseline", code=0)
    base = project.commit()
    project.gate("holdout", "seal", code=0)
    project.gate("check", "--base", base, code=0, env=key)
    assert "GATE_HOLDOUT_KEY" in project.gate("check", code=3).output
    wrong = project.gate("check", code=3, env={"GATE_HOLDOUT_KEY": new_key()[0]})
    assert "another key" in wrong.output
    project.gate("holdout", "retire", "zqx", code=0, env=key)
    assert "zqy" not in project.gate("check", "--base", base, code=0, env=key).output


def test_show_needs_the_flag(project):
    load(project, {"holdout/a.yaml": HELD})
    done = project.gate("holdout", "show", public_id("zqx", "holdout"), code=2)
    assert "--reveal" in done.stderr
    assert "zqx" not in done.output


@pytest.mark.parametrize(
    ("files", "code"),
    [({"gate.yaml": CONFIG}, "no-recipient"), ({"holdout/b.yaml": "- zqx: 1"}, "unknown-key")],
)
def test_nothing_is_sealed_unless_it_validates(project, files, code):
    for name, content in (KEYED | {"holdout/a.yaml": HELD} | files).items():
        project.write(name, content)
    before = held_bytes(project)
    with pytest.raises(InputError, match=code) as caught:
        holdout.seal_files(project.root, [])
    assert held_bytes(project) == before
    assert "zqx" not in str(caught.value)


def case(name):
    return {"id": name, "input": f"é\n{name}", "expect": ["refund"], "vars": {"n": "1e3"}}


BLOCK = '  # about {0}\n  - id: {0}\n    input: "é"\n    expect: [refund]\n\n'
ROWS = [["id", "input", "expect"], *([name, "é\n# b", "refund"] for name in "xyz")]
SOURCES = {
    "block.yaml": "cases:\n" + "".join(map(BLOCK.format, "xyz")),
    "anchors.yaml": "- &x {id: x, input: a, expect: [refund]}\n"
    "- {<<: *x, id: y}\n- {<<: *x, id: z}",
    "pretty.json": {"cases": list(map(case, "xyz"))},
    "one-line.json": json.dumps(list(map(case, "xyz"))),
    "lines.jsonl": "\n".join(json.dumps(case(name)) for name in "xyz"),
    "sheet.csv": "".join(f'{a};"{b}";{c}\r\n' for a, b, c in ROWS).encode("cp1252"),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("order", ["xyz", "zxy"])
def test_retiring_moves_one_case_and_changes_none(project, name, order):
    before = {
        bound.case.id: bound.case
        for bound in load(project, {f"holdout/{name}": SOURCES[name]}).cases
    }
    for count, chosen in enumerate(order, 1):
        list(holdout.retire(project.root, [chosen]))
        cases = load(project).cases
        assert {bound.case.id: bound.case for bound in cases} == before
        assert {bound.id for bound in cases if bound.set == "scenarios"} == set(order[:count])
    assert not held_bytes(project)


def test_retiring_keeps_the_other_cases_comments_and_overwrites_nothing(project):
    load(project, {"holdout/a.yaml": SOURCES["block.yaml"], "scenarios/x.yaml": CASE})
    (retired,) = holdout.retire(project.root, ["x"])
    assert (retired.file, project.read("scenarios/x.yaml")) == ("scenarios/x-2.yaml", CASE)
    assert project.read("holdout/a.yaml").endswith("".join(map(BLOCK.format, "yz")))


def test_a_workbook_is_never_rewritten(project):
    book = workbook(("Cases", ROWS))
    load(project, {"holdout/cases.xlsx": book})
    (retired,) = holdout.retire(project.root, ["y"])
    assert str(retired.left_at) == "holdout/cases.xlsx:3"
    assert (project.root / "holdout/cases.xlsx").read_bytes() == book
