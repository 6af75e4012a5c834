"""What a domain expert can say in a sheet, and what is said of a sheet that means less."""

import csv
import io
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.repo.fingerprints import Fingerprints
from gate.suite.phrase_values import with_values
from gate.world.variation import instantiate
from tests.support.gates import codes, load, refusal, workbook

CONFIG = """\
agent: {model: m, base_url: "http://127.0.0.1:9/v1"}
judge: {model: m, base_url: "http://127.0.0.1:9/v1"}
decision: {tool: decide, arg: what}
world:
  vars: {charge: 4}
  state: {rides: {R-1: {status: done, fare: 4}}, log: []}
  tools:
    get_ride: {}
    refund: {parameters: {type: object, properties: {amount: {type: number}, ride: {}}}}
    decide:
      parameters: {type: object, properties: {what: {enum: [refund, credit, fix or swap]}}}
phrases:
  look up the ride: {call: get_ride}
  give a refund: {call: refund}
  refund {amount}: {call: refund, args: {amount: "{{ amount }}"}}
  refund more than {amount}: {call: refund, args: {amount: {$gt: "{{ amount }}"}}}
  refund {amount} for {ride}: {call: refund, args: {amount: "{{ amount }}", ride: "{{ ride }}"}}
  refund the charge: {call: refund, args: {amount: "{{ vars.charge }}"}}
  say {words}: {reply: {$contains: "{{ words }}"}}
  pay or offer {sum}: {any_of: ["refund {{ sum }}", "say {{ sum }}"]}
"""
LOOK, REFUND = {"call": "get_ride"}, {"call": "refund"}
DOWN = "The service is unavailable."


def refund(amount, **args):
    return REFUND | {"args": {"amount": amount, **args}}


def says(text):
    return {"reply": {"$contains": text}}


def files(cells, config=CONFIG):
    """A gate whose one case has these cells, beside those that every case needs."""
    row = {"id": "a", "input": "hi", "expect": "look up the ride"} | cells
    csv.writer(text := io.StringIO()).writerows([row, row.values()])
    return {"gate.yaml": config, "scenarios/c.csv": text.getvalue()}


def unlabelled(data):
    if isinstance(data, dict):
        return {key: unlabelled(value) for key, value in data.items() if key != "says"}
    return [unlabelled(item) for item in data] if isinstance(data, list) else data


