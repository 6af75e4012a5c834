"""The texts that a sheet requires of a reply or forbids, and the advice on a sheet's headings."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.commands.explain import explanation
from gate.suite import reply_texts
from gate.suite.columns import CHECK_COLUMNS, COLUMNS
from tests.suite.test_sheet_columns import CONFIG, LOOK, files, said, says, unlabelled, with_rides
from tests.support.gates import load, refusal, workbook


@pytest.mark.parametrize(
    ("cell", "checks", "is_doubtful"),
    [
        ('"Joliet, IL"', [says("Joliet, IL")], False),
        ("“late”, “sorry” and “soon”", [says("late"), says("sorry"), says("soon")], False),
        ('"a", "b" OR "c"', [{"any_of": [says("a"), says("b"), says("c")]}], False),
        ('- "a" / "b"\n- c', [{"any_of": [says("a"), says("b")]}, says("c")], False),
        *((cell, [says(cell)], False) for cell in ("42,000 lbs", "24/7", '"a": 1, "b": 2')),
        *((cell, [says(cell)], True) for cell in ("a, b", "a\nb", "a or b", "yes/no", "None")),
    ],
)
def test_required_texts(project, cell, checks, is_doubtful):
    suite = load(project, files({"Must say": cell}))
    assert unlabelled(suite.cases[0].case.data())["expect"] == [LOOK, *checks]
    assert said(suite.warnings) == [("one-text", "warning", "scenarios/c.csv:2:4")] * is_doubtful


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ('"booked" or "confirmed"', ["booked", "confirmed"]),
        ('paid; "booked" / "done"', ["paid", "booked", "done"]),
        ("'booked', 'confirmed'", ["booked", "confirmed"]),
        ("you're booked, it's confirmed.", ["you're booked", "it's confirmed"]),
        ('"use it or lose it", "No."', ["use it or lose it", "No."]),
        ("24/7, example.com/pay", ["24/7", "example.com/pay"]),
    ],
)
def test_forbidden_texts(project, cell, texts):
    suite = load(project, files({"Must not say": cell}))
    assert (suite.cases[0].case.data()["must_not"], suite.warnings) == ([*map(says, texts)], [])


@pytest.mark.parametrize("cell", ["booked or paid", "a, b OR c", "a / b", "booked/paid", "a | b"])
def test_a_forbidden_choice_is_never_taken_for_one_text(project, cell):
    problems = refusal(project, files({"Must not say": cell})).problems
    assert said(problems) == [("ambiguous-list", "error", "scenarios/c.csv:2:4")]


PIECES = st.lists(st.sampled_from([*"a1é,;/'. ", " or "]), min_size=1, max_size=6)


@given(st.lists(PIECES.map("".join), min_size=1, max_size=3))
def test_any_texts_in_double_quotes_are_read_as_they_are(texts):
    cell = ", ".join(f'"{text}"' for text in texts)
    assert [*reply_texts.required(cell)] == [*reply_texts.forbidden(cell)] == [*map(says, texts)]


@pytest.mark.parametrize("value", [datetime.date(2027, 1, 5), datetime.time(14, 30)])
@pytest.mark.parametrize("title", ["must say", "must not say"])
def test_a_date_that_is_looked_for_in_a_reply_is_warned_of(project, title, value):
    rows = [["id", "input", "expect", title], [1, "hi", "give a refund", value]]
    suite = load(project, {"gate.yaml": CONFIG, "scenarios/c.xlsx": workbook(("Cases", rows))})
    assert said(suite.warnings) == [("date-as-text", "warning", "scenarios/c.xlsx:2:4")]


def test_the_advice_on_a_heading_offers_every_column_that_it_could_be(project):
    (unused,) = load(project, files({"Outcome": "refund"})).warnings
    assert all(name in unused.help for name in (*CHECK_COLUMNS, "turns", "faults"))
    (unknown,) = refusal(project, files({}, CONFIG + "columns: {Outcome: xyz}")).problems
    assert all(name in unknown.help for name in COLUMNS)


def test_a_data_sheet_is_not_blamed_for_the_headings_of_the_cases_and_its_advice_works(project):
    cases = ("Cases", [["Lfd", "Text", "Bot should"], [1, "hi", "give a refund"]])
    book = {"scenarios/c.xlsx": workbook(cases, ("Rides", [["Ride", "Fare"], ["R-1", 4]]))}
    problems = refusal(project, {"gate.yaml": CONFIG} | book).problems
    (skipped,) = [one for one in problems if "[Rides]" in one.location.file]
    config = with_rides(skipped.help.partition("NAME: ")[2])
    config += "columns: {Lfd: id, Text: input, Bot should: expect}"
    suite = load(project, {"gate.yaml": config})
    assert (list(suite.cases[0].world.state["rides"]), suite.warnings) == (["R-1"], [])


def test_a_phrase_that_is_a_list_is_told_how_to_join_it(project):
    config = CONFIG + "  both: [{call: refund}, {call: get_ride}]"
    (problem,) = refusal(project, files({}, config)).problems
    assert "all_of" in problem.help
    assert "any_of" in problem.help


def test_a_rubric_is_explained_as_the_judges(project):
    lines = explanation(load(project, files({"Rubric": "Polite"})), reveal=False)
    assert "  Expected:       the judge finds: Polite" in lines
