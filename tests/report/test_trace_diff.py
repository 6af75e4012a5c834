import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.report.trace_diff import diff_traces, diff_with_passing
from tests.support.reports import call, reply, trial

LOOK, PAY, DONE = call("look", {"id": 1}, "paid"), call("pay", {"sum": 5}), reply("Done.")


def found(*ids):
    documents = [{"id": name, "text": "…"} for name in ids]
    return {"kind": "retrieval", "name": "search", "input": "q", "output": documents}


@pytest.mark.parametrize(
    ("theirs", "ours", "explained"),
    [
        ([LOOK, DONE], [LOOK, DONE], "takes the same steps as the base"),
        ([LOOK, DONE], [LOOK, PAY, DONE], "step 2 calls pay(sum=5), which the base does not"),
        ([LOOK, PAY, DONE], [PAY, DONE], "step 1 is missing: the base calls look(id=1)"),
        ([LOOK, DONE], [PAY, DONE], "step 1 calls pay(sum=5) where the base calls look(id=1)"),
        ([PAY], [call("pay", {"sum": 9})], "step 1 calls pay with sum=9 where the base has sum=5"),
        (
            [LOOK],
            [call("look", {"id": 1}, "due")],
            'step 1 gets from look "due" where the base has "paid"',
        ),
        (
            [LOOK],
            [call("look", {"id": 1}, error="down")],
            'step 1 gets from look error: down where the base has "paid"',
        ),
        (
            [found("sale")],
            [found("faq", "sale")],
            "step 1 retrieves faq, sale where the base has sale",
        ),
        (
            [reply("No.", decision="decline")],
            [reply("Yes.", decision="approve")],
            'step 1 replies with decision="approve" where the base has decision="decline"',
        ),
        ([DONE], [reply("Sorry.")], 'step 1 says "Sorry." where the base has "Done."'),
        (
            [call("note", {"why": "it came in torn"}), DONE],
            [call("note", {"why": "torn when it came"}), PAY, reply("All done.")],
            "step 2 calls pay(sum=5), which the base does not",
        ),
        (
            [LOOK, PAY, DONE],
            [LOOK, call("wipe"), LOOK, PAY, DONE],
            "step 2 calls wipe(), which the base does not",
        ),
    ],
)
def test_the_first_difference_that_matters_is_named(theirs, ours, explained):
    reference = trial("a", "pass", *theirs, side="base")

    assert diff_with_passing(trial("a", "fail", *ours), [reference]).explain() == explained


def test_long_texts_are_quoted_from_where_they_differ():
    opening = "Thank you for writing to us about your order. " * 5
    reference = trial("a", "pass", reply(f"{opening}We decline."), side="base")

    explained = diff_with_passing(
        trial("a", "fail", reply(f"{opening}We accept.")), [reference]
    ).explain()

    assert "We accept." in explained
    assert "We decline." in explained


def test_the_reference_is_the_nearest_passing_trial_of_the_base_on_the_same_seed():
    failing = trial("a", "fail", LOOK, PAY, DONE, seed=7)
    own = trial("a", "pass", LOOK, DONE, seed=7)
    other_seed = trial("a", "pass", LOOK, DONE, side="base", seed=8)
    far = trial("a", "pass", DONE, side="base", seed=7).model_copy(update={"path": "far"})
    near = trial("a", "pass", LOOK, DONE, side="base", seed=7)
    broken = trial("a", "fail", LOOK, PAY, DONE, side="base", seed=7)

    assert diff_with_passing(failing, [own, other_seed, broken, far, near]).reference is near
    assert diff_with_passing(failing, [own, broken]).reference_name == "a passing trial"
    assert diff_with_passing(failing, [failing, broken]).reference is None


steps = st.lists(
    st.sampled_from([LOOK, PAY, DONE, reply("Other."), call("pay"), found("a")]), max_size=7
)


@given(steps, steps)
def test_alignment_keeps_every_step_of_both_in_order(theirs, ours):
    reference, failing = trial("a", "pass", *theirs), trial("a", "fail", *ours)

    result = diff_traces(failing, reference)

    assert [pair.theirs for pair in result.pairs if pair.theirs] == reference.trace.spans
    assert [pair.ours for pair in result.pairs if pair.ours] == failing.trace.spans
    assert (result.first_difference is None) == (theirs == ours)
    assert result.explain()
