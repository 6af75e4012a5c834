import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gate.errors import AgentUnavailable
from gate.providers.throttle import Throttle


def limited_with(in_flight):
    """A throttle whose requests, this many at once, all met a rate limit."""
    throttle = Throttle()
    for ticket in [throttle.enter() for _ in range(in_flight)]:
        throttle.limited(ticket)
        throttle.leave(ticket, succeeded=False)
    return throttle


def test_a_burst_of_rate_limits_halves_the_number_in_flight_once():
    assert limited_with(16).limit == 8


def test_the_limit_falls_to_one_and_no_further():
    throttle = limited_with(4)
    for _ in range(5):
        throttle.limited(ticket := throttle.enter())
        throttle.leave(ticket, succeeded=False)
    assert throttle.limit == 1


def test_successes_raise_it_again():
    throttle = limited_with(2)
    for _ in range(140):
        throttle.leave(throttle.enter(), succeeded=True)
    assert throttle.limit >= 16


def test_no_more_than_the_limit_are_ever_in_flight():
    throttle, inside, seen = limited_with(6), [], []

    def request(_):
        ticket = throttle.enter()
        inside.append(1)
        threading.Event().wait(0.002)
        seen.append(len(inside))
        inside.pop()
        throttle.leave(ticket, succeeded=False)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(request, range(60)))
    assert (len(seen), max(seen) <= 3) == (60, True)


def test_stopping_frees_those_who_wait_and_gives_the_first_cause():
    throttle = Throttle()
    throttle.pause(3600)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(throttle.enter)
        throttle.stop("first"), throttle.stop("second")
        with pytest.raises(AgentUnavailable, match="first"):
            waiting.result(timeout=60)
