"""Declared worlds, opened as the runner opens them."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gate.errors import AgentFailure, Unmeasured
from gate.records.trace import Trace, final_state
from gate.records.world import World
from gate.suite.worlds import world_problems
from gate.syntax.sandboxed import FILTERS
from tests.world.opening import opened

STATE = {
    "orders": {
        "A-1": {"total": 40, "items": ["boots"], "final": False},
        "7": {"total": 5, "items": [], "final": True},
    },
    "labels": [{"id": 1}, {"id": 2}],
    "days": {},
}
PARAMETERS = {
    "properties": {
        "id": {"type": ["string", "integer"]},
        "n": {"type": "integer"},
        "note": {"type": "string"},
        "speed": {"type": "string", "default": "slow"},
        "loose": {},
    }
}


def world_of(**tool):
    tools = {"act": {"parameters": PARAMETERS} | tool}
    return {"state": STATE, "now": "2026-03-02T09:30", "vars": {"shop": "north"}, "tools": tools}


def call(args, **tool):
    live = opened(world_of(**tool))
    return live.call("act", args), final_state(STATE, Trace(**live.finish()))


@pytest.mark.parametrize(
    ("returns", "args", "expected"),
    [
        ({"sent": True}, {}, {"sent": True}),
        ("{{ state.orders[args.id].total }}", {"id": "A-1"}, 40),
        ("{{ state.orders[args.id].total }}", {"id": 7}, 5),
        ("{{ state.orders.get(args.id).total }}", {"id": 7}, 5),
        ("{{ [args.id in state.orders, 8 not in state.orders] }}", {"id": 7}, [True, True]),
        ("{{ [args.id in [7], args.id in ['7'], 'A' in 'A-1'] }}", {"id": 7}, [True, False, True]),
        ("{{ state.orders[args.id].items }}\n", {"id": "A-1"}, ["boots"]),
        ("{{ args.note }}", {"note": "007"}, "007"),
        ("{{ args.n }} of {{ [true, none] }}", {"n": 2}, "2 of [true, null]"),
        ({"{{ args.id }}": ["{{ args.n + 1 }}"]}, {"id": 7, "n": 1}, {"7": [2]}),
        ("{{ args }}", {"n": 1}, {"n": 1, "speed": "slow"}),
        ({"note": "{{ args.note }}"}, {}, {"note": None}),
        ("{{ args.note or 'none' }} {{ args.note | default('given') }}", {}, "none given"),
        ("{{ args.note == 'x' }}", {}, False),
        ("{{ state.orders[args.id].total | default(0) }}", {"id": "Z"}, 0),
        ("{{ state.labels | selectattr('id', 'eq', args.n) }}", {"n": 2}, [{"id": 2}]),
        ("{{ state.orders.values() | map(attribute='total') | sum }}", {}, 45),
        ("{{ vars.shop | upper }} {% if %} {# x", {}, "NORTH {% if %} {# x"),
        ("{{ '{{' }}", {}, "{{"),
        ("{{ today | add_days(30) }} {{ now | weekday }}", {}, "2026-04-01 Monday"),
        ("{{ '2026-02-20' | days_until(now) }}", {}, 10),
        ("{{ (0.1 + 0.2) | round(2) }}", {}, 0.3),
        ("{{ 'a' if false }}", {}, None),
    ],
)
def test_results(returns, args, expected):
    result, _ = call(args, returns=returns)
    assert (result.error, result.value, type(result.value)) == (None, expected, type(expected))
    assert not result.writes


@given(st.lists(st.sampled_from(["{{", "}}", "{%", "%}", "state", "7*7", " ", "'"])).map("".join))
def test_arguments_are_never_rendered(note):
    effects = [{"set": "state.note", "value": "{{ args.note }}"}]
    result, state = call({"note": note}, effects=effects, returns="<{{ state.note }}>")
    assert (result.value, state["note"]) == (f"<{note}>", note)


@pytest.mark.parametrize(
    ("tool", "args", "error"),
    [
        ({"returns": "{{ state.orders[args.id].total }}"}, {"id": "Z"}, 'unknown id "Z"'),
        ({"returns": "{{ state.orders[args.id | upper] }}"}, {"id": "z"}, 'unknown id "Z"'),
        ({"returns": "{{ state.orders[args.id] }}"}, {}, 'missing argument "id"'),
        ({"returns": "{{ args.n + 1 }}"}, {}, 'missing argument "n"'),
        ({"returns": "{{ args.note | upper }}"}, {}, 'missing argument "note"'),
        ({"returns": "{{ args.x }}", "parameters": None}, {}, 'missing argument "x"'),
        ({"returns": "{{ args.loose.city }}"}, {"loose": {}}, 'missing argument "city"'),
        ({"returns": "{{ args.loose + 1 }}"}, {"loose": "a"}, "invalid loose"),
        ({"returns": "{{ 10 / args.n }}"}, {"n": 0}, "invalid n"),
        ({"returns": "{{ args.note | weekday }}"}, {"note": "soon"}, '"soon" is not a date'),
        (
            {"returns": "{{ state.labels | selectattr('id', 'eq', args.n) | first }}"},
            {"n": 9},
            "nothing matches",
        ),
        (
            {"let": {"key": "args.id | trim"}, "returns": "{{ state.orders[key] }}"},
            {"id": "Z "},
            'unknown id "Z"',
        ),
        ({"effects": [{"set": "state.orders[args.id].x", "value": 1}]}, {"id": "Z"}, "unknown id"),
        ({"effects": [{"set": "state.days[args.id]", "value": 1}]}, {}, "id"),
        ({"effects": [{"remove": "state.orders[args.id]"}]}, {"id": "Z"}, "unknown id"),
        ({"effects": [{"remove": "state.labels[args.n]"}]}, {"n": 2}, "unknown n"),
        (
            {"effects": [{"set": "state.x", "value": 1}], "returns": "{{ state.orders[args.id] }}"},
            {"id": "Z"},
            "unknown id",
        ),
        (
            {
                "let": {"order": "state.orders[args.id]", "double": "order.total * 2"},
                "errors": [{"if": "order is undefined", "message": "No {{ args.id }} here."}],
            },
            {"id": "Z"},
            "No Z here.",
        ),
        ({}, {"n": "1"}, "n: '1' is not of type 'integer'"),
        ({"returns": "{{ args.note in state.orders }}"}, {}, 'missing argument "note"'),
        ({"returns": "{{ args.loose | max }}"}, {"loose": []}, "nothing matches"),
        ({"returns": "{{ args.loose | sum(attribute='n') }}"}, {"loose": [{}]}, "invalid loose"),
        ({"returns": "{{ args.loose }}"}, {"loose": float("nan")}, "not a number"),
        ({"returns": "{{ args.note }}"}, {"note": "x" * 11_000_000}, "over the limit"),
        ({"parameters": {"properties": {"a": {"pattern": "^x"}}}}, {"a": "y"}, "does not match"),
        ({}, "{broken", "must be a JSON object"),
        (
            {
                "parameters": {"properties": {"n": {"type": "integer", "nullable": True}}},
                "returns": "{{ args.n + 1 }}",
            },
            {"n": None},
            "invalid n",
        ),
    ],
)
def test_the_agents_mistake_reaches_the_agent_and_changes_nothing(tool, args, error):
    result, state = call(args, **tool)
    assert error in result.error
    assert state is STATE


@pytest.mark.parametrize(
    ("tool", "cause"),
    [
        ({"returns": "{{ state.orders[args.id].totl }}"}, '"totl"'),
        ({"returns": "{{ state.ordrs[args.id] }}"}, '"ordrs"'),
        ({"returns": "{{ state.days | list | first }}"}, "empty"),
        ({"returns": "{{ [vars.absent] }}"}, '"absent"'),
        ({"returns": "{{ state.orders + args.n }}"}, "unsupported operand"),
        ({"returns": "{{ state.days[state.orders[args.id].items[0]] }}"}, '"boots"'),
        ({"returns": "{{ args.id.__class__ is defined or ''.__class__ }}"}, '"__class__"'),
        ({"errors": [{"if": "state.closed", "message": "Closed."}]}, '"closed"'),
        ({"effects": [{"append": "state.lables", "value": 1}]}, '"lables"'),
        ({"effects": [{"append": "state.orders", "value": 1}]}, "not a list"),
        ({"returns": "{{ 'x' * 1000000000000 }}"}, "takes numbers"),
        ({"returns": "{{ 'xxxxxxxxxx'" + " | replace('x', 'xxxxxxxxxx')" * 12 + " }}"}, "limit"),
        (
            {
                "let": {"a0": "'" + "x" * 1000 + "'"}
                | {f"a{n + 1}": f"[a{n}, a{n}, a{n}]" for n in range(40)},
                "returns": "{{ a40 }}",
            },
            "limit",
        ),
    ],
)
def test_a_bug_in_the_world_is_unmeasured(tool, cause):
    with pytest.raises(Unmeasured, match=cause):
        call({"id": "A-1", "n": 1}, **tool)


JSON = st.recursive(
    st.sampled_from([None, True, 0, -1, 7, 2.5, 1e308, 10**80, "", "A-1", "7", "2026-03-02"])
    | st.sampled_from([-1e308, 5e-324, 10**400, "nan", "inf", "9999-12-31", "\ud800", "x" * 5000]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("id"), inner),
    max_leaves=4,
)
USES = [
    *("state.orders[args.x].total", "state.labels[args.x]", "args.x.id", "args.x[0]", "args.x[1:]"),
    *("args.x + 1", "args.x * args.x", "9 % args.x", "-args.x", "args.x > 1", "args.x ~ 'a'"),
    *("1 / args.x", "9 // args.x", "0 - args.x - args.x", "[args.x, args.x] | sum"),
    *("args.x | replace('', args.x)", "args.x | join(args.x)", "2.5 | round(args.x)"),
    *("state.labels | sort(attribute=args.x)", "state.labels | selectattr('id', args.x, 1)"),
    *("args.x in state.orders", "args.x.lower()", "state.orders.get(args.x)", "args.x.items()"),
    *("today | add_days(args.x)", "args.x | add_days(1)", "args.x | days_until(now)"),
    *("state.labels | selectattr('id', 'gt', args.x) | first", "args.x | map(attribute='id')"),
    *(f"args.x | {name}" for name in sorted(FILTERS.keys() - {"map", "selectattr", "rejectattr"})),
]
PLACES = ["state.days[args.x]", "state.labels[args.x]", "state.orders[args.x].items"]


@settings(max_examples=30)
@given(st.dictionaries(st.just("x"), JSON))
@example({"x": 1e308})
@example({"x": "nan"})
@example({"x": "x" * 5000})
def test_no_argument_can_make_a_sound_world_look_broken(args):
    tools = {use: {"returns": f"{{{{ {use} }}}}"} for use in USES}
    tools |= {f"set {at}": {"effects": [{"set": at, "value": "{{ args.x }}"}]} for at in PLACES}
    tools |= {f"remove {at}": {"effects": [{"remove": at}]} for at in PLACES}
    world = world_of() | {"tools": tools}
    for name in tools:
        result = opened(world | {"tools": {name: tools[name]}}).call(name, args)
        json.dumps(result.value, allow_nan=False)


@pytest.mark.parametrize(
    ("stored", "use"),
    [("soon", "state.x | add_days(1)"), (0, "1 / state.x"), (1e308, "state.x * state.x")],
)
def test_nor_can_an_argument_that_an_earlier_call_stored(stored, use):
    tools = {
        "store": {"effects": [{"set": "state.x", "value": "{{ args.x }}"}]},
        "use": {"let": {"result": use}, "returns": "{{ result }}"},
    }
    world = {"state": {}, "tools": tools, "view": f"{{{{ {use} }}}}"}
    live = opened(world)
    live.call("store", {"x": stored})
    assert "an earlier call" in live.call("use", {}).error
    with pytest.raises(AgentFailure, match="cannot show"):
        live.view()

    broken = opened(world | {"state": {"x": stored}})
    broken.call("store", {"x": stored})
    with pytest.raises(Unmeasured, match="is broken"):
        broken.call("use", {})


def test_a_number_too_large_to_validate_is_refused():
    parameters = {"properties": {"n": {"multipleOf": 0.01}}}
    assert "too large" in call({"n": 10**400}, parameters=parameters)[0].error


def test_a_clock_that_was_never_set_is_a_bug_in_the_world():
    with pytest.raises(Unmeasured, match="'today' is undefined"):
        opened(world_of(returns="{{ today }}") | {"now": None}).call("act", {})


def test_effects_apply_in_order_and_leave_the_shared_state_alone():
    result, state = call(
        {"id": "A-1"},
        let={"number": "state.labels | length + 1"},
        effects=[
            {"append": "state.labels", "value": {"id": "{{ number }}"}},
            {"remove": "state.labels[0]"},
            {"set": "state.labels[-1].order", "value": "{{ args.id }}"},
            {"append": "state.days[today]", "value": "label"},
            {"remove": "state.orders[args.id]", "if": "state.orders[args.id].final"},
        ],
        returns="{{ state.labels | last }}",
    )
    assert (result.value, result.writes) == ({"id": 3, "order": "A-1"}, True)
    assert state["labels"] == [{"id": 2}, result.value]
    assert state["days"] == {"2026-03-02": ["label"]}
    assert state["orders"] is STATE["orders"]
    assert STATE["labels"] == [{"id": 1}, {"id": 2}]


def test_an_unknown_tool_is_refused_with_the_nearest_name():
    assert 'did you mean "act"' in opened(world_of()).call("acts", {}).error


def test_recordings_are_data_and_are_replayed_by_arguments_in_order():
    replay = [
        {"args": {"n": 1}, "error": "Busy."},
        {"args": {"n": 2}, "returns": "{{ two"},
        {"args": {"n": 1}, "returns": "one"},
        {"args": {"n": 1, "note": "x"}, "returns": "noted"},
    ]
    live = opened(world_of(replay=replay))
    asked = [{"n": 1, "note": "x"}, {"n": 2}, {"n": 1}, {"n": 1.0}, {"n": 1}, {"n": 3}]
    assert [(r := live.call("act", args)).error or r.value for args in asked] == [
        *("noted", "{{ two", "Busy.", "one", "one"),
        "nothing is known for these arguments",
    ]
    assert opened(world_of(replay=replay, returns="else")).call("act", {"n": 3}).value == "else"


def test_a_step_style_agent_sees_only_the_view():
    assert opened(world_of()).view() == {}
    view = {"labels": "{{ state.labels | length }}"}
    assert opened(world_of() | {"view": view}).view() == {"labels": 2}


@pytest.mark.parametrize(
    ("tool", "path", "text"),
    [
        ({"returns": "{{ stat.x }}"}, ("returns",), 'did you mean "state"'),
        ({"returns": "{{ args.nte }}"}, ("returns",), 'did you mean "note"'),
        ({"returns": "{{ args.n | lenght }}"}, ("returns",), 'did you mean "length"'),
        ({"returns": "{{ args.n"}, ("returns",), "cannot read"),
        ({"returns": "{{ state.labels.pop() }}"}, ("returns",), 'no method "pop"'),
        ({"returns": "{{ 9 ** 9 }}"}, ("returns",), "**"),
        ({"returns": "{{ " + "(" * 500 + "1" + ")" * 500 + " }}"}, ("returns",), "deeply"),
        ({"let": {"state": "1"}}, ("let", "state"), "cannot be used as a name"),
        ({"errors": [{"if": "{{ 1 }} > 2", "message": "x"}]}, ("errors", 0, "if"), "not one"),
        ({"effects": [{"set": "now.x", "value": 1}]}, ("effects", 0, "set"), "not a path"),
        ({"effects": [{"append": "labels", "value": 1}]}, ("effects", 0, "append"), "state.labels"),
        ({"effects": [{"set": "state.x"}]}, ("effects", 0), "needs a value"),
        ({"parameters": {"type": "objct"}}, ("parameters", "type"), "JSON Schema"),
        ({"parameters": {"order": "string"}}, ("parameters", "order"), "not a keyword"),
        ({"parameters": {"properties": {}, "requried": []}}, ("parameters", "requried"), "keyword"),
        ({"parameters": {"type": "string"}}, ("parameters", "type"), '"object"'),
        ({"parameters": {"properties": {"a": {"$ref": "#/x"}}}}, ("parameters",), "not inside"),
    ],
)
def test_what_can_be_known_without_a_trial_is_an_input_error(tool, path, text):
    [(where, problem)] = world_problems(World.model_validate(world_of(**tool)))
    assert where == ("tools", "act", *path)
    assert text in str(problem)


def test_a_reference_outside_the_schema_is_never_followed(tmp_path):
    (tmp_path / "any.json").write_text("{}", encoding="utf-8")
    parameters = {"properties": {"a": {"$ref": (tmp_path / "any.json").as_uri()}}}
    assert list(world_problems(World.model_validate(world_of(parameters=parameters))))
    with pytest.raises(Unmeasured, match="not in it"):
        call({"a": 1}, parameters=parameters)
