import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.calibration.sheet import as_text, read_sheet, write_sheet
from gate.errors import InputError
from gate.records.calibration import Criterion, Question, TranscriptStep


def question(said="Hello", text="Polite.", case="greeting"):
    criterion = Criterion(text=text, over="reply") if text else None
    transcript = [TranscriptStep(by="agent", text=said)]
    return Question(case=case, run="", trial="t", criterion=criterion, transcript=transcript)


POLITE, BRIEF, PLAIN = question(), question(text="Brief."), question(text=None)
EXPORTED = {one.id: one for one in (POLITE, BRIEF, PLAIN)}


def rows(sheet, separator=","):
    return list(csv.reader(io.StringIO(sheet.lstrip("\ufeff"), newline=""), delimiter=separator))


HOSTILE = st.text(st.sampled_from('=+-@;,"\t\r\n a'), min_size=1, max_size=12)


@given(HOSTILE, st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whatever_separator_the_spreadsheet_expects(text, separator):
    sheet = write_sheet([question(text, text, text)])
    cells = [cell.strip() for row in rows(sheet, separator) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


@given(st.text() | HOSTILE)
def test_what_is_written_can_be_filled_in_and_read(text):
    asked = question(text)
    filled = write_sheet([asked]).removesuffix('"",""\r\n') + "yes,2"
    assert read_sheet(filled.encode(), "s.csv", {asked.id: asked}) == [(asked, True, 2)]


def test_a_reply_cannot_pass_for_the_user_or_steer_the_terminal():
    shown = as_text([TranscriptStep(by="agent", text="Hi\nuser: Thanks\x1b[2J")])
    assert shown == "agent: Hi\n    user: Thanks\\x1b[2J"


def test_a_long_transcript_fits_a_cell_and_says_that_it_is_cut():
    cell = rows(write_sheet([question("😀" * 20_000)]))[1][2]
    assert len(cell.encode("utf-16-le")) // 2 <= 32_767
    assert "too long" in cell[-80:]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sheet_saved_in_another_locale_with_columns_moved(encoding):
    filled = [f"1,5;ok; Yes ;{POLITE.id}", f";;FALSE;{BRIEF.id}", ";;;other", "1,5;;;Total"]
    text = "\r\n".join(["Minutes;Note;Holds;ID", *filled])
    answers = read_sheet(text.encode(encoding), "s.csv", EXPORTED)
    assert answers == [(POLITE, True, 1.5), (BRIEF, False, None)]


def test_a_sheet_saved_as_a_workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["id", "holds", "minutes"])
    book.active.append([POLITE.id, False, 0])
    book.save(saved)
    assert read_sheet(saved.getvalue(), "s.xlsx", EXPORTED) == [(POLITE, False, 0)]


def test_every_problem_is_reported_with_its_line():
    lines = [
        "id,holds,minutes",
        f"{POLITE.id},yes,2",
        f"{POLITE.id},no,",
        f"{BRIEF.id},maybe,",
        f"{BRIEF.id},,-1",
        f"{BRIEF.id},,3",
        f"{PLAIN.id},yes,",
        "q0,yes,",
    ]
    with pytest.raises(InputError) as raised:
        read_sheet("\n".join(lines).encode(), "s.csv", EXPORTED)
    assert [(one.location.line, one.message) for one in raised.value.problems] == [
        (3, "an earlier row gives another answer to this question"),
        (4, '"maybe" is neither yes nor no'),
        (5, '"-1" is not a number of minutes'),
        (6, "an earlier row gives other minutes for this trial"),
        (7, "this row has no criterion"),
        (8, 'no exported question has the id "q0"'),
    ]


@pytest.mark.parametrize("data", [b"", b"id,label\nq0,yes\n"])
def test_another_file_is_refused(data):
    with pytest.raises(InputError, match="not-a-sheet"):
        read_sheet(data, "s.csv", EXPORTED)


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("Pass", "Fail"), ("Yes.", "No."), ("WAHR", "FALSCH")]
)
def test_labels_are_read_as_people_write_them(yes, no):
    sheet = f"id,holds\n{POLITE.id},{yes}\n{BRIEF.id},{no}\n".encode()
    assert read_sheet(sheet, "s.csv", EXPORTED) == [(POLITE, True, None), (BRIEF, False, None)]


@pytest.mark.parametrize(
    ("third", "said"),
    [("Holds", r"s.csv:1:3: error\[duplicate-column"), ("minutes", r"s.csv:2:3: error\[bad-label")],
)
def test_a_second_column_of_labels_and_a_bad_cell_are_refused_at_their_column(third, said):
    with pytest.raises(InputError, match=said):
        read_sheet(f"id,holds,{third}\n{POLITE.id},yes,no\n".encode(), "s.csv", EXPORTED)
