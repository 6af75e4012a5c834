import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.errors import InputError
from gate.importers.promptfoo.mapped import read_mapped
from gate.importers.promptfoo.script_rules import read_script_rule
from gate.importers.promptfoo.sources import Source
from gate.importers.promptfoo.suite import convert
from gate.suite.folder import Folder
from gate.suite.load import load_suite
from gate.syntax.matchers import matches
from tests.support.provider import MockProvider, Say

SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}}
TOOLS = [
    {"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in ("find", "pay")
]


def converted(files, *maps, rules=()):
    """The first of `files` is the one that is imported."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name, content in files.items():
            (root / name).parent.mkdir(exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (root / name).write_text(text, "utf-8")
        source = Source(Folder(root, root), next(iter(files)))
        return convert(source, [*map(read_mapped, maps)], rules=rules)


def one(test, *maps, prompt="Hi"):
    [case] = converted({"c.yaml": {"prompts": [prompt], "tests": [test]}}, *maps).cases
    return case


# The agent calls find(q="x") and then says {"a": "Hi there"}. One value passes, and one fails.
ASSERTIONS = [
    ("equals", {"a": "Hi there"}, {"a": "Hi"}),
    ("contains", "Hi", "hi"),
    ("contains", "find", "pay"),
    ("not-icontains", "bye", "HI"),
    ("contains-all", "Hi, there", ["Hi", "you"]),
    ("icontains-any", ["x", "THERE"], "x,y"),
    ("starts-with", '{"a', "Hi"),
    ("regex", "H. t", "^Hi"),
    ("word-count", 3, {"max": 2}),
    ("is-json", {"required": ["a"]}, {"required": ["b"]}),
    ("contains-json", "required: [a]", "required: [b]"),
    ("tool-call-f1", ["find"], "find, pay"),
    ("not-trajectory:tool-used", "pay", ["pay", "find"]),
    ("trajectory:tool-used", {"name": "find", "max": 1}, {"name": "find", "min": 2}),
    ("trajectory:tool-sequence", {"mode": "exact", "steps": ["find"]}, ["find", "pay"]),
    (
        "trajectory:tool-args-match",
        *({"name": "find", "args": {"q": q}, "mode": "exact"} for q in "xy"),
    ),
    ("finish-reason", "tool_calls", "stop"),
    ("javascript", *(f"output[0].function.name === '{name}'" for name in ("find", "pay"))),
    ("javascript", *(f"JSON.parse(output[0].function.arguments).q == '{q}'" for q in "xy")),
    ("javascript", "output.includes('Hi') && output.length < 99", "!output.includes('Hi')"),
    ("python", "'hi' in output.lower()", "len(output) > 99"),
]


def test_imported_checks_pass_and_fail_as_the_assertions_would(project):
    tests = [
        {"description": f"{outcome} {at}", "assert": [{"type": kind, "value": value}]}
        for at, (kind, *values) in enumerate(ASSERTIONS)
        for outcome, value in zip(("good", "bad"), values, strict=True)
    ]

    def respond(asked):
        return '{"a": "Hi there"}' if asked.results else Say(calls=[("find", {"q": "x"})])

    with MockProvider(respond) as mock:
        settings = {"apiBaseUrl": mock.url, "tools": TOOLS, "apiKey": "never-copied"}
        prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
        suite = {"prompts": [json.dumps(prompt)], "tests": tests}
        suite["providers"] = [{"id": "openai:chat:m", "config": settings}]
        project.write("promptfooconfig.yaml", suite)
        assert "0 in draft" in project.gate("import", "promptfoo", code=0).output
        project.gate("run", code=1, env={"OPENAI_API_KEY": "test"})
    assert mock.requests[0].system == "Be brief."
    assert "never-copied" not in project.read("gate.yaml")
    trials = project.trials()
    assert {t["case"] for t in trials if t["outcome"] == "pass"} == {
        f"good-{at}" for at, _ in enumerate(ASSERTIONS)
    }
    assert sum(t["outcome"] in ("fail", "violation") for t in trials) >= len(ASSERTIONS)

    project.write("scenarios/promptfoo.yaml", "mine")
    assert "already-exists" in project.gate("import", "promptfoo", code=2).output
    assert project.read("scenarios/promptfoo.yaml") == "mine"


@pytest.mark.parametrize(
    "lost",
    [
        {"type": "similar", "value": "x"},
        {"type": "javascript", "value": "output.includes('a') || true"},
        {"type": "contains", "value": "{{ missing }}"},
        {"type": "contains", "value": ""},
        {"type": "contains", "value": "x", "transform": "output.slice(3)"},
        {"type": "regex", "value": "("},
        {"type": "assert-set", "threshold": 0.5, "assert": [{"type": "is-json"}]},
        {"type": "contains", "value": "{{ ''.__class__.__mro__ }}"},
        "contains",
    ],
)
def test_a_test_that_loses_an_assertion_is_a_draft(lost):
    case = one({"assert": [{"type": "icontains", "value": "a"}, lost]})
    assert case["draft"]
    assert "not carried over" in case["notes"]
    assert case["expect"] == [{"reply": {"$contains": "a"}}]


def test_mapped_variables_replace_only_the_scripts_that_they_cover():
    script = {"type": "javascript", "value": "check(output, context.vars.tool, context.vars.no)"}
    test = {"vars": {"tool": "find, pay", "no": '["{{x}}"]'}, "assert": [script]}
    assert "it reads no, so try --map" in one(test, "tool=call")["notes"]
    case = one(test, "tool=call", "no=not-icontains")
    assert "draft" not in case
    assert case["expect"] == [{"call": "find"}, {"call": "pay"}]
    assert case["must_not"] == [{"reply": {"$one_of": [{"$contains": "{{x}}"}]}}]
    assert one({"vars": {"tool": ["find", "pay"]}}, "tool=call")["expect"] == case["expect"]
    assert one(test | {"vars": {"tool": ""}}, "tool=call")["draft"]
    case = one({"vars": {"a": '{"n": 1}'}}, 'a={call: find, args: "{{ a }}"}')
    assert case["expect"] == [{"call": "find", "args": {"n": 1}}]
    with pytest.raises(InputError, match='did you mean "tool"'):
        one(test, "tol=call")


def test_files_globs_defaults_and_scenarios():
    config = {
        "prompts": ["file://prompts/*.txt"],
        "assertionTemplates": {"t": {"type": "icontains", "value": "{{ word }}"}},
        "defaultTest": {"vars": {"word": "hi"}, "assert": [{"$ref": "#/assertionTemplates/t"}]},
        "tests": ["file://tests/*.yaml", "file://make.py:tests"],
        "scenarios": [{"config": [{"vars": {"word": "yo"}}], "tests": [{"vars": {"who": "D"}}]}],
    }
    files = {"c.yaml": config, "prompts/p.txt": "Say {{word}} to {{who}}\n", "who.txt": "C\n"}
    files["tests/a.yaml"] = "- vars: {who: [A, B]}\n- vars: {who: 'file://who.txt'}"
    suite = converted(files | {"make.py": "raise SystemExit"})
    inputs = ["Say hi to A", "Say hi to B", "Say hi to C", "Say yo to D"]
    assert [case["input"] for case in suite.cases] == inputs
    assert suite.cases[-1]["expect"] == [{"reply": {"$contains": "yo"}}]
    assert list(suite.remarks) == ["tests left out: make.py is code, which is never run"]


@pytest.mark.parametrize("path", ["../secret.txt", "../*.txt", "link.txt", "l*.txt", ".git/config"])
def test_references_cannot_leave_the_project(project, path):
    project.write("../secret.txt", "secret")
    project.write(".git/config", "secret")
    (project.root / "link.txt").symlink_to("../secret.txt")
    project.write("c.yaml", {"prompts": ["{{a}}"], "tests": [{"vars": {"a": f"file://{path}"}}]})
    with pytest.raises(InputError, match="outside-repository"):
        convert(Source(Folder(project.root, None), "c.yaml"), [])


@pytest.mark.parametrize("config", [{"tests": "file://c.yaml", "a": {"$ref": "#/a"}}, ["c.yaml"]])
def test_reference_cycles_are_refused(config):
    with pytest.raises(InputError, match="cycle"):
        converted({"c.yaml": config})


@pytest.mark.parametrize("text", ["", "question,__expected\n"])
def test_a_table_without_rows_is_refused(text):
    with pytest.raises(InputError, match="no test to import"):
        converted({"t.csv": text})


def test_a_table_without_a_prompt_is_advised_to_use_its_first_column():
    with pytest.raises(InputError, match=r"--prompt '\{\{ q "):
        converted({"t.csv": "q,__expected,Remarks\nHi,yes,checked"})


def test_a_variable_that_the_prompt_misses_is_listed():
    config = {"prompts": ["On {{ topic }}"], "tests": "t.csv"}
    suite = converted({"c.yaml": config, "t.csv": "Topic,__Expected\ntea,yes"})
    assert suite.remarks == {"the prompt's topic is not set, and is left empty": ["tea"]}


def test_special_columns_are_read_in_any_case():
    [case] = converted({"t.csv": "q,__EXPECTED,__Description\nHi,yes,First"}).cases
    assert (case["id"], case["expect"]) == ("first", [{"reply": "yes"}])


CELLS = st.text("aB é,;\"'.*([\\$", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t"), CELLS)
def test_a_table_keeps_its_inputs_and_what_they_must_contain(rows, separator, reply):
    text = io.StringIO()
    written = [("question", "__expected"), *((asked, f"contains: {want}") for asked, want in rows)]
    csv.writer(text, delimiter=separator).writerows(written)
    cases = converted({"t.csv": text.getvalue()}).cases
    for case, (asked, want) in zip(cases, rows, strict=True):
        [check] = case["expect"]
        assert case["input"] == asked
        assert matches(check["reply"], reply) == (want in reply)
        assert matches(check["reply"], reply + want)


def test_real_suites_import_and_load(outside, project):
    counts = []
    for at, file in enumerate(sorted(outside.glob("promptfoo/*/promptfooconfig.yaml"))):
        project.gate("import", "promptfoo", file, "--config", f"{at}/gate.yaml", code=0)
        for drafts in (project.root / str(at)).glob("scenarios/*-drafts.yaml"):
            text = drafts.read_text("utf-8")
            drafts.write_text(text.replace("draft: true", "must_not: [looped: true]"), "utf-8")
        counts.append(len(load_suite(project.root / str(at) / "gate.yaml").cases))
    assert counts == [3, 4, 8, 4]


SCRIPT = {"type": "javascript", "value": "cites(output)"}
POLITE = {"type": "icontains", "value": "please"}
PLEASE, CITES = ({"reply": {"$contains": text}} for text in ("please", "x"))
CITES_RULE = ("cites", '{reply: {$contains: "{{ q }}"}}')


def with_default(default, *rules):
    tests = [{"vars": {"q": "x"}, "assert": [POLITE]}, {"vars": {"q": "y"}}]
    config = {"prompts": ["{{ q }}"], "defaultTest": default, "tests": tests}
    return converted({"c.yaml": config}, rules=[read_script_rule(*each) for each in rules])


@pytest.mark.parametrize(
    ("default", "rule", "expect", "must_not"),
    [
        ({"assert": [SCRIPT]}, CITES_RULE, [CITES, PLEASE], None),
        ({"assert": [SCRIPT | {"type": "not-python"}]}, CITES_RULE, [PLEASE], [CITES]),
        ({"assert": [SCRIPT]}, ("cites",), [PLEASE], None),
        ({"assert": [{"type": "assert-set", "assert": [SCRIPT]}]}, ("cites",), [PLEASE], None),
        ({"options": {"transform": "cites(output)"}}, ("cites",), [PLEASE], None),
    ],
)
def test_a_script_is_mapped_or_dropped_once_for_the_suite(default, rule, expect, must_not):
    assert all("draft" in case for case in with_default(default).cases)
    suite = with_default(default, rule)
    case, bare = suite.cases
    assert (case.get("draft"), case["expect"], case.get("must_not")) == (None, expect, must_not)
    assert ("draft" in bare) == (len(rule) == 1)
    assert any("-script: cites(output)" in remark for remark in suite.remarks)


@pytest.mark.parametrize(
    ("rule", "message"),
    [(("sites",), "names no script"), (("cites", "call"), "is not a check"), ((" ",), "empty")],
)
def test_a_bad_script_rule_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        with_default({"assert": [SCRIPT]}, rule)


@pytest.mark.slow
def test_the_command_says_how_to_settle_a_shared_script(project):
    scripts = [{"type": "python", "value": f"file://{name}.py"} for name in ("cites", "log")]
    suite = {"prompts": ["{{ q }}"], "defaultTest": {"assert": scripts}}
    project.write("cites.py", "")
    project.write("log.py", "")
    project.write("promptfooconfig.yaml", suite | {"tests": [{"vars": {"q": ["x", "y"]}}]})
    first = project.gate("import", "promptfoo", "--config", "first/gate.yaml", code=0)
    assert "--drop-script log.py" in first.output
    options = ("--map-script", *CITES_RULE, "--drop-script", "log.py")
    assert "2 ready, 0 in draft" in project.gate("import", "promptfoo", *options, code=0).output
    project.gate("validate", code=0)


def with_tools(settings, *assertions):
    providers = [{"id": "bedrock:m", "config": settings}]
    tests = [{"assert": list(assertions)}]
    return converted({"c.yaml": {"prompts": ["Hi"], "providers": providers, "tests": tests}})


def test_bedrock_tools_are_read_and_other_kinds_are_listed():
    tools = [{"toolSpec": {"name": "find", "inputSchema": {"json": SCHEMA}}}, {"type": "browser"}]
    suite = with_tools({"toolConfig": {"tools": tools}})
    assert suite.tools == {"find": {"parameters": SCHEMA, "returns": {"ok": True}}}
    assert "the tool browser is not kept: it is not a function" in suite.remarks


@pytest.mark.parametrize("kind", ["is-json", "contains-json"])
def test_a_call_stands_for_json_only_in_a_test_that_expects_one(kind):
    def expected(*others):
        return with_tools({"tools": TOOLS}, {"type": kind}, *others).cases[0]["expect"]

    on_reply = {"python": f"json_checks.py:{kind.replace('-', '_')}"}
    assert expected() == [on_reply]
    assert on_reply in expected({"type": "contains-any", "value": ["find", "sorry"]})
    assert on_reply in expected({"type": "trajectory:tool-used", "value": "find"})
    assert expected({"type": "contains", "value": "find"}) == [{"call": "find"}]


@pytest.mark.parametrize(
    "provider",
    [
        {"id": "openai:m", "config": {"tools": TOOLS, "functionToolCallbacks": {"find": "f"}}},
        {"id": "openai:m", "config": {"tools": TOOLS, "mcp": {"enabled": True}}},
        {"id": "openai:assistant:a", "config": {"tools": TOOLS}},
        {"id": "file://agent.py", "config": {"tools": TOOLS}},
    ],
)
def test_json_is_required_of_the_reply_of_a_provider_that_runs_its_tools(provider):
    tests = [{"vars": {"tool": "find"}, "assert": [{"type": "is-json"}]}]
    suite = {"prompts": ["Hi"], "providers": [provider], "tests": tests}
    [case] = converted({"c.yaml": suite}, "tool=call").cases
    assert case["expect"] == [{"call": "find"}, {"python": "json_checks.py:is_json"}]


def test_a_loop_over_a_mapping_gives_the_conversation():
    prompt = """[{% for m in said %}{% set outer = loop %}{% for role, text in m %}
        {"role": "{{ role }}", "content": "{{ text }}"}{% if not outer.last %},{% endif %}
        {% endfor %}{% endfor %}]"""
    said = [{"user": "Hi"}, {"assistant": "Yes?"}, {"user": "Bye"}]
    case = one({"vars": {"said": said}, "assert": [POLITE]}, prompt=prompt)
    assert ([each["content"] for each in case["history"]], case["input"]) == (["Hi", "Yes?"], "Bye")
    for bad, why in [({"user": 'a "b"'}, "not valid JSON"), ({"usr": "Hi"}, '"usr"')]:
        assert why in one({"vars": {"said": [bad, *said]}}, prompt=prompt)["notes"]
