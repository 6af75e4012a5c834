"""Small gates for tests of the loader, and JSON data for property tests."""

import io

import pytest
from hypothesis import strategies as st

from gate.errors import InputError
from gate.suite.load import load_suite

CONFIG = """\
agent: {model: m, base_url: "http://127.0.0.1:9/v1"}
world:
  state: {labels: []}
  tools:
    send_label: {parameters: {type: object, properties: {order: {type: string}}}}
    refund: {}
phrases:
  send label: {call: send_label}
  refund: {call: refund}
  say sorry, then thanks: {reply: {$regex: sorry.*thanks}}
"""
CASE = "- {id: a, input: hello, expect: [send label]}\n"

TEXT = st.text() | st.sampled_from(
    ["no", "1e3", "0123", "1.10", "null", "~", "true", "<<", "a: b", " a\n", "a #b", "-", ".5"]
)
JSON_DATA = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
    max_leaves=12,
)


def load(project, files=None, **options):
    """Write `files` over a sound config, and load the gate."""
    if not (project.root / "gate.yaml").exists():
        project.write("gate.yaml", CONFIG)
    for name, content in (files or {}).items():
        project.write(name, content)
    return load_suite(project.root / "gate.yaml", **options)


def refusal(project, files=None, **options):
    """The error that loading ends in."""
    with pytest.raises(InputError) as caught:
        load(project, files, **options)
    return caught.value


def places(error):
    """Each problem's code and place, without the column."""
    return [(one.code, f"{one.location.file}:{one.location.line}") for one in error.problems]


def codes(error):
    return [problem.code for problem in error.problems]


def workbook(*sheets, edit=None):
    """An xlsx file of (name, rows), which `edit` may change before it is saved."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets:
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book.worksheets[0])
    book.save(saved := io.BytesIO())
    return saved.getvalue()
