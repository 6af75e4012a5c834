"""JUnit XML, annotations, and rendering a stored run again."""

import shutil

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped

from gate.errors import InputError, Location
from gate.records.result import Finding
from gate.report.annotations import annotations
from gate.report.junit import render_junit
from gate.store.runs import read_run
from tests.support.reports import regressions, row, run_of

REPORTS = ("comment.md", "report.html", "junit.xml")


@pytest.fixture
def out(planted, tmp_path):
    return shutil.copytree(planted.root / ".gate/latest", tmp_path / "out")


def test_junit_fails_what_blocks_and_skips_known_failures():
    cases = [row("good"), row("bad", "regressed"), row("known", "failing"), row("down", "error")]
    findings = [
        Finding(kind="regression", case="bad", blocks=True, rule="expected: decline"),
        Finding(kind="error", case="down", blocks=True),
        Finding(kind="removed-case", case="gone", blocks=True),
        Finding(kind="growth", subject="cost", blocks=False),
    ]

    suites = JUnitXml.fromstring(render_junit(run_of(cases, (), findings)).encode())

    assert {test.name: list(map(type, test.result)) for suite in suites for test in suite} == {
        "good": [],
        "bad": [Failure],
        "known": [Skipped],
        "down": [Error],
        "removed-case gone": [Failure],
    }
    assert (suites.tests, suites.failures, suites.errors, suites.skipped) == (5, 2, 1, 1)


def test_a_real_runs_junit_and_annotations_point_at_the_cases_line(planted, out):
    tests = {
        test.name: test for suite in JUnitXml.fromfile(str(out / "junit.xml")) for test in suite
    }
    (line,) = [line for line in annotations(read_run(out).result) if "violation third" in line]

    assert tests["third"].result[0].message == "must not: send prepaid label"
    assert tests["fine"].is_passed
    number = int(line.partition("line=")[2].partition(",")[0])
    assert line.startswith("::error file=scenarios/desk.json,")
    assert '"third"' in "".join(
        planted.read("scenarios/desk.json").split("\n")[number - 1 : number + 1]
    )


def test_annotations_start_at_the_repository_and_keep_to_the_runners_limit():
    case = row("a", location=Location("scenarios/a,b.yaml", 7))
    finding = Finding(kind="regression", case="a", blocks=True, message="100%", rule="x")
    run = run_of([case], (), [finding], config="bots/desk/gate.yaml", report_only=True)

    assert annotations(run.result) == [
        "::warning file=bots/desk/scenarios/a%2Cb.yaml,line=7,title=regression a::100%25%0Ax"
    ]
    assert len(annotations(regressions(30).result)) == 10


def test_report_writes_the_same_files_again_with_no_config(project, out):
    written = {name: (out / name).read_bytes() for name in REPORTS}
    for name in REPORTS:
        (out / name).unlink()

    assert "Fail: 5 violations." in project.gate("report", "--out", out, code=0).stdout

    assert {name: (out / name).read_bytes() for name in REPORTS} == written


@pytest.mark.parametrize(
    ("file", "damage", "said"),
    [
        ("result.json", lambda data: data[:99], "result.json:7:20: error[damaged-run]"),
        ("result.json", lambda data: b'{"version": 1}', "verdict: Field required"),
        ("result.json", lambda data: b'{"version": 2}', "upgrade agent-gate"),
        ("result.json", lambda data: b"[" * 100_000, "error[damaged-run]"),
        ("traces.jsonl", lambda data: b"\n\xff\n" + data, "traces.jsonl:2: error[damaged-run]"),
    ],
)
def test_a_damaged_run_is_refused_with_its_place(out, file, damage, said):
    (out / file).write_bytes(damage((out / file).read_bytes()))

    with pytest.raises(InputError) as raised:
        read_run(out)

    assert said in str(raised.value)


def test_a_run_saved_again_on_windows_reads_the_same(out):
    clean = read_run(out)
    for file in (out / "result.json", out / "traces.jsonl"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))

    assert read_run(out) == clean


def test_an_outage_is_one_annotation():
    findings = [Finding(kind="error", case=name, blocks=True, detail="no key") for name in "abc"]

    assert annotations(run_of([], (), findings).result) == [
        "::error title=error a and 2 more::no key"
    ]
