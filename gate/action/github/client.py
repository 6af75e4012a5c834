"""A client for one repository's API, with one exception type and a limited number of retries."""

import time
from collections.abc import Callable
from typing import TypeVar

from github import Auth, Github, GithubException, RateLimitExceededException

from gate import __version__
from gate.errors import Unmeasured
from gate.syntax.wording import shortened

_Answer = TypeVar("_Answer")
_ATTEMPTS = 3
_LONGEST_WAIT = 90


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
        attempt = 1
        while True:
            try:
                return requests()
            except GithubException as error:
                wait = _wait(error, attempt)
                reason = _reason(error)
                message = f"GitHub answered {error.status}" + (f' "{reason}"' if reason else "")
                failure = GitHubError(error.status if wait is None else None, message, reason)
            except (OSError, ValueError) as error:  # no connection, or a reply that is not JSON
                wait = attempt
                failure = GitHubError(None, f"GitHub did not answer ({type(error).__name__})")
            if wait is None or wait > _LONGEST_WAIT or attempt == _ATTEMPTS:
                raise failure
            time.sleep(wait)
            attempt += 1


def _wait(error: GithubException, attempt: int) -> float | None:
    """Return the seconds to wait before another attempt, or None if GitHub's answer is final."""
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