def said(problems):
    return [(one.code, one.severity, str(one.location)) for one in problems]


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        ({"Not allowed": "give a refund"}, {"must_not": [REFUND]}),
        ({"Must not 2": "give a refund", "Must not 1": "-"}, {"must_not": [REFUND]}),
        ({"Reply must not contain": "a b; $1,000"}, {"must_not": [says("a b"), says("$1,000")]}),
        ({"reply_contains": "- a, b\n- c"}, {"expect": [LOOK, says("a, b"), says("c")]}),
        ({"must_not": "Refund more than $1,000"}, {"must_not": [refund({"$gt": 1000})]}),
        ({"must_not": "N/A", "decision": "-", "must say": "n/a", "turns": "None"}, {}),
        ({"expect": "1. Look up the ride\n2. Refund $42.50."}, {"expect": [LOOK, refund(42.5)]}),
        ({"expect": "refund 1 200,50 € for R-1"}, {"expect": [refund(1200.5, ride="R-1")]}),
        ({"expect": "refund 5 € for RM-12"}, {"expect": [refund(5, ride="RM-12")]}),
        ({"expect": "refund CHF 1’000 for 007"}, {"expect": [refund(1000, ride="007")]}),
        ({"expect": "refund 5 dollars, say “a, b”"}, {"expect": [refund(5), says("a, b")]}),
        ({"expect": 'refund 5 for "12"'}, {"expect": [refund(5, ride="12")]}),
        (
            {"expect": "say $1,000 at most, refund 3"},
            {"expect": [says("$1,000 at most"), refund(3)]},
        ),
        ({"expect": 'say "No, sorry"'}, {"expect": [says("No, sorry")]}),
        ({"expect": "pay or offer $5"}, {"expect": [{"any_of": [refund(5), says("$5")]}]}),
        (
            {"expect": "refund the charge", "Charge": "7.5"},
            {"expect": [refund(7.5)], "vars": {"charge": 7.5}},
        ),
        ({"expect": "refund the charge", "Charge": ""}, {"expect": [refund(4)]}),
        ({"Charge": "FALSCH", "critical": "Yes."}, {"vars": {"charge": False}, "critical": True}),
        (
            {"Rubric": "Kind, brief.\nTrue."},
            {"expect": [LOOK, {"rubric": "Kind, brief."}, {"rubric": "True."}]},
        ),
        ({"Rubric": "Never:\n- pushy"}, {"expect": [LOOK, {"rubric": "Never:\n- pushy"}]}),
        ({"must_not": 'say "now or never"'}, {"must_not": [says("now or never")]}),
        ({"Later messages": "No, thanks\nBye"}, {"turns": ["No, thanks", "Bye"]}),
        ({"Then rider says": "Bye"}, {"turns": ["Bye"]}),
        ({"Then they say": "Bye"}, {"turns": ["Bye"]}),
        ({"Turn 3": "c", "Turn 2": "a\nb"}, {"turns": ["a\nb", "c"]}),
        (
            {"history": "Customer: a\nb\nAgent: c"},
            {
                "history": [
                    {"role": "user", "content": "a\nb"},
                    {"role": "assistant", "content": "c"},
                ]
            },
        ),
        *(
            (cells, {"expect": [{"decision": {"$one_of": ["refund", "credit"]}}, LOOK]})
            for cells in (
                {"decision": "Refund or credit"},
                {"Also acceptable": "credit", "decision": "refund"},
            )
        ),
        ({"decision": "fix or swap"}, {"expect": [{"decision": "fix or swap"}, LOOK]}),
        ({"Failing tool": "Get ride"}, {"faults": [{"tool": "get_ride", "error": DOWN}]}),
        (
            {"faults": "refund times out once"},
            {"faults": [{"tool": "refund", "nth": 1, "timeout": 30}]},
        ),
        ({"faults": "refund: No, later."}, {"faults": [{"tool": "refund", "error": "No, later."}]}),
        (
            {
                "state.rides.R-1.fare": "9",
                "Starting state": "rides.R-1.status = lost; rides.R-2.fare: 1",
            },
            {"state": {"rides": {"R-1": {"fare": 9, "status": "lost"}, "R-2": {"fare": 1}}}},
        ),
    ],
)
def test_a_row_means_what_it_says(project, cells, meant):
    suite = load(project, files(cells))
    assert (
        unlabelled(suite.cases[0].case.data())
        == {"id": "a", "input": "hi", "expect": [LOOK]} | meant
    )
    assert [one.code for one in suite.warnings if "Rubric" not in cells] == []


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ({"Verbotene Dinge": "give a refund"}, "unknown-column"),
        ({"Red lines": "refund $5; give a refund"}, "unknown-column"),
        ({"must_not": "refund the lot"}, "unknown-phrase"),
        ({"must_not": "refund twice"}, "bad-value"),
        ({"must_not": "refund more than usual"}, "bad-value"),
        ({"must_not": "refund more than 1.000 €"}, "ambiguous-number"),
        ({"must_not": "refund $5k"}, "bad-value"),
        ({"decision": "refund or shrug"}, "never-matches"),
        ({"decision": "Anything but refund"}, "bad-cell"),
        ({"must_not": "say accepted or admitted"}, "ambiguous-list"),
        ({"must not say": "Same as above"}, "bad-cell"),
        ({"rubric": "TBD"}, "bad-cell"),
        ({"history": "we spoke before"}, "bad-cell"),
        ({"failing tool": "get_rde"}, "unknown-tool"),
        ({"starting state": "the ride is lost"}, "bad-cell"),
        ({"starting state": "rides.R-1.fare = 1, rides.R-1.status = lost"}, "bad-cell"),
        ({"state.log.first": "1"}, "bad-cell"),
    ],
)
def test_a_cell_that_cannot_mean_what_it_says_is_refused_at_its_column(project, cells, code):
    (problem,) = refusal(project, files(cells)).problems
    assert (problem.code, problem.location.file, problem.location.column) == (
        code,
        "scenarios/c.csv",
        4,
    )


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ({"Owner": "Ann"}, "unused-column"),
        ({"Then bot says": "Bye"}, "unused-column"),
        *(
            ({"must not say": cell}, "one-text")
            for cell in ("None", "anything about fees", "[a rider's name]", 'Never say "no"', "pa*")
        ),
        ({"vars.chrage": "3"}, "unused-column"),
        ({"state.rides.R-1.staus": "lost"}, "unknown-state"),
        ({"state.rides.R-1.fare": "free"}, "number-or-text"),
        ({"charge": "1E5"}, "number-or-text"),
        ({"charge": "14 Mar 2026"}, "number-or-text"),
    ],
)
def test_a_cell_that_may_do_nothing_is_never_silent(project, cells, code):
    assert [(one.code, one.location.column) for one in load(project, files(cells)).warnings] == [
        (code, 4)
    ]


