"""Whether a change to a GitHub workflow could give the agent other variables."""

import re
from collections.abc import Sequence
from typing import Any

from gate.syntax.lazy_patterns import lazy_pattern

WORKFLOW_FILE = lazy_pattern(r"\.github/(workflows/|actions/.*/action\.ya?ml$)")
RUNS_GATE = lazy_pattern(r"agent-gate|\bgate (check|baseline|action)\b")

_LABELS = ("name", "run-name", "description", "permissions", "concurrency", "timeout-minutes")
# A command can set a later step's variables through this file, or through a script that does.
_MAY_EXPORT = lazy_pattern(r"GITHUB_ENV|\.env\b|\.(sh|bash|ps1)\b|(^|\s)(\./|\. |source )|\bgate\b")
_EXPORTS_NOTHING = lazy_pattern(
    r"actions/(checkout|cache|setup-|upload-|download-)|[^./]+/agent-gate(/host)?$"
)


def same_variables(names: Sequence[str], before: bytes, after: bytes) -> bool:
    """Return whether two versions of a workflow are known to set these variables alike."""
    import yaml

    try:
        old, new = (
            _WorkflowReader(names, data.decode()).settings(yaml.load(data, yaml.BaseLoader) or {})
            for data in (before, after)
        )
        return bool(old == new)
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, RecursionError):
        return False


class _WorkflowReader:
    """Reduces a workflow or a composite action to the parts that may set some variables."""

    def __init__(self, names: Sequence[str], text: str) -> None:
        self._text = text
        self._named = re.compile("|".join(rf"\b{re.escape(name)}\b" for name in names))

    def settings(self, workflow: dict[str, Any]) -> Any:
        jobs = workflow.get("jobs") or {"": workflow.get("runs", {})}
        is_shared = "runs" in workflow or self._named.search(repr(workflow.get("env")))
        kept = [job for job in jobs.values() if is_shared or self._may_run_agent(job)]
        if not kept:
            return None
        if "needs." in repr(kept):
            kept = list(jobs.values())
        inputs = "inputs." in self._text and [workflow.get("on"), workflow.get("inputs")]
        shared = [self._variables(workflow), workflow.get("defaults"), inputs]
        return shared, [self._job(job) for job in kept]

    def _may_run_agent(self, job: dict[str, Any]) -> bool:
        found = re.search(r"\bgate\b|GITHUB_ENV|\./\.github/", repr(job))
        return bool("uses" in job or found or self._named.search(repr(job)))

    def _job(self, job: dict[str, Any]) -> Any:
        steps = [self._step(step) for step in job.get("steps", [])]
        rest = {key: value for key, value in job.items() if key not in (*_LABELS, "if", "needs")}
        return rest | {"env": self._variables(job), "steps": [step for step in steps if step]}

    def _step(self, step: dict[str, Any]) -> Any:
        action, script = step.get("uses", "").partition("@")[0], step.get("run", "")
        is_read = "id" in step and f"steps.{step['id']}." in self._text
        if action:
            may_export = not _EXPORTS_NOTHING.match(action)
        else:
            may_export = bool(_MAY_EXPORT.search(script) or self._named.search(script))
        if is_read or may_export:
            return {key: value for key, value in step.items() if key not in _LABELS}
        variables = self._variables(step)
        return variables and (action, variables)

    def _variables(self, part: dict[str, Any]) -> Any:
        """Return the part's `env`, without the variables that are neither ours nor referred to."""
        variables = part.get("env") or {}
        if not isinstance(variables, dict):
            return variables
        return {
            name: value
            for name, value in variables.items()
            if self._named.fullmatch(name)
            or re.search(rf"(\$\{{?|env\.|env\[.){re.escape(name)}\b", self._text)
        }
