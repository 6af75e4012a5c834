import json

import pytest
from hypothesis import given

from gate.errors import InputError
from gate.syntax.documents import parse, parse_all
from gate.syntax.yaml_writer import write_yaml
from tests.support.gates import JSON_DATA


def refused(text, file="f.yaml"):
    with pytest.raises(InputError) as caught:
        parse(text, file)
    return caught.value.problems


@pytest.mark.parametrize(
    "written",
    [
        *("15:00", "09:30", "no", "NO", "yes", "on", "off", "y", "0123", "00", "2025-04-15"),
        *("2025-04-15T10:00:00Z", "+33612345678", "0x1F", "0o17", "1_000", "1,000", ".inf"),
        *(".nan", "1e999", "1.2.3", "1.", "=", "١٢"),
    ],
)
def test_only_plain_decimals_and_true_and_false_are_not_text(written):
    assert parse(f"value: {written}", "f.yaml").data == {"value": written}


def test_numbers_booleans_and_null():
    data = parse("[12, -3, 0, 12.5, .5, 1e3, true, False, null, ~, '12', !!str 7]", "f.yaml").data
    expected = [12, -3, 0, 12.5, 0.5, 1000.0, True, False, None, None, "12", "7"]
    assert json.dumps(data) == json.dumps(expected)


def test_keys_are_always_text():
    assert list(parse("on: 1\n1.10: 2\ntrue: 3\nnull: 4", "f.yaml").data) == [
        *("on", "1.10", "true", "null")
    ]


def test_a_label_that_loses_a_digit_gets_a_warning_and_an_amount_does_not():
    document = parse("price: 12.50\nversion: 1.10\n", "f.yaml")
    assert [(one.code, one.location.line) for one in document.problems] == [("number-or-text", 2)]
    assert document.spelling("version") == "1.10"


def test_text_that_a_hash_cuts_short_gets_a_warning_and_a_comment_does_not():
    text = "a: é Order #123 is late\nb: fine  # why\nc: 'Order #1'\nd: |\n  Order #1\ne: #none\n"
    (warning,) = parse(text, "f.yaml").problems
    assert str(warning).startswith('f.yaml:1:4: warning[cut-text]: the text ends at "é Order"')


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("f.yaml", "a:\n  must_not: [x]\n  b: 1\n  must_not: [y]\n"),
        ("f.json", '{"a": {\n  "must_not": ["x"],\n  "b": 1,\n  "must_not": ["y"]}}'),
    ],
)
def test_a_key_given_twice_is_refused_with_both_lines(file, text):
    (problem,) = refused(text, file)
    assert str(problem).startswith(f"{file}:4:3: error[duplicate-key]")
    assert "the first is on line 2" in problem.message


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("a: 1\nb: Note: this\n", 2, "quotes"),
        ("a:\n\tb: 1\n", 2, "never tabs"),
        ('a: "open\nb: 1\n', 3, "close the quote"),
        ("a: 1\nb: {{ name }}\n", 2, "quotes"),
        ("a:\xa01\nb: 2\n", 1, "plain space"),
        ("```yaml\na: 1\n```\n", 1, "delete"),
        ("a: *b\n", 1, "define it earlier"),
        ("a: &a [*a]\n", 1, "define it earlier"),
        ("a: 1\nb: !!python/object:os.getcwd {}\n", 2, "quotes"),
        ('a: "\\d+"\n', 1, "backslash"),
        ("a: 1\nb: \x07\n", 2, "remove it"),
        ("a: {<<: 3}\n", 1, "alias"),
        ("a: 1\n---\nb: 2\n", 3, "merge"),
    ],
)
def test_broken_yaml_gives_the_line_and_a_fix(text, line, advice):
    (problem,) = refused(text)
    assert problem.location.line == line
    assert advice in problem.help


@pytest.mark.parametrize("value", ["[1,]", "NaN", "1e999", "9" * 5000, '"\\ud83d"', "'a'", "// a"])
def test_broken_json_gives_the_line(value):
    (problem,) = refused(f'{{"NaN": 1,\n"b": {value}}}', "f.json")
    assert (problem.code, problem.location.line) == ("syntax", 2)


def test_anchors_and_merges():
    document = parse("base: &b {x: 1, y: 2}\nnext:\n  y: 3\n  <<: *b\n", "f.yaml")
    assert document.data["next"] == {"x": 1, "y": 3}
    assert (document.locate("next", "x").line, document.locate("next", "y").line) == (1, 3)


def test_json_in_a_yaml_file_may_hold_tabs_and_escaped_emoji():
    assert parse('{\n\t"a": "\\ud83d\\ude00"\n}', "f.yaml").data == {"a": "😀"}


def test_json_lines_split_only_at_line_feeds():
    documents = parse_all('{"a": "x\u2028y"}\n\n{"a": 2}\n', "f.jsonl")
    assert [(one.data["a"], one.locate("a").line) for one in documents] == [("x\u2028y", 1), (2, 3)]


@pytest.mark.parametrize("file", ["f.yaml", "f.json"])
def test_a_path_that_leads_nowhere_gets_the_nearest_place(file):
    text = '{"a": [1,\n  {"b": "text"}]}' if file == "f.json" else "a:\n- {b: text}\n- {b: text}"
    document = parse(text, file)
    expected = document.locate("a", 1, "b")
    assert expected.line in (2, 3)
    assert document.locate("a", 1, "b", 0, "c") == document.part("a").locate(1, "b") == expected


@pytest.mark.parametrize("file", ["f.yaml", "f.json"])
@pytest.mark.parametrize("depth", [65, 200_000])
def test_deep_nesting_is_refused_by_name(file, depth):
    assert parse("[" * 64 + "]" * 64, file).data
    assert "limit of 64 levels" in refused("[" * depth + "]" * depth, file)[0].message


def test_aliases_cannot_nest_past_the_limit_either():
    chain = "a0: &a0 [1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 70))
    assert "limit of 64 levels" in refused(chain)[0].message


@pytest.mark.parametrize("first", ["[x, x]", "x" * 100_000], ids=["list", "long text"])
def test_aliases_that_multiply_are_refused_by_name(first):
    steps = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 9))
    (problem,) = refused(f"a0: &a0 {first}\n" + "".join(steps))
    assert "expanded aliases is past the limit of 2,000,000" in problem.message


@given(JSON_DATA)
def test_what_is_written_is_read_back(data):
    data = {"value": data}
    for text, file in ((write_yaml(data), "f.yaml"), (json.dumps(data, indent=1), "f.json")):
        assert json.dumps(parse(text, file).data) == json.dumps(data)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "file"), [("a: [{}]", "f.yaml"), ("[{}]", "f.yaml"), ("[[{}]]", "f.json")]
)
def test_millions_of_values_are_refused(form, file):
    (problem,) = refused(form.format("1," * 5_000_000 + "1"), file)
    assert "list or mapping is past the limit of 1,000,000 items" in problem.message


@pytest.mark.slow
@pytest.mark.parametrize("file", ["f.yaml", "f.json"])
def test_so_are_millions_in_short_lists(file):
    text = json.dumps([[1] * 2000] * 1501)
    (problem,) = refused(f"a: {text}" if file == "f.yaml" else text, file)
    assert "values in the file is past the limit of 3,000,000" in problem.message


def test_commas_in_text_are_not_values():
    text = "," * 3_000_001
    assert parse(f"a: [b, '{text}']", "f.yaml").data == {"a": ["b", text]}