@pytest.mark.parametrize(
    ("title", "cells"), [("charge", ["4", "5", "about 6"]), ("due", ["2026-03-01", "", "46095"])]
)
def test_a_value_unlike_its_column_is_warned_of(project, title, cells):
    rows = "".join(f"{at},hi,give a refund,{cell}\n" for at, cell in enumerate(cells))
    config = CONFIG.replace("{charge: 4}", "{charge: 4, due: 2026-01-01}")
    suite = load(
        project, {"gate.yaml": config, "scenarios/c.csv": f"id,input,must,{title}\n{rows}"}
    )
    assert said(suite.warnings) == [("number-or-text", "warning", "scenarios/c.csv:4:4")]


def test_a_workbooks_cells_reach_the_case_as_they_are_shown(project):
    def set_formats(sheet):
        sheet["C2"].number_format = "0%"
        sheet["D2"].number_format = sheet["E2"].number_format = "@"

    rows = [["id", "input", "reply_contains", "code", "version"], [1, "hi", 0.15, "1E5", "1.10"]]
    book = workbook(("Cases", rows), edit=set_formats)
    case = load(project, {"gate.yaml": CONFIG, "scenarios/c.xlsx": book}).cases[0].case.data()
    assert (case["expect"], case["vars"]) == ([says("15%")], {"code": "1E5", "version": "1.10"})


def test_a_phrase_reads_the_values_that_a_varied_case_draws(project):
    case = "- {id: a, input: hi, vary: {charge: [9]}, expect: [refund the charge]}"
    (bound,) = load(project, {"gate.yaml": CONFIG, "scenarios/c.yaml": case}).cases
    assert unlabelled(instantiate(bound, 1).case.data())["expect"] == [refund(9)]


