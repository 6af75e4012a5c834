"""Sound inputs from which the fuzzer starts."""

DIVIDER = b"\n===\n"

CONFIG = b"""\
agent: {model: m, base_url: "http://127.0.0.1:9/v1", api_key_env: KEY, system: Be kind.}
world:
  state: {orders: {A: {days: 3}}, labels: []}
  now: 2026-03-02
  tools:
    label:
      parameters: {type: object, properties: {id: {type: string}}, required: [id]}
      errors: [{if: args.id not in state.orders, message: no such order}]
      effects: [{append: state.labels, value: "{{ args.id }}"}]
      returns: {sent: true}
decision: {state: orders.A.days}
must_not: [{reply: {$regex: "secret [0-9]+"}}]
phrases:
  send: {call: label, args: {id: A}}
  either: {any_of: [send, {not: send}]}
watch: [agent/]
limits: {turns: 3}
"""
CASES = b"""\
cases:
  - id: 1.10
    tags: [a, 2]
    input: |
      Order #1
    expect: [send, {calls: [label], ordered: true}, {state: {labels: {$len: 1}}}]
    must_not:
      - reply: {$one_of: [no, 15:00]}
        turn: last
  - id: b
    input: "{{ name }}"
    vary: {name: [x, y], n: {min: 1, max: 3}}
    faults: [{tool: label, nth: 1, error: down}]
    events: [{after: label, state: {a: 1}}]
    expect: [{usage: {turns: {$lte: 2}}}, {answer: 7, match: numeric}]
"""
ANCHORS = b"a: &a {x: 1, y: [&b two, *b]}\nb:\n  <<: *a\n  x: !!str 0123 #1\n---\n- ~\n- >\n  c\n"
GATES = [
    CONFIG + DIVIDER + CASES,
    b"agent: {command: [x]}" + DIVIDER + b"{id: a, input: b, expect: [{reply: c}], world: {}}",
    b"agent: {model: m}" + DIVIDER + b'[{id: a, prompt: b, expected_answer: "7"}]',
    b"agent: {model: m}" + DIVIDER + b"[{name: a, prompt: b, test_assertions: [assert f]}]",
]
JSON = [
    b'{"cases": [{"id": 1.10, "input": "caf\\u00e9 \\ud83d\\ude00", "expect": [null, true]}]}',
    b'\xef\xbb\xbf{"a": 1, "a": {"b": -2e3}}\r\n{"c": []}\r\n',
]
CSV = [
    b'id,input,facts,decision,expect,must_not,tags\n1,"x, ""y""\nz",41,no,"a, b, c",a,p;q\n',
    b"Title;;\r\n;;\r\nCase ID;Customer message;Must not\r\n1;caf\xe9;a\r\n",
    "id\tinput\treply_contains\n1\tx\ty\n".encode("utf-16"),
]

_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
WORKBOOK = {
    "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types">'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/xl/sharedStrings.xml" ContentType="{_TYPE}.sharedStrings+xml"/></Types>',
    "_rels/.rels": f'<Relationships><Relationship Id="r0" Type="{_RELATION}/officeDocument" '
    'Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook xmlns:r="{_RELATION}"><sheets>'
    '<sheet name="Cases" sheetId="1" r:id="r1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f'<Relationships><Relationship Id="r1" '
    f'Type="{_RELATION}/worksheet" Target="worksheets/sheet1.xml"/></Relationships>',
    "xl/styles.xml": '<styleSheet><fonts><font/></fonts><cellXfs><xf numFmtId="0"/>'
    '<xf numFmtId="22"/><xf numFmtId="46"/></cellXfs></styleSheet>',
}
SHEET = (
    b'<worksheet><dimension ref="A1:C3"/><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c>'
    b'<c r="B1" t="s"><v>1</v></c><c r="C1" t="inlineStr"><is><t>decision</t></is></c></row>'
    b'<row><c><v>1</v></c><c s="1"><v>45000.5</v></c><c t="b"><v>1</v></c></row>'
    b'<row r="3"><c r="A3"><f>A2+1</f><v>2</v></c><c r="B3" s="2"><v>1.5</v></c></row></sheetData>'
    b'<mergeCells><mergeCell ref="C2:C3"/></mergeCells></worksheet>'
    + DIVIDER
    + b'<sst uniqueCount="2"><si><t>id</t></si><si><r><t>input</t></r></si></sst>'
)

VALUES = {"state": {"orders": {"A": {"days": 3, "items": ["x", 2.5]}}}, "args": {"id": "A"}}
LANGUAGES = [
    b"{{ state.orders[args.id].days * 2 > 5 and 'x' in state.orders.A['items'] }}",
    b"Sent {{ args.id | lower ~ (state.orders | length) }} {{ [1, 2][0] if args else {'a': 1} }}",
    b"{{ state.orders.values() | selectattr('days', 'gt', 1) | map(attribute='days') | sum }}",
    b"state.orders.A.items[-1]",
    b"$.state.orders[?@.days > 1 && match(@.a, 'b')]..items[0:2]",
    b"{state: {$all: [{$len: {$gte: 1}}, {$contains: orders}]}, args: {id: {$regex: '^A+'}}}",
    b"{$one_of: [{$every: {$gt: 0}}, {$exact: [1, a]}, {$exists: false}]}",
]
