"""Finding the problems of a `cli` agent, and of the cases that it cannot play."""

import os
import shutil
from itertools import pairwise
from pathlib import Path

from gate.errors import Problem, closest
from gate.records.agent import INPUT_PLACEHOLDER, NOT_CONFINED, PRESET_PROVIDERS, AgentConfig
from gate.records.case import Case
from gate.syntax.located import PathProblems


def cli_problems(agent: AgentConfig) -> PathProblems:
    """Yield each problem, with the path of its key within the agent's mapping."""
    if agent.image and agent.unconfined:
        message = "the agent has an image, so it is not unconfined"
        yield ("unconfined",), Problem("bad-confinement", message, "keep one of the two")
    if agent.cli is None:
        return
    if not (agent.image or agent.unconfined):
        message = "this agent runs whatever shell commands its model writes"
        yield ("cli",), Problem("not-confined", message, NOT_CONFINED)
    if problem := _command_problem(agent):
        yield ("cli",), problem
    provider = PRESET_PROVIDERS.get(agent.preset or "")
    if provider and all(each.provider != provider for each in agent.proxies):
        message = f"{agent.preset} speaks only the API of {provider}"
        advice = f"remove `proxy`, or write {{provider: {provider}, base_url: ...}}"
        yield ("proxy",), Problem("bad-proxy", message, advice)


def turn_problems(case: Case, agent: AgentConfig) -> PathProblems:
    """Yield a problem for each part of a case's conversation that a `cli` agent cannot hold."""
    if agent.cli is None:
        return
    if case.history:
        message = "a `cli` agent cannot be given a conversation that it did not have"
        yield ("history",), Problem("no-resume", message, 'write it into "input", or use "turns"')
    for key in () if agent.preset else ("turns", "answers", "user"):
        if getattr(case, key):
            message = f'"{key}" needs a later turn, and a one-shot command cannot resume'
            advice = f'say it all in "input", or use one of: {", ".join(PRESET_PROVIDERS)}'
            yield (key,), Problem("no-resume", message, advice)


def _command_problem(agent: AgentConfig) -> Problem | None:
    from gate.agents.coding.presets import PRESETS

    words, example = agent.cli_words, f'[my-agent, --task, "{INPUT_PLACEHOLDER}"]'
    if not words or not words[0] or any("\0" in word for word in words):
        message = "the command is empty, or has a null character or a quote that is never closed"
        return Problem("bad-command", message, f"write it like {example}")
    if not agent.preset and not any(INPUT_PLACEHOLDER in word for word in words[1:]):
        near = closest(words[0], PRESETS)
        advice = f"write one of {', '.join(PRESETS)}, or a command like {example}"
        message = f"this is not a preset, and no argument holds {INPUT_PLACEHOLDER}"
        return Problem("bad-command", message, f'did you mean "{near}"?' if near else advice)
    scripts = [word for flag, word in pairwise(words) if flag in ("-c", "-lc", "-ec")]
    if Path(words[0]).name in ("sh", "bash") and INPUT_PLACEHOLDER in "".join(scripts[:1]):
        advice = f"""pass it after the script: [sh, -c, 'my-agent "$0"', "{INPUT_PLACEHOLDER}"]"""
        return Problem("bad-command", "the shell would run a case's input as code", advice)
    if agent.unconfined and os.sep not in words[0] and not shutil.which(words[0]):
        message = f'there is no program "{words[0]}" on this machine\'s PATH'
        preset = PRESETS.get(agent.preset or "")
        advice = f"run `{preset.install}`" if preset else "install it before running the gate"
        return Problem("no-program", message, advice, severity="warning")
    return None
