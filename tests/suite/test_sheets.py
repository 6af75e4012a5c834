import csv
import io

import pytest

from tests.support.gates import CONFIG, codes, load, places, refusal, workbook

HEADER = ["case_id", "customer_message", "days", "expected_decision", "expect", "must_not", "tags"]
ROWS = [
    ["R-1", 'Torn; "badly",\nrefund {{ me }}', "9", "approve", "send label, refund", "", "a, b"],
    ["007", "Où est ma taille ?", "0123", "decline", "", "refund, say sorry, then thanks", ""],
]


def saved(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def with_lists(separator):
    rows = [[*row] for row in ROWS]
    rows[0][4], rows[0][6] = separator.join(["send label", "refund"]), separator.join("ab")
    return saved([HEADER, *rows]).encode()


READS_VARS = CONFIG.replace("refund: {}", 'refund: {returns: "{{ vars }}"}')
CLEAN = saved([HEADER, *ROWS])
TITLED = [["Cases, by the returns team"], [], ["Input", "from support"][::-1], HEADER, *ROWS]
SYNONYMS = ["ID", " Input ", "DAYS", "decision", "Required Actions", "Must-Not", "Tags"]
SAVED = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.CSV": CLEAN.encode("cp1252"),
    "unicode.tsv": saved([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "unicode.txt": saved([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "semicolons.csv": saved([HEADER, *ROWS], delimiter=";").encode(),
    "declared.csv": ("sep=;\r\n" + saved([HEADER, *ROWS], delimiter=";")).encode(),
    "quoted.csv": saved([HEADER, *ROWS], quoting=csv.QUOTE_ALL).encode(),
    "padded.csv": saved([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '" , "').encode(),
    "titled.csv": saved(TITLED, delimiter=";").encode(),
    "gaps.csv": saved([["", *r, "", ""] for r in (HEADER, [""] * 7, *ROWS, [" "] * 7)]).encode(),
    "repeated-header.csv": saved([HEADER, ROWS[0], HEADER, ROWS[1]]).encode(),
    "reordered.csv": saved([row[::-1] for row in (HEADER, *ROWS)]).encode(),
    "synonyms.csv": saved([SYNONYMS, *ROWS]).encode(),
    "camel.csv": saved(
        [["caseId", "userMessage", *HEADER[2:5], "mustNot", "tags"], *ROWS]
    ).encode(),
    "shouted.csv": CLEAN.replace("send label", "SEND  Label.").encode(),
    "lines.csv": with_lists("\n"),
    "list-semicolons.csv": with_lists("; "),
    "book.xlsx": workbook(("Cases", [HEADER, *ROWS])),
    "titled.xlsx": workbook(("Cases", TITLED), ("Empty", [])),
    "two-sheets.xlsx": workbook(("One", [HEADER, ROWS[0]]), ("Two", [HEADER, ROWS[1]])),
}
SEND, REFUND = {"call": "send_label", "says": "send label"}, {"call": "refund", "says": "refund"}
SORRY = {"reply": {"$regex": "sorry.*thanks"}, "says": "say sorry, then thanks"}
EXPECTED = [
    {
        "id": "R-1",
        "input": 'Torn; "badly",\nrefund {{ me }}',
        "vars": {"days": 9},
        "expect": [{"decision": "approve"}, SEND, REFUND],
        "tags": ["a", "b"],
    },
    {
        "id": "007",
        "input": "Où est ma taille ?",
        "vars": {"days": "0123"},
        "expect": [{"decision": "decline"}],
        "must_not": [REFUND, SORRY],
    },
]


@pytest.mark.parametrize("name", SAVED)
def test_however_a_sheet_is_saved_it_gives_the_same_cases(project, name):
    suite = load(project, {f"scenarios/{name}": SAVED[name]})
    assert [bound.case.data() for bound in suite.cases] == EXPECTED


def test_lock_files_are_passed_over(project):
    litter = ["~$cases.xlsx", ".~lock.cases.csv#", "._cases.csv", ".DS_Store", "README.md"]
    files = {f"scenarios/{name}": b"\0\1" for name in litter}
    suite = load(project, files | {"scenarios/cases.csv": CLEAN.encode(), "gate.yaml": READS_VARS})
    assert (len(suite.cases), suite.warnings) == (2, [])


@pytest.mark.parametrize(
    "title",
    [
        "must_nt",
        "Musnt not",
        "requried actions",
        "expected",
        "Expected reply",
        "should not",
        "decison",
        "forbiden",
        "Don't",
        "critcal",
        "Not permitted",
        "Avoid",
        "Pass criteria",
        "Ideal answer",
    ],
)
def test_a_misspelt_check_column_is_an_error_and_no_variable(project, title):
    error = refusal(project, {"scenarios/c.csv": f"id,input,expect,{title}\n1,a,refund,refund\n"})
    assert places(error) == [("unknown-column", "scenarios/c.csv:1")]
    assert error.problems[0].location.column == 4
    assert 'name it "vars.' in error.problems[0].help


def test_other_columns_are_variables_and_any_name_can_be_made_one(project):
    header = "id,input,expect,Order Facts,vars.expected_delivery,mustard,gift,description"
    suite = load(project, {"scenarios/c.csv": f"{header}\n1,a,refund,late,2025-04-15,,TRUE,d\n"})
    assert suite.cases[0].case.vars == {
        "order_facts": "late",
        "expected_delivery": "2025-04-15",
        "mustard": "",
        "gift": True,
        "description": "d",
    }


@pytest.mark.parametrize(
    ("cell", "warns"),
    [
        *(
            (cell, True)
            for cell in ("12,5", "1,234.5", "1 234,5", "$12", "15%", "１２．５", "01/02/2025")
        ),
        *((cell, False) for cell in ("12.5", "0123", "2025-04-15", "9 days", "A-12", "1.2.3")),
    ],
)
def test_a_number_or_date_in_a_local_form_is_never_guessed(project, cell, warns):
    sheet = f"id;input;expect;fact\n1;12,5;refund;{cell}\n2;a;refund;{cell}\n"
    suite = load(project, {"gate.yaml": READS_VARS, "scenarios/c.csv": sheet})
    assert str(suite.cases[0].case.vars["fact"]) == cell
    assert [str(one.location) for one in suite.warnings] == ["scenarios/c.csv:2:4"] * warns


def test_columns_for_settings(project):
    header = "id,input,reply_contains,trials,critical,notes,draft"
    (bound,) = load(project, {"scenarios/c.csv": f'{header}\n1,a,"1,200",3,yes,n,FALSE\n'}).cases
    assert (bound.case.trials, bound.case.critical, bound.case.notes) == (3, True, "n")
    assert bound.case.expect[0].reply == {"$contains": "1,200"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,input,message,expect\n1,a,b,refund", ["duplicate-column"]),
        ("id,input,decision\n1,a,#REF!", ["formula"]),
        ("id,input,,expect\n1,a,b,refund", ["bad-column"]),
        ("name,input,expect\n1,a,refund", ["missing-column"]),
        ("1,a,refund\n2,b,refund", ["missing-column", "missing-column", "unknown-column"]),
        ("id,input,facts\n1,a,b\n2,a,b", ["no-checks"]),
        ("id,input,expect\n1,a,\n,b,refund\n3,,refund", ["no-checks", "bad-value", "missing-key"]),
        ("id,input,expect\n1,a, b,refund\n2,a,refnd", ["row-length", "unknown-phrase"]),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_the_cause(project, text, expected):
    assert codes(refusal(project, {"scenarios/c.csv": text})) == expected


def test_a_cell_that_reads_as_one_phrase_or_as_two_is_refused(project):
    config = CONFIG + "  send label, refund: {reply: both}\n"
    sheet = 'id,input,expect\n1,a,"send label, refund"\n2,a,send label; refund\n'
    error = refusal(project, {"gate.yaml": config, "scenarios/c.csv": sheet})
    assert places(error) == [("ambiguous-list", "scenarios/c.csv:2")]


def test_a_case_above_the_header_is_named_as_not_read(project):
    suite = load(project, {"scenarios/c.csv": "1,a,refund\nid,input,expect\n2,b,refund"})
    assert [(one.code, one.location.line) for one in suite.warnings] == [("skipped", 1)]


def test_a_sheet_of_notes_is_named_as_not_read(project):
    book = workbook(("How to", [["Write one case a row"]]), ("Cases", [HEADER, *ROWS]))
    suite = load(project, {"gate.yaml": READS_VARS, "scenarios/c.xlsx": book})
    assert [(one.code, one.location.file) for one in suite.warnings] == [
        ("skipped", "scenarios/c.xlsx[How to]")
    ]
    assert str(suite.cases[1].location) == "scenarios/c.xlsx[Cases]:3"


def test_the_lines_printed_for_unknown_phrases_can_be_pasted(project):
    sheet = 'id,input,expect\n1,a,"note: #1; Send labl"\n2,a,send labl\n'
    first, last = refusal(project, {"scenarios/c.csv": sheet}).problems
    assert str(first.location) == "scenarios/c.csv:2:3"
    assert last.help.startswith('did you mean "send label"?')
    lines = last.help.partition("phrases:\n")[2].replace("TOOL_NAME", "refund")
    assert len(load(project, {"gate.yaml": CONFIG + lines}).cases) == 2
