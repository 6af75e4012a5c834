import csv
import io
import zipfile
from datetime import date, datetime, time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.errors import InputError
from gate.syntax.lists import join_list, split_list
from gate.syntax.tables import read_tables
from tests.fuzz.seeds import DIVIDER
from tests.fuzz.targets import as_workbook
from tests.support.gates import workbook

CELLS = st.text(st.sampled_from("ab é,;|\t\n\"'#=“"), max_size=8).map(str.strip)
ROWS = st.lists(st.tuples(CELLS, CELLS).map(lambda cells: ["x", *cells]), max_size=4)
HEADER = ["id", "input", "must_not"]


def known(cell):
    return cell if cell in HEADER else None


def rows_of(data, file="f.csv"):
    (table,) = read_tables(data, file, known)
    assert not table.problems
    return [row.cells for row in table.rows]


@given(ROWS, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_any_cells_survive_any_separator(rows, separator, quoting):
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
        [HEADER, *rows]
    )
    assert rows_of(text.getvalue().encode()) == rows


@settings(max_examples=20)
@given(ROWS.map(lambda rows: [[cell.lstrip("=").strip("= \t\n") for cell in row] for row in rows]))
def test_any_cells_survive_a_workbook(rows):
    assert rows_of(workbook(("Cases", [HEADER, *rows])), "f.xlsx") == rows


@given(st.lists(st.text(min_size=1)))
def test_any_items_survive_a_list(items):
    assert split_list(join_list(items)) == items


@pytest.mark.parametrize(
    "cell", ["a, b c", "a;b c;", "a\nb c", "- a\n- b c", "• a,\n• b c", '"a", “b c”', ",a,,b c"]
)
def test_lists_as_people_type_them(cell):
    assert split_list(cell) == ["a", "b c"]


def test_an_item_in_quotes_keeps_its_separators():
    assert split_list('"a, b; ""c""", 5" nail') == ['a, b; "c"', '5" nail']


def test_a_cell_of_three_lines_keeps_them_and_later_rows_keep_their_numbers():
    (table,) = read_tables(b'id,input\r\n1,"a\r\nb\r\n\r\nc"\r\n2,d\r\n', "f.csv", known)
    assert table.rows == [(2, ["1", "a\nb\n\nc"]), (6, ["2", "d"])]


def test_a_row_of_the_wrong_length_is_reported_with_both_counts():
    (table,) = read_tables(b"id,input,must_not\n1,a,b,c\n2,a\n3,a,b,,\n", "f.csv", known)
    assert [str(problem).split("\n")[0] for problem in table.problems] == [
        "f.csv:2: error[row-length]: this row has 4 cells, and the header has 3",
        "f.csv:3: error[row-length]: this row has 2 cells, and the header has 3",
    ]
    assert table.rows == [(4, ["3", "a", "b"])]


@pytest.mark.parametrize("row", [b'1,"never closed\n2,b\n', b'1,"Hi" she said\n'])
def test_a_stray_quote_swallows_no_rows(row):
    with pytest.raises(InputError, match=r"f.csv:2: error\[syntax\]: a quoted cell"):
        read_tables(b"id,input\n" + row, "f.csv", known)


def test_a_workbook_gives_the_text_that_it_shows():
    values = [14, 12.5, 0.1 + 0.2, True, date(2025, 4, 15), time(15), datetime(2025, 4, 15, 9, 30)]
    data = workbook(("Cases", [["id", "input"], *([value, "x"] for value in values)]))
    assert [row[0] for row in rows_of(data, "f.xlsx")] == [
        *("14", "12.5", "0.3", "true", "2025-04-15", "15:00", "2025-04-15 09:30")
    ]


def test_a_cell_merged_down_applies_to_each_row():
    rows = [[], [None, *HEADER], [None, 1, "a", "refund"], [None, 2, "b"], [None, 3, "c"]]
    data = workbook(("Cases", rows), edit=lambda sheet: sheet.merge_cells("D3:D4"))
    assert [row[-1] for row in rows_of(data, "f.xlsx")] == ["refund", "refund", ""]


@pytest.mark.parametrize("value", ["#REF!", "=A1"])
def test_a_formula_without_a_result_is_not_an_empty_cell(value):
    with pytest.raises(InputError, match=r"f.xlsx:2:3: error\[formula\]"):
        read_tables(workbook(("Cases", [HEADER, [1, "a", value]])), "f.xlsx", known)


@pytest.mark.parametrize("data", [b"", b"id,input", b"\xd0\xcf\x11\xe0", b"PK\x03\x04"])
def test_a_damaged_workbook_is_refused(data):
    with pytest.raises(InputError, match=r"f.xlsx: error\[workbook\]"):
        read_tables(data, "f.xlsx")


def test_a_stray_cell_in_the_far_corner_is_refused_before_it_fills_memory():
    data = workbook(("Cases", [HEADER]), edit=lambda sheet: sheet.cell(100_000, 16_384, "x"))
    with pytest.raises(InputError, match="limit of 5,000,000 cells"):
        read_tables(data, "f.xlsx")


@pytest.mark.slow
def test_a_workbook_that_unpacks_too_far_is_refused():
    packed = io.BytesIO(workbook(("Cases", [HEADER])))
    with (
        zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as part,
    ):
        for _ in range(129):
            part.write(bytes(2**20))
    with pytest.raises(InputError, match="unpacked size is past the limit of 128 MB"):
        read_tables(packed.getvalue(), "f.xlsx")


def test_one_long_text_shared_by_many_cells_counts_each_time():
    cells = b'<row><c t="s"><v>0</v></c></row>' * 200
    sheet = b"<worksheet><sheetData>%b</sheetData></worksheet>" % cells
    shared = b"<sst><si><t>%b</t></si></sst>" % (b"x" * 2**20)
    with pytest.raises(InputError, match="unpacked size is past the limit"):
        read_tables(as_workbook(sheet + DIVIDER + shared), "f.xlsx")
