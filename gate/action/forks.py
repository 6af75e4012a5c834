"""Pull requests from which GitHub withholds the repository's secrets: forks' and Dependabot's."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from gate.action.event import DEPENDABOT, EventRepository
from gate.action.settings import Settings
from gate.commands.running import load
from gate.records.result import Result


@dataclass(frozen=True, slots=True)
class MissingSecrets:
    """The variables and keys that the config names and this run does not have."""

    empty: Sequence[str] = ()
    """The agent's variables that are set but empty, which is how a withheld secret arrives."""
    unset: Sequence[str] = ()
    """The agent's variables that the workflow never sets. They may be optional."""
    keys: Sequence[str] = ()
    """The keys of models and sealed cases. The gate itself reports an error without them."""

    def that_may_explain(self, result: Result) -> list[str]:
        """Return the missing names that may explain why `result` is not a pass."""
        if result.verdict == "pass":
            return []
        doubtful = () if any(case.passes for case in result.cases) else self.unset
        return list(dict.fromkeys([*self.empty, *doubtful, *self.keys]))


def missing_secrets(settings: Settings) -> MissingSecrets:
    pull = settings.event.pull_request
    if pull is None or not is_denied_secrets(settings, pull.head.repo):
        return MissingSecrets()
    suite = load(settings.options)
    agent = suite.config.agent
    models = [model for model in (agent, suite.config.judge, suite.config.user) if model]
    names = [name for model in models for name in model.required_variables]
    keys = [name for name in names if not os.environ.get(name)]
    for proxy in agent.proxies:
        if not any(map(os.environ.get, proxy.key_variables)):
            keys += proxy.key_variables[:1]
    return MissingSecrets(
        empty=[name for name in agent.env if os.environ.get(name) == ""],
        unset=[name for name in agent.env if name not in os.environ],
        keys=[*keys, *(["holdout-key"] if suite.locked else [])],
    )


def is_denied_secrets(settings: Settings, source: EventRepository | None) -> bool:
    return is_fork(settings, source) or _is_dependabot(settings)


def is_fork(settings: Settings, source: EventRepository | None) -> bool:
    home = settings.event.repository
    return source is None or (source.id, source.full_name) != (home.id, home.full_name)


def _is_dependabot(settings: Settings) -> bool:
    origin, pull = settings.event.workflow_run, settings.event.pull_request
    users = [user.login for user in (origin and origin.actor, pull and pull.user) if user]
    return DEPENDABOT in (*users, os.environ.get("GITHUB_ACTOR"))


def explain_missing(settings: Settings, names: Sequence[str]) -> str:
    """Return a sentence that names the missing secrets and says why they are missing."""
    whose = "Dependabot's pull request" if _is_dependabot(settings) else "a fork's pull request"
    return f"GitHub gives {whose} no secrets, so it lacks {', '.join(f'`{n}`' for n in names)}."


def how_to_run_with_secrets(settings: Settings, number: int, head: str) -> str:
    """Return a sentence on how to run the check with the secrets."""
    if _is_dependabot(settings):
        return (
            "To check it, add the secrets under Settings > Secrets and variables > Dependabot too, "
            "and re-run the check."
        )
    # The commit is named, so that one pushed after the maintainer has read it is not copied.
    copy = f"git fetch origin pull/{number}/head && git push origin {head}:refs/heads/pull-{number}"
    return (
        f"To check it with the secrets, a maintainer reads the change, runs `{copy}`, "
        "and opens a pull request from that branch."
    )
