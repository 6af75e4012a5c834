"""Collect a suite's tests, apply the defaults, and expand each to one set of variables."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError, Location
from gate.importers.promptfoo.sources import Source, Untranslatable, is_reference
from gate.spans.values import as_dict, as_list, dicts_in
from gate.syntax import limits, tables

_KEYS = {"vars", "assert", "description", "options", "metadata", "provider", "providerOutput"}
_TYPED_CELL = re.compile(
    r"((?:not-)?(?:i?contains(?:-[a-z]+)?|is-[a-z-]+|equals|regex|starts-with|javascript|python"
    r"|ruby|fn|eval|grade|[a-z]+-rubric|g-eval|(?:model-graded-)?factuality|model-graded-closedqa"
    r"|similar(?::(?:cosine|dot|euclidean))?|cost|latency|levenshtein|word-count|finish-reason"
    r"|tool-call-f1|trajectory:[a-z-]+|trace-[a-z-]+|skill-used|rouge-[lns]|[bg]leu|meteor|pi"
    r"|perplexity(?:-score)?|(?:answer|context|conversation)-(?:relevance|recall|faithfulness)"
    r"|classifier|moderation|guardrails|webhook))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?",
    re.DOTALL,
)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}


@dataclass(frozen=True, slots=True)
class Test:
    data: dict[str, Any]
    source: Source


def read_tests(
    config: dict[str, Any], source: Source, unexpanded: list[str], lost: list[str]
) -> list[Test]:
    """Return every test that promptfoo would run, and add those that cannot be read to `lost`.

    The variables in `unexpanded` hold expected values, so a list in one of them stays a list.
    """
    default = as_dict(source.loaded(config.get("defaultTest")))
    default = _with_files_read(default, source)
    written = list(_collect(config.get("tests"), source, lost))
    for entry in as_list(config.get("scenarios")):
        for scenario in dicts_in(source.loaded(entry)):
            inner = list(_collect(scenario.get("tests") or [{}], source, lost))
            for shared in _collect(scenario.get("config") or [{}], source, lost):
                written += [Test(_merge(shared.data, one.data), one.source) for one in inner]
                _enforce_case_limit(len(written), source)
    if not (written or lost or config.get("tests")) and default["assert"]:
        written = [Test({}, source)]
    tests: list[Test] = []
    for test in written:
        skips_defaults = as_dict(test.data.get("options")).get("disableDefaultAsserts")
        data = _merge(default | {"assert": []} if skips_defaults else default, test.data)
        choices = _choices(data, test.source, unexpanded)
        _enforce_case_limit(len(tests) + math.prod(map(len, choices.values())), source)
        for values in itertools.product(*choices.values()):
            variables = dict(zip(choices, values, strict=True))
            tests.append(Test(data | {"vars": variables}, test.source))
    return tests


def _enforce_case_limit(count: int, source: Source) -> None:
    if count > limits.CASES:
        raise limits.too_many_cases(Location(source.name))


def _merge(under: dict[str, Any], test: dict[str, Any]) -> dict[str, Any]:
    """Return `test` merged over the defaults in `under`."""
    both = {
        k: as_dict(under.get(k)) | as_dict(test.get(k)) for k in ("vars", "options", "metadata")
    }
    checks = as_list(under.get("assert")) + as_list(test.get("assert"))
    return under | {"description": None} | test | both | {"assert": checks}


def _choices(test: dict[str, Any], source: Source, unexpanded: list[str]) -> dict[str, list[Any]]:
    """Return the values that each variable takes. A list of strings or a glob gives several."""
    choices = {}
    for name, value in test["vars"].items():
        is_list = isinstance(value, list) and value and isinstance(value[0], str)
        if is_reference(value) and "*" in value:
            choices[name] = [f"file://{each.name}" for each in source.find(value)]
        elif is_list and name not in unexpanded and not test["options"].get("disableVarExpansion"):
            choices[name] = value
        else:
            choices[name] = [value]
    return choices


def _with_files_read(test: dict[str, Any], source: Source) -> dict[str, Any]:
    """Return the test with the files that its `vars` and `assert` name read in."""
    variables: dict[str, Any] = {}
    for each in as_list(test.get("vars")):
        for part in [one.value() for one in source.find(each)] if isinstance(each, str) else [each]:
            variables |= as_dict(part)
    entries = as_list(test.get("assert"))
    checks = [one for entry in entries for one in as_list(source.loaded(entry))]
    return test | {"vars": variables, "assert": checks}


def _collect(value: Any, source: Source, lost: list[str]) -> Iterator[Test]:
    for entry in as_list(value):
        try:
            if isinstance(entry, dict) and entry.keys() - {"config"} == {"path"}:
                yield from _collect(entry["path"], source, lost)
            elif isinstance(entry, str):
                for file in source.find(entry):
                    yield from _collect(read_data(file), file, lost)
            elif isinstance(entry, dict):
                is_row = entry.keys().isdisjoint(_KEYS)
                yield Test(
                    _with_files_read(_from_row([*entry.items()]) if is_row else entry, source),
                    source,
                )
            elif isinstance(entry, list):
                yield from _collect(entry, source, lost)
            else:
                raise Untranslatable(f"{entry} in {source.name} is not a test")
        except Untranslatable as why:
            lost.append(f"tests left out: {why}")


def read_data(file: Source) -> Any:
    """Return the data of a file. A table is returned as a list of tests."""
    if not file.name.lower().endswith(tables.SUFFIXES):
        data = file.value()
        if isinstance(data, str):
            raise Untranslatable(f"{file.name} is not YAML, JSON or a table")
        return data
    found = file.tables(_is_heading)
    if problems := [problem for table in found for problem in table.problems]:
        raise InputError(*problems)
    return [
        _from_row(list(zip(table.header.cells, row.cells, strict=True)))
        for table in found
        for row in table.rows
    ]


def _is_heading(cell: str) -> str:
    return cell if cell.startswith("__") else ""


def _from_row(cells: list[tuple[str, Any]]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    for heading, cell in cells:
        name, text = re.sub("^__[A-Za-z]+", lambda found: found[0].lower(), heading), str(cell)
        if not name.startswith("__"):
            test["vars"] |= {name: cell} if name else {}
        elif not text:
            continue
        elif name.startswith("__expected"):
            test["assert"].append(_assertion(text))
        elif name in ("__prefix", "__suffix"):
            # Cells are trimmed, and these are joined to the prompt as they are.
            test["options"][name[2:]] = f"{text} " if name == "__prefix" else f" {text}"
        elif name.startswith("__metadata:"):
            items = [each.strip().replace("\\,", ",") for each in re.split(r"(?<!\\),", text)]
            key = name.removeprefix("__metadata:")
            test["metadata"][key.removesuffix("[]")] = items if key.endswith("[]") else text
        elif name in ("__description", "__threshold", "__provideroutput"):
            test[name[2:].replace("output", "Output")] = text
        elif name not in ("__metric", "__metadata"):
            test["assert"].append({"type": f"column {name}"})
    return test


def _assertion(cell: str) -> dict[str, Any]:
    if is_reference(cell):
        kind = "python" if ".py" in cell else "equals" if cell.endswith(".txt") else "javascript"
        return {"type": kind, "value": cell}
    if not (found := _TYPED_CELL.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    threshold = {"threshold": float(found[2])} if found[2] else {}
    return {"type": _ALIASES.get(found[1], found[1]), "value": (found[3] or "").strip()} | threshold
