"""What `gate init` says about a new gate: what it found, and what to do next."""

import os
import shlex
from collections.abc import Iterator

from gate.commands.scaffold.coding import Instructions
from gate.commands.scaffold.files import MODEL_KEY, STARTER_CASES, STARTER_WORLD
from gate.commands.scaffold.new_gate import NewGate
from gate.commands.scaffold.own_agent import OwnAgent
from gate.commands.scaffold.workflow import PLACEHOLDER
from gate.records.proxy import VENDORS
from gate.syntax.wording import counted, listed

_MOST_CANDIDATES = 8
_NONE_FOUND = (
    "A sample, since none was found. If you have one, delete the files below, and name it with "
    "`gate init --python FILE:NAME`, or `--start COMMAND` for a web service."
)
_PREPARATION = {
    "model": f"Name your model in {{config}} and set {MODEL_KEY}",
    "docker": "Have Docker or Podman running",
    "cli": "Have Docker or Podman running, and set {keys}",
}


def findings(gate: NewGate) -> Iterator[tuple[str, str]]:
    """Yield a label and a sentence for each thing that was found or chosen."""
    if own := gate.own:
        why = ", the only function found that answers a message" if gate.candidates else ""
        yield "Agent", f"{own.entry.value}{why}. It has not been run."
        for stack in own.stacks:
            if stack.source and stack.install:
                yield "Packages", f"{os.path.relpath(stack.source)}, by `{stack.install}`."
        if not own.setup:
            yield "Packages", 'None are listed. If it needs some, install them in "setup".'
        yield "Model", _model(own)
        place = "in the action's container" if own.host_steps is None else "on the runner"
        runtimes = " and ".join(stack.runtime for stack in own.stacks)
        yield "CI", f"It runs {place}{f', with {runtimes}' if runtimes else ''}."
    elif gate.candidates:
        yield "Agent", "A sample. To gate one of these, delete the files below and run its command:"
        for entry in gate.candidates[:_MOST_CANDIDATES]:
            yield "", f"`gate init {entry.flag}{_config_flag(gate)}`"
        if (more := len(gate.candidates) - _MOST_CANDIDATES) > 0:
            yield "", f"and {more} more"
    elif gate.candidates is not None:
        yield "Agent", _NONE_FOUND
    for note in gate.notes:
        yield "Note", note


def next_steps(gate: NewGate) -> Iterator[str]:
    workflow = gate.workflow
    yield from _own_steps(gate, gate.own) if gate.own else _sample_steps(gate)
    if any(path.match(workflow.path) for path in gate.kept):
        yield f"Check that {workflow.path}, which was left as it is, runs this gate."
    elif workflow.address is None:
        yield (
            f"In {workflow.path}, replace {PLACEHOLDER.repository} with the GitHub repository "
            "that holds Agent Gate. This copy was not installed from GitHub, so its address is "
            "unknown. Name only one that you trust: the action gets the job's secrets."
        )
    secrets = " and ".join(workflow.secrets)
    first = f"Add {secrets} to the repository's secrets, commit" if secrets else "Commit"
    yield f'{first} and push, and make the "{workflow.job}" job a required check on GitHub.'
    if gate.instructions and gate.kind != "cli":
        yield _offer(gate.instructions)


def _model(own: OwnAgent) -> str:
    if not own.providers:
        return "No client of OpenAI, Anthropic or Gemini was found."
    variables = listed(VENDORS[name].url_variables[0] for name in own.providers)
    return (
        f"{listed(own.providers)}, through the gate's proxy. The client must take its "
        f"address from {variables}, as the provider's own does."
    ) + (' Take any that it does not call out of "proxy".' if own.providers[1:] else "")


def _own_steps(gate: NewGate, own: OwnAgent) -> Iterator[str]:
    config, flag = _shown(gate, gate.config.name), _config_flag(gate)
    if own.providers:
        yield (
            f"In {_shown(gate, STARTER_WORLD)}, list the tools that must not run, so that the gate "
            "answers them instead. A tool that is not listed there really runs."
        )
    else:
        yield (
            f'The agent\'s own tools really run. To have the gate answer them, set "proxy" or '
            f'"patch" in {config}, and list them in {_shown(gate, STARTER_WORLD)}.'
        )
    if own.entry.key == "start":
        yield f'Under "http" in {config}, say where a message is posted and where the reply is.'
    elif own.entry.key == "command":
        yield (
            'Have the program print {"type": "ready"}, read a turn as a line of JSON, and print '
            '{"type": "reply", "reply": "..."}, over and over.'
        )
    if own.variables:
        yield (
            f'Its code reads {listed(own.variables)}. List those that it needs under "env" in '
            f"{config}, and pass them in {gate.workflow.path}."
        )
    yield from _sheet_steps(gate)
    keys = f"With {' and '.join(own.keys)} set, try" if own.keys else "Try"
    yield (
        f"Put your cases in {_shown(gate, STARTER_CASES)}: the one there passes whatever the agent "
        f"says. {keys} them with `gate run{flag}`, then run `gate baseline{flag}`."
    )


def _sample_steps(gate: NewGate) -> Iterator[str]:
    flag, agent = _config_flag(gate), os.path.relpath(gate.agent_folder)
    if gate.kind in _PREPARATION:
        config, keys = _shown(gate, gate.config.name), " and ".join(gate.workflow.secrets)
        first = _PREPARATION[gate.kind].format(config=config, keys=keys)
        yield f"{first}, then measure it with `gate baseline{flag}`."
    else:
        yield (
            f"See it block: set RETURN_DAYS to 60 in {agent}/desk.py, run `gate check{flag}`, "
            "and undo the edit."
        )
    yield from _sheet_steps(gate)
    place = f"your own agent in {agent}/"
    if gate.kind == "cli":
        place = f"a small copy of your project in {_shown(gate, 'fixtures')}/"
    yield (
        f"Put {place} and your cases in place of {_shown(gate, STARTER_CASES)}. "
        f"Try them with `gate run{flag}`, then run `gate baseline{flag}`."
    )


def _sheet_steps(gate: NewGate) -> Iterator[str]:
    config = _shown(gate, gate.config.name)
    if gate.sheet and gate.sheet.variables:
        how = "The tool get_facts gives these columns" if gate.own else "These columns are given"
        yield (
            f"{how} to the agent as facts: {', '.join(gate.sheet.variables)}. "
            f'If one holds checks, later turns or notes, say so under "columns" in {config}.'
        )
    if gate.sheet and gate.sheet.phrases:
        yield (
            f"Correct the {counted(len(gate.sheet.phrases), 'guessed phrase')} in {config}. Read "
            f"how each row was understood with `gate validate --explain{_config_flag(gate)}`."
        )


def _offer(found: Instructions) -> str:
    skills = f", with {counted(len(found.skills), 'skill')}" if found.skills else ""
    return (
        f"This repository instructs a coding agent in {', '.join(found.entries)}{skills}. To gate "
        f"that too, run `gate init --agent {found.preset} --config coding-gate/gate.yaml`."
    )


def _shown(gate: NewGate, name: str) -> str:
    return os.path.relpath(gate.config.parent / name)


def _config_flag(gate: NewGate) -> str:
    config = os.path.relpath(gate.config)
    return "" if config == "gate.yaml" else f" --config {shlex.quote(config)}"
