"""A client for one repository's API, with one exception type and a limited number of retries."""

import time
from collections.abc import Callable
from typing import TypeVar

from github import Auth, Github, GithubException, RateLimitExceededException
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from gate import __version__
from gate.errors import Unmeasured
from gate.syntax.wording import shortened

_Answer = TypeVar("_Answer")
_ATTEMPTS = 3
_LONGEST_WAIT = 90
# The last two are a lost connection and a reply that is not JSON.
_FAILURES = (GithubException, OSError, ValueError)


class GitHubError(Unmeasured):
    """A request to GitHub failed. `status` is None if GitHub was down, or kept throttling."""

    def __init__(self, status: int | None, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        """GitHub's own explanation, if it gave one."""


class Client:
    """One repository's API. `repository` is lazy: nothing is sent until an answer is needed."""

    def __init__(self, api_url: str, repository: str, token: str) -> None:
        self.name = repository
        self.github = Github(
            base_url=api_url.rstrip("/"),
            auth=Auth.Token(token) if token else None,
            user_agent=f"agent-gate/{__version__}",
            api_version="2022-11-28",
            per_page=100,
            lazy=True,
            # PyGithub's own retries repeat a POST blindly, which would repeat a comment.
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self.repository = self.github.get_repo(repository)

    def ask(self, requests: Callable[[], _Answer]) -> _Answer:
        """Call `requests`, and call it again after an outage or throttling. Raises `GitHubError`.

        Since it may run more than once, it must check whether its write has already happened.
        """
        try:
            return Retrying(
                retry=retry_if_exception_type(_FAILURES),
                wait=lambda state: _wait(_failure(state), state.attempt_number) or 0,
                stop=_gives_up,
                reraise=True,
            )(requests)
        except GithubException as error:
            reason = _reason(error)
            message = f"GitHub answered {error.status}" + (f' "{reason}"' if reason else "")
            status = error.status if _wait(error, 1) is None else None
            raise GitHubError(status, message, reason) from None
        except _FAILURES as error:
            raise GitHubError(None, f"GitHub did not answer ({type(error).__name__})") from None


def _failure(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _gives_up(state: RetryCallState) -> bool:
    wait = _wait(_failure(state), state.attempt_number)
    return wait is None or wait > _LONGEST_WAIT or state.attempt_number == _ATTEMPTS


def _wait(error: BaseException | None, attempt: int) -> float | None:
    """Return the seconds to wait before another attempt, or None if GitHub's answer is final."""
    if not isinstance(error, GithubException):
        return attempt
    headers = {name.lower(): str(value) for name, value in (error.headers or {}).items()}
    if error.status < 500 and error.status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    if error.status == 429 or isinstance(error, RateLimitExceededException):
        return 60
    return attempt if error.status >= 500 else None


def _reason(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    details = [
        item.get("message") if isinstance(item, dict) else item for item in data.get("errors") or []
    ]
    said = "; ".join(str(part) for part in (data.get("message"), *details) if part)
    return shortened(said, 300)
