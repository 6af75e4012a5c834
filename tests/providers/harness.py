"""One trial of a real model agent, in this process, against a provider on loopback."""

from contextlib import closing, contextmanager
from dataclasses import replace

from gate.agents.model import ModelAgent
from gate.records.requests import AgentVersion, TrialRequest
from gate.runner.trial import play
from gate.world.worlds import Worlds
from tests.support.provider import APIS, MockProvider, Raw, in_order
from tests.support.scenes import WORLD, bound

CHAT, RESPONSES, ANTHROPIC = EVERY_API = tuple(APIS.values())


@contextmanager
def model_agent(url, api=CHAT, agent=None, cache=None, world=WORLD, **config):
    """Yields a function that plays a trial of a case, and gives its trace and its fault."""
    config["agent"] = {"model": "small", "api": api, "base_url": url, **(agent or {})}

    def trial(number=0, cached=False, **fields):
        case = replace(bound(config, **fields), world=world)
        version = AgentVersion("change", case.config, case.root, "")
        request = TrialRequest(case, version, number=number)
        return play(request, case, under_test, worlds=worlds, models=None, cached=cached)

    with (
        closing(ModelAgent(bound(config).config, cache)) as under_test,
        closing(Worlds()) as worlds,
    ):
        trial.agent = under_test
        yield trial


def played(*answers, case=None, **settings):
    """The trace of a trial that gets these answers, and the requests that it made."""
    with MockProvider(in_order(*answers)) as mock, model_agent(mock.url, **settings) as trial:
        return trial(**(case or {}))[0], mock.requests


def chat(message, finish="stop", **rest):
    """A chat completion with exactly this message."""
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish}
    return Raw({"choices": [choice], **rest})


def calling(name="get_order", arguments='{"order_id": "A-22"}', id="c1", **rest):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}} | rest


def spans(trace, kind):
    return [span for span in trace.spans if span.kind == kind]


def said(trace):
    return [span.output for span in spans(trace, "reply")]


def executed(trace):
    return [(span.name, span.input) for span in spans(trace, "tool") if span.error is None]
