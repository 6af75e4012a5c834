"""Decide whether a failed request is sent again, and after how long."""

import itertools
import random
from collections.abc import Callable
from typing import TypeVar

from gate.providers.faults import AttemptFailed

T = TypeVar("T")

_USUAL_RETRIES = 4
# Rate limits are counted by the minute.
_BUSY_SECONDS = 60
# This ends a request that is always refused while others succeed, after about five minutes.
_MOST_BUSY_RETRIES = 45


def may_retry(failure: AttemptFailed, retries: int, limit: int | None, busy_for: float) -> bool:
    """Return whether a request that has had `retries` retries may have another.

    `limit` is the config's `retries`. Without one, a busy provider is waited for until it has
    answered no request for a minute. `busy_for` is how long that has lasted so far.
    """
    if failure.remedy not in {"retry", "slow-down"}:
        return False
    if limit is None and failure.busy and busy_for < _BUSY_SECONDS:
        return retries < _MOST_BUSY_RETRIES
    return retries < (_USUAL_RETRIES if limit is None else limit)


def retry_wait(failure: AttemptFailed, retries: int, limit: int | None) -> float:
    """Return the seconds to wait before the next retry: as the server asks, or else a backoff."""
    backoff = min(8, 0.5 * 2.0 ** min(retries, 4)) * random.uniform(0.75, 1)
    if failure.wait is None:
        return backoff
    # By now the waits that the server asks for have proved too short.
    is_extra = limit is None and retries >= _USUAL_RETRIES
    return max(failure.wait, backoff) if is_extra else failure.wait


def with_retries(
    attempt: Callable[[int], T],
    limit: int | None,
    busy_for: Callable[[], float],
    sleep: Callable[[float], None],
) -> T:
    """Call `attempt` with the number of retries so far, until it returns or may not be retried.

    Raises the last `AttemptFailed`.
    """
    try:
        return attempt(0)
    except AttemptFailed as failure:
        first = failure
    # tenacity takes 20 ms to import and most runs never retry, so it is handed the first failure.
    from tenacity import RetryCallState, Retrying, retry_if_exception_type

    def so_far(state: RetryCallState) -> tuple[AttemptFailed, int]:
        failure = state.outcome and state.outcome.exception()
        assert isinstance(failure, AttemptFailed)
        return failure, state.attempt_number - 1

    def again() -> T:
        if retries := next(counter):
            return attempt(retries)
        raise first

    counter = itertools.count()
    return Retrying(
        retry=retry_if_exception_type(AttemptFailed),
        stop=lambda state: not may_retry(*so_far(state), limit, busy_for()),
        wait=lambda state: retry_wait(*so_far(state), limit),
        sleep=sleep,
        reraise=True,
    )(again)
