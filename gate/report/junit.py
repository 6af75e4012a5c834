"""JUnit XML: a test for each case, and one for each blocking finding that has no case."""

import re
from collections import Counter, defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gate.records.result import UNMEASURED, CaseResult, Finding, Run
from gate.report import words
from gate.syntax.inert import for_terminal
from gate.syntax.wording import shortened

# What XML 1.0 forbids, beyond the control characters.
_FORBIDDEN = re.compile("[\ud800-\udfff\ufffe\uffff]")
_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(run: Run) -> str:
    """Return the JUnit file. A case that fails without blocking is marked as skipped."""
    result = run.result
    findings: defaultdict[str | None, list[Finding]] = defaultdict(list)
    for finding in words.in_order(result.findings):
        findings[finding.case].append(finding)
    seconds: defaultdict[str, float] = defaultdict(float)
    for trial in run.trials:
        seconds[trial.case] += trial.metrics.seconds if trial.side == "change" else 0

    suites: defaultdict[str, list[Element]] = defaultdict(list)
    for case in result.cases:
        suites[case.set].append(_case(case, findings.pop(case.id, []), seconds[case.id]))
    for finding in (f for rest in findings.values() for f in rest if f.blocks):
        name = f"{finding.kind} {finding.case or finding.subject}".strip()
        test = Element("testcase", name=_xml(name), classname="suite")
        _block(test, [finding])
        suites["suite"].append(test)

    root = Element("testsuites", name="agent-gate", time=f"{result.seconds:.3f}")
    for name, tests in suites.items():
        SubElement(root, "testsuite", _totals(tests), name=name).extend(tests)
    root.attrib.update(_totals([test for tests in suites.values() for test in tests]))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(case: CaseResult, findings: list[Finding], seconds: float) -> Element:
    group = f"{case.set}.{case.type}" if case.type else case.set
    test = Element("testcase", name=_xml(case.id), classname=_xml(group), time=f"{seconds:.3f}")
    if case.location:
        test.attrib.update(file=_xml(case.location.file), line=str(case.location.line or 1))
    if blocking := [finding for finding in findings if finding.blocks]:
        _block(test, blocking)
    elif case.status not in ("passing", "fixed"):
        SubElement(test, "skipped", message=f"{case.status}, not blocking: {words.counts(case)}")
    if case.replayed:
        SubElement(test, "system-out").text = "Replayed from its recording, and not run live."
    return test


def _block(test: Element, findings: list[Finding]) -> None:
    worst = findings[0]
    tag = "error" if worst.kind in UNMEASURED else "failure"
    message = shortened(worst.rule or worst.message or worst.kind, 300)
    lines = (line for f in findings for line in (f.message, f.rule, f.detail, f.help) if line)
    SubElement(test, tag, type=worst.kind, message=_xml(message)).text = _xml("\n".join(lines))


def _totals(tests: list[Element]) -> dict[str, str]:
    tags = Counter(child.tag for test in tests for child in test)
    return {"tests": str(len(tests))} | {name: str(tags[tag]) for name, tag in _TOTALS.items()}


def _xml(text: str) -> str:
    return _FORBIDDEN.sub("\ufffd", for_terminal(text))
