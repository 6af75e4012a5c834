import copy
import json

from hypothesis import given
from hypothesis import strategies as st

from gate.records.trace import Trace, final_state, state_changes
from gate.syntax.trees import ABSENT, merged, replaced

values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from("xy"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
)
states = st.dictionaries(st.sampled_from("abc"), values)


@given(states, states)
def test_stored_changes_rebuild_the_final_state_and_leave_the_start_alone(start, end):
    untouched = copy.deepcopy(start)
    stored = Trace(changes=state_changes(start, end)).model_dump_json()
    rebuilt = final_state(start, Trace.model_validate_json(stored))
    assert json.dumps(rebuilt, sort_keys=True) == json.dumps(end, sort_keys=True)
    assert start == untouched


def test_edits_share_what_they_do_not_touch():
    state = {"orders": {"A": {"paid": True}}, "labels": []}
    edited = replaced(merged(state, {"user": "Ada"}), ["labels", 0], "A")
    assert edited == {"orders": {"A": {"paid": True}}, "labels": ["A"], "user": "Ada"}
    assert edited["orders"] is state["orders"]
    assert state["labels"] == []


@given(st.lists(st.tuples(st.integers(0, 110), st.none() | values), max_size=8), st.integers(0, 8))
def test_a_large_mapping_differs_exactly_where_a_plain_copy_does(edits, first):
    versions = [{"orders": {str(number): number for number in range(100)}}]
    for number, value in edits:
        path = ["orders", str(number)]
        versions.append(replaced(versions[-1], path, ABSENT if value is None else value))
    pair = [versions[min(first, len(edits))], versions[-1]]
    quick, plain = state_changes(*pair), state_changes(*json.loads(json.dumps(pair)))
    assert sorted(map(repr, quick)) == sorted(map(repr, plain))