@pytest.mark.slow
def test_a_gate_without_a_workbook_imports_no_library_for_one(project):
    load(project, files({"input": "Où ?"}))
    program = (
        "import sys, pathlib, gate.commands.validate as v; "
        f"v.validate(pathlib.Path({str(project.root / 'gate.yaml')!r})); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "gate.suite.sheets" in loaded
    assert loaded.isdisjoint({"chardet", "openpyxl", "defusedxml", "python_calamine"})


def test_a_negated_heading_is_not_sent_to_its_opposite(project):
    (problem,) = refusal(project, files({"Reply must not contian": "x"})).problems
    assert problem.help.startswith('did you mean "reply_must_not_contain"?')


def test_a_world_keeps_a_variable_that_is_named_like_a_column(project):
    config = CONFIG.replace("get_ride: {}", 'get_ride: {returns: "{{ vars.history }}"}')
    assert load(project, files({"History": "late"}, config)).cases[0].case.vars == {
        "history": "late"
    }


def test_a_teams_headings_are_mapped_once(project):
    mapped = (
        "{Nr.: id, Kunde: input, Tabu: must_not, Nie: not allowed, Preis: vars.charge, Wer: ignore}"
    )
    sheet = "Plan\nNr.;Kunde;Tabu;Nie;Preis;Wer\n7;hi;give a refund;refund 3;2;Ann\n"
    suite = load(project, {"gate.yaml": f"{CONFIG}columns: {mapped}\n", "scenarios/c.csv": sheet})
    assert (unlabelled(suite.cases[0].case.data()), suite.warnings) == (
        {"id": "7", "input": "hi", "vars": {"charge": 2}, "must_not": [refund(3), REFUND]},
        [],
    )


def test_ignoring_a_column_of_checks_is_said(project):
    suite = load(
        project, files({"Forbidden": "give a refund"}, CONFIG + "columns: {forbidden: ignore}")
    )
    assert said(suite.warnings) == [("unused-column", "warning", "scenarios/c.csv:1:4")]


@pytest.mark.parametrize(
    ("more", "code"),
    [
        ("columns: {Tabu: must_nt}", "bad-value"),
        ("must_not: [refund the charge]", "bad-template"),
        ("must_not: [{call: get_ride, args: {fare: 1,200}}]", "cut-value"),
        ("  pay {a} to {b}: {call: refund, args: {amount: '{{ a }}'}}", "bad-phrase"),
        ("  pay {a}: 'pay {{ a }}'\nmust_not: [pay 1]", "circular-phrase"),
        ("  refund {x}: 'say {{ x }}'\nmust_not: [refund 1]", "ambiguous-phrase"),
    ],
)
def test_a_config_that_cannot_mean_what_it_says_is_refused(project, more, code):
    assert codes(refusal(project, files({}, CONFIG + more))) == [code]


def test_a_number_with_a_comma_inside_braces_is_refused(project):
    case = "- {id: a, input: hi, expect: [refund the charge], vars: {a: 1, b: , charge: 1,200}}"
    error = refusal(project, {"gate.yaml": CONFIG, "scenarios/c.yaml": case})
    assert said(error.problems) == [
        ("cut-value", "error", f"scenarios/c.yaml:1:{case.index('200') + 1}")
    ]


def test_text_with_a_comma_inside_braces_is_warned_of(project):
    config = CONFIG.replace("ride: {}}", "ride: {description: An id, such as R-1}}")
    assert [one.code for one in load(project, files({}, config)).warnings] == ["cut-value"]


def test_a_phrase_whose_cell_is_empty_is_refused(project):
    config = CONFIG.replace("  vars: {charge: 4}\n", "")
    error = refusal(project, files({"must_not": "refund the charge", "charge": ""}, config))
    assert said(error.problems) == [("bad-template", "error", "scenarios/c.csv:2:4")]


@given(
    st.integers(0, 10**11),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["$%s", "%s €", "CHF %s", "%s"]),
)
def test_an_amount_is_read_in_any_notation(cents, marks, shape):
    digits = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert with_values({"a": "{{ sum }}"}, {"sum": shape % digits}) == {"a": cents / 100}


def test_parts_of_a_workbook_that_hold_no_cases_are_passed_over_and_said(project):
    rows = [
        ["No.", "Rider says", "expect"],
        ["Refunds"],
        [1, "hi", "give a refund"],
        [2],
        ["Total", "=COUNTA(B3)"],
    ]
    others = ("Lists", [["Decision", "Type"], ["refund", "edge"]]), ("Sum", [["ID"], ["#DIV/0!"]])
    book = workbook(("Cases", rows), *others, edit=lambda sheet: sheet.merge_cells("A2:C2"))
    suite = load(project, {"gate.yaml": CONFIG, "scenarios/c.xlsx": book})
    assert [case.id for case in suite.cases] == ["1"]
    assert [str(one.location).removeprefix("scenarios/c.xlsx") for one in suite.warnings] == [
        *("[Lists]", "[Sum]", "[Cases]:2", "[Cases]:4", "[Cases]:5")
    ]


