"""Pull requests from which GitHub withholds the repository's secrets: forks' and Dependabot's."""

import os

from gate.action.event import DEPENDABOT, Repository
from gate.action.settings import Settings
from gate.app.bench import load
from gate.app.options import RunOptions


def withheld(settings: Settings) -> tuple[list[str], bool]:
    """The listed variables that this run was denied, and whether it lacks the holdout key."""
    pull = settings.event.pull_request
    if pull is None or not is_denied_secrets(settings, pull.head.repo):
        return [], False
    suite = load(RunOptions(config=settings.config))
    models = [model for model in (suite.config.judge, suite.config.user) if model]
    keys = [model.api_key_env for model in (suite.config.agent, *models) if model.api_key_env]
    missing = [name for name in keys if not os.environ.get(name, "").strip()]
    # A withheld secret is set and empty. A variable that the workflow never sets is optional.
    missing += [name for name in suite.config.agent.env if os.environ.get(name) == ""]
    return list(dict.fromkeys(missing)), bool(suite.locked)


def is_denied_secrets(settings: Settings, source: Repository | None) -> bool:
    home = settings.event.repository
    is_fork = source is None or (source.id, source.full_name) != (home.id, home.full_name)
    return is_fork or _is_dependabot(settings)


def _is_dependabot(settings: Settings) -> bool:
    origin = settings.event.workflow_run
    actor = origin.actor.login if origin and origin.actor else os.environ.get("GITHUB_ACTOR")
    return actor == DEPENDABOT


def lack(settings: Settings, names: list[str]) -> str:
    whose = "Dependabot's pull request" if _is_dependabot(settings) else "a fork's pull request"
    return f"GitHub gives {whose} no secrets, so it lacks {', '.join(f'`{n}`' for n in names)}."


def route_to_green(settings: Settings, number: int, head: str) -> str:
    if _is_dependabot(settings):
        return (
            "To check it, add the secrets under Settings > Secrets and variables > Dependabot too, "
            "and re-run the check."
        )
    # The commit is named, so that one pushed after the maintainer has read it cannot slip in.
    copy = f"git fetch origin pull/{number}/head && git push origin {head}:refs/heads/pull-{number}"
    return (
        f"To check it with the secrets, a maintainer reads the change, runs `{copy}`, "
        "and opens a pull request from that branch."
    )
