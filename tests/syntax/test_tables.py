import csv
import io
import zipfile
from datetime import date, datetime, time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.errors import InputError
from gate.syntax.lists import split_list
from gate.syntax.tables import read_tables
from tests.fuzz.seeds import DIVIDER
from tests.fuzz.targets import as_workbook
from tests.support.gates import workbook
from tests.support.lists import join_list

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
    "cell",
    [
        "a, b c",
        "a;b c;",
        "a\nb c",
        "- a\n- b c",
        "• a,\n• b c",
        '"a", “b c”',
        ",a,,b c",
        "1. a\n2) b c",
        "•a\n– b c",
    ],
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
    (table,) = read_tables(workbook(("Cases", [HEADER, [1, "a", value]])), "f.xlsx", known)
    assert [(one.code, str(one.location)) for one in table.problems] == [("formula", "f.xlsx:2:3")]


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


@pytest.mark.parametrize("item", ["over $1,000", "42,50 €", "1.5 kg", 'say "no, sorry; bye"'])
def test_numbers_and_quotations_are_not_split(item):
    assert split_list(f"{item}, b") == [item, "b"]


def test_a_formatted_cell_has_the_text_that_it_shows_and_the_value_that_it_stores():
    cells = [
        (0.15, "0%", "15%", 0.15),
        (0.125, "0.0%", "12.5%", 0.125),
        (1200.5, '"$"#,##0.00', "$1,200.50", 1200.5),
        (42.5, "#,##0.00\\ [$€-407]", "42.50 €", 42.5),
        (-3, "0.00_);[Red](0.00)", "(3.00)", -3),
        (2.675, "0.00", "2.68", 2.675),
        (123, "00000", "00123", "00123"),
        (0.5, "# ?/?", "0.5", 0.5),
        ("12345", "@", "12345", "12345"),
        ("1E5", "General", "1E5", "1E5"),
        ("1.10", "General", "1.10", "1.10"),
        ("12", "General", "12", 12),
        ("a_x000D_\nb", "General", "a\nb", "a\nb"),
    ]

    def set_formats(sheet):
        for row, (_, code, *_) in enumerate(cells, 2):
            sheet.cell(row, 1).number_format = code

    data = workbook(("Cases", [HEADER, *([cell[0]] for cell in cells)]), edit=set_formats)
    (table,) = read_tables(data, "f.xlsx", known)
    assert [(row.cells[0], table.value(row, 0)) for row in table.rows] == [c[2:] for c in cells]


def test_a_formula_gives_its_saved_result_even_if_that_is_empty():
    sheet = b"""<worksheet><sheetData><row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>
        <row><c><f>1+1</f><v>2</v></c><c t="str"><f>""</f><v></v></c></row>
        </sheetData></worksheet>"""
    shared = b"<sst><si><t>id</t></si><si><t>input</t></si></sst>"
    assert rows_of(as_workbook(sheet + DIVIDER + shared), "f.xlsx") == [["2", ""]]


def test_an_ods_file_is_read_with_a_warning_about_formats():
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in (HEADER, ["1", "Où ?", "refund"])
    )
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body><office:spreadsheet>"
            f'<table:table table:name="Cases">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    (table,) = read_tables(packed.getvalue(), "f.ods", known)
    assert table.rows == [(2, ["1", "Où ?", "refund"])]
    assert [one.code for one in table.warnings] == ["plain-cells"]


def test_an_xls_file_is_read():
    import xlwt

    book, rows = xlwt.Workbook(), [HEADER, [1, "Où ?", "refund"]]
    sheet = book.add_sheet("Cases")
    for row, cells in enumerate(rows):
        for column, value in enumerate(cells):
            sheet.write(row, column, value)
    book.save(saved := io.BytesIO())
    assert rows_of(saved.getvalue(), "f.xls") == [["1", "Où ?", "refund"]]