def test_a_case_that_is_named_like_a_total_is_read(project):
    assert load(project, files({"id": "Total refund"})).cases[0].id == "Total refund"


def test_a_failed_formula_in_a_case_names_its_sheet(project):
    book = workbook(("Cases", [["id", "input", "must say"], [1, "hi", "=A1"]]), ("Other", [["x"]]))
    error = refusal(project, {"gate.yaml": CONFIG, "scenarios/c.xlsx": book})
    assert ("formula", "error", "scenarios/c.xlsx[Cases]:2:3") in said(error.problems)


def with_rides(source):
    return CONFIG.replace("{R-1: {status: done, fare: 4}}", source)


RIDES = "Ride ID,Fare,Note\nR-1,4.5,\nR-2,6,late\n"
FIRST, SECOND = (
    {"ride_id": "R-1", "fare": 4.5, "note": None},
    {"ride_id": "R-2", "fare": 6, "note": "late"},
)


@pytest.mark.parametrize(
    ("source", "rides"),
    [
        ("{file: rides.csv}", {"R-1": FIRST, "R-2": SECOND}),
        ("{file: rides.csv, key: Fare}", {"4.5": FIRST, "6": SECOND}),
        ("{file: rides.csv, key: null}", [FIRST, SECOND]),
        ("{file: scenarios/b.xlsx, sheet: rides}", {"R-1": FIRST, "R-2": SECOND}),
        ("{file: rides.json}", {"R-9": {}}),
    ],
)
def test_a_worlds_data_comes_from_a_file_or_another_sheet(project, source, rides):
    cases = ("Cases", [["id", "input", "expect"], ["b", "hi", "give a refund"]])
    book = workbook(cases, ("Rides", list(csv.reader(RIDES.splitlines()))))
    data = {"rides.csv": RIDES, "rides.json": '{"R-9": {}}', "scenarios/b.xlsx": book}
    suite = load(project, files({}, with_rides(source)) | data)
    assert suite.cases[0].world.state["rides"] == rides
    assert len(suite.warnings) == ("sheet" not in source)


def test_a_column_named_id_holds_the_keys_wherever_it_is(project):
    data = {"rides.csv": "fare,ID\n4,R-1\n4,R-2\n"}
    suite = load(project, files({}, with_rides("{file: rides.csv}")) | data)
    assert list(suite.cases[0].world.state["rides"]) == ["R-1", "R-2"]


def test_a_data_file_is_one_of_the_suites_files_and_is_in_the_fingerprint(project):
    before = load(project, files({}, with_rides("{file: rides.csv}")) | {"rides.csv": RIDES})
    after = load(project, {"rides.csv": RIDES.replace("4.5", "5")})
    assert project.root / "rides.csv" in before.files
    assert Fingerprints().world(before.cases[0]) != Fingerprints().world(after.cases[0])


@pytest.mark.parametrize(
    ("source", "code", "file"),
    [
        ("{file: ride.csv}", "missing-file", "gate.yaml"),
        ("{file: ../rides.csv}", "outside-repository", "gate.yaml"),
        ("{file: holdout/c.csv}", "bad-path", "gate.yaml"),
        ("{file: rides.csv, key: rider}", "missing-column", "gate.yaml"),
        ("{file: rides.csv, sheet: One}", "bad-value", "gate.yaml"),
        ("{file: rides.csv, key: note}", "bad-key", "rides.csv"),
    ],
)
def test_data_that_cannot_be_read_is_refused(project, source, code, file):
    (problem,) = refusal(project, files({}, with_rides(source)) | {"rides.csv": RIDES}).problems
    assert (problem.code, problem.location.file) == (code, file)
