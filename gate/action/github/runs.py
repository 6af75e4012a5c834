"""Finding a workflow's other runs."""

from dataclasses import dataclass

from gate.action.github.client import Client

_OF_PULL_REQUESTS = ("pull_request", "pull_request_review")


@dataclass(frozen=True, slots=True)
class BranchRun:
    id: int
    commit: str
    """The branch's commit, as GitHub recorded it. No step of the run can change that."""


def runs_like(client: Client, run: int) -> list[BranchRun]:
    """Return the latest runs of this run's workflow for pull requests from its branch.

    They are newest first, and include `run`. Raises `GitHubError`.
    """

    def ask() -> list[BranchRun]:
        own = client.repository.get_workflow_run(run)
        workflow = client.repository.get_workflow(own.workflow_id)
        # A fork can give its branch the same name.
        return [
            BranchRun(each.id, each.head_sha)
            for each in (own, *workflow.get_runs(branch=own.head_branch).get_page(0))
            if each.event in _OF_PULL_REQUESTS
            and each.head_repository
            and each.head_repository.id == own.head_repository.id
        ]

    return sorted(set(client.ask(ask)), key=lambda each: each.id, reverse=True)
