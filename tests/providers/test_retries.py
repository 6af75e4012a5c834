"""How long a failing request is retried. The quick tests count the waits and do not sleep."""

import pytest

from gate.providers.backoff import with_retries
from gate.providers.faults import AttemptFailed, parse_response
from gate.providers.throttle import Throttle
from tests.providers.harness import played, said
from tests.providers.test_bad_weather import write_gate
from tests.support.provider import Fail, MockProvider


def retried(status, lasts, limit=None, headers=None, others_succeed=False):
    """Whether a request outlasts a fault of this many seconds, and the waits that it makes."""
    waits = []

    def attempt(retries):
        assert retries == len(waits)
        parse_response(status if sum(waits) < lasts else 200, headers or {}, b"{}")

    try:
        with_retries(attempt, limit, lambda: 0 if others_succeed else sum(waits), waits.append)
    except AttemptFailed:
        return False, waits
    return True, waits


@pytest.mark.parametrize("headers", [{}, {"retry-after": "1"}, {"retry-after": "0"}])
@pytest.mark.parametrize("status", [429, 502, 503, 504, 529])
def test_a_busy_provider_is_waited_for_a_minute_and_not_flooded(status, headers):
    assert retried(status, 59, headers=headers)[0]
    succeeded, waits = retried(status, 600, headers=headers)
    assert (succeeded, 60 <= sum(waits) < 70, len(waits) < 16) == (False, True, True)


@pytest.mark.parametrize(
    ("status", "limit", "count"), [(500, None, 4), (400, None, 0), (529, 6, 6)]
)
def test_other_faults_and_a_set_limit_give_a_fixed_number_of_retries(status, limit, count):
    succeeded, waits = retried(status, 600, limit)
    assert (succeeded, len(waits)) == (False, count)


def test_a_request_that_is_always_refused_ends_though_others_succeed():
    succeeded, waits = retried(429, 3600, others_succeed=True)
    assert (succeeded, len(waits)) == (False, 45)


def test_only_a_busy_answer_starts_the_minute_and_a_success_ends_it():
    throttle = Throttle()
    throttle.leave(throttle.enter(), succeeded=False)
    assert throttle.busy_for() == 0
    throttle.leave(throttle.enter(), succeeded=False, busy=True)
    throttle.sleep(0.02)
    assert throttle.busy_for() > 0
    throttle.leave(throttle.enter(), succeeded=True)
    assert throttle.busy_for() == 0


@pytest.mark.slow
def test_a_trial_outlasts_an_overload_which_is_not_the_agents_time():
    trace, _ = played(*[Fail(529)] * 5, "Done", limits={"seconds": 5})
    assert (trace.ending, said(trace)) == ("finished", ["Done"])


@pytest.mark.slow
def test_the_budget_ends_the_wait(project):
    with MockProvider(lambda _: Fail(429, headers={"retry-after": "100"})) as mock:
        write_gate(project, mock, 1, budget={"seconds": 1})
        assert "budget" in project.gate("run", code=3).output
    assert len(mock.requests) <= 1
