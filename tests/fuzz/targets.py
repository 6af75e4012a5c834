"""What must hold for any bytes at all: a parser reads them soundly, or refuses them in words."""

import io
import json
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import gate.syntax.expressions
import gate.syntax.workbooks
import gate.syntax.yaml_reader  # noqa: F401  Late imports would escape the instrumentation.
from gate.errors import InputError, Unmeasured
from gate.records.case import Case
from gate.records.checks import CHECKS
from gate.records.config import Config
from gate.suite.columns import COLUMNS
from gate.suite.load import load_suite
from gate.suite.problems import Problems
from gate.suite.sheets import SheetReader
from gate.syntax.documents import parse_all
from gate.syntax.lists import split_list
from gate.syntax.matchers import matcher_problems, matches
from gate.syntax.paths import path_problem, select
from gate.syntax.scope import Scope
from gate.syntax.template_errors import BadArgument, TemplateFault
from gate.syntax.templates import compile_value
from gate.syntax.text import decode
from tests.fuzz import imports, seeds
from tests.support.lists import join_list


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: list[bytes]
    words: list[str]


def _refusal_is_placed(error):
    assert error.problems
    assert all(one.location and one.message for one in error.problems), str(error)


def _locate_everything(document, lines):
    assert 1 <= document.locate().line <= lines
    if isinstance(document.data, dict | list):
        steps = document.data if isinstance(document.data, dict) else range(len(document.data))
        for step in list(steps)[:5]:
            _locate_everything(document.part(step), lines)


def _documents(data, file):
    try:
        text = decode(data, file)
        documents = parse_all(text, file)
    except InputError as error:
        _refusal_is_placed(error)
        return
    for document in documents:
        written = json.dumps(document.data, allow_nan=False, ensure_ascii=False).encode()
        assert json.loads(written) == document.data
        if len(written) < 10_000:
            _locate_everything(document, len(text.splitlines()) + 1)


def yaml_file(data):
    _documents(data, "cases.yaml")


def json_file(data):
    _documents(data, "cases.jsonl")


def _sheet(data, file):
    try:
        for case in SheetReader({"a", "b, c"}.__contains__, Problems(), {}).cases(data, file):
            json.dumps(case.data, allow_nan=False, ensure_ascii=False).encode()
            assert case.locate("expect", 0).line
    except InputError as error:
        _refusal_is_placed(error)


def csv_file(data):
    _sheet(data, "cases.csv")
    items = split_list(data.decode(errors="replace"))
    assert split_list(join_list(items)) == items


def as_workbook(data):
    """A workbook whose sheet and shared texts are the two halves of `data`."""
    for root in (b"<worksheet", b"<sst"):
        data = data.replace(root, b'%b xmlns="%b"' % (root, seeds.MAIN.encode()), 1)
    sheet, _, shared = data.partition(seeds.DIVIDER)
    parts = seeds.WORKBOOK | {"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": shared}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            if content:
                archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def xlsx_file(data):
    _sheet(data if data.startswith(b"PK") else as_workbook(data), "cases.xlsx")


def whole_gate(data):
    if b"python" in data or b"\\" in data:
        return  # The loader imports a Python world, and random text must not choose what runs.
    config, _, cases = data.partition(seeds.DIVIDER)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "scenarios").mkdir()
        (Path(folder) / "gate.yaml").write_bytes(config)
        (Path(folder) / "scenarios/cases.yaml").write_bytes(cases)
        try:
            suite = load_suite(Path(folder) / "gate.yaml", boundary=Path(folder))
        except InputError as error:
            _refusal_is_placed(error)
            return
    assert suite.cases
    for bound in suite.cases:
        assert bound.case.expect or bound.case.must_not
        assert Case.model_validate(bound.case.data()).data() == bound.case.data()


def small_languages(data):
    """Templates, paths and matchers: what validation lets through must evaluate."""
    text = data.decode(errors="replace")
    with suppress(TemplateFault, BadArgument):
        value = compile_value(text, Scope.of(*seeds.VALUES))(seeds.VALUES)
        json.dumps(value, allow_nan=False)
    with suppress(Unmeasured):
        if not path_problem(text):
            assert isinstance(select(seeds.VALUES, text), list)
    with suppress(InputError, Unmeasured):
        for document in parse_all(text, "matcher.yaml"):
            if not list(matcher_problems(document.data)):
                for value in (seeds.VALUES, "text", 12, None, [1, "a"]):
                    assert matches(document.data, value) != matches({"$not": document.data}, value)


_KEYS = [f"{key}: " for key in (*Config.model_fields, *Case.model_fields, *CHECKS)]
_YAML = ["<<: ", "&a ", "*a", "!!str ", "---\n", "\n- ", ": ", "|\n", " #1", "1.10", "\ufeff"]
_JSON = ["NaN", "1e999", "\\ud83d", '"a":', "null", "[[[[[[[[", '{"a":{"a":']
_XML = ["<f>1</f>", ' t="e"', ' t="d"', ' s="1"', ' r="XFD1048576"', "<v>1e308</v>", "<row>", "<c>"]
_OPERATORS = "$contains $regex $one_of $all $not $gt $len $every $exists $exact {{ }} ** [?@ ..*"

TARGETS = {
    "imports": Target(imports.imported, imports.SEEDS, imports.WORDS),
    "yaml": Target(yaml_file, [seeds.CASES, seeds.CONFIG, seeds.ANCHORS], _YAML),
    "json": Target(json_file, seeds.JSON, _JSON),
    "csv": Target(csv_file, seeds.CSV, [*COLUMNS, "sep=;\n", '""', "vars.", "\ufeff", "“", "”"]),
    "xlsx": Target(xlsx_file, [seeds.SHEET, as_workbook(seeds.SHEET)], _XML),
    "gate": Target(whole_gate, seeds.GATES, [*_KEYS, "[]", "{}", "null", *_OPERATORS.split()]),
    "languages": Target(small_languages, seeds.LANGUAGES, _OPERATORS.split()),
}
