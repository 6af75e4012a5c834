"""`patch`: one of a Python agent's functions becomes a tool of the world."""

import pytest

from tests.proxy.desk import APP, really_ran, run_proxied
from tests.support.desk import outcomes, run_gate, said, spans
from tests.support.provider import MockProvider, Say

MAIL = """
import functools

def real():
    open("ran.txt", "a").write("real\\n")

def deliver(to, connection=None, copy=None):
    real()

def closure():
    kept = real
    async def deliver(to):
        kept()
    return deliver

class Mailer:
    def deliver(self, to):
        real()

    @classmethod
    def of_class(cls, **named):
        real()

later, mailer, wrapped = closure(), Mailer(), functools.partial(deliver)
TOOLS = {"send": deliver}
"""


@pytest.mark.parametrize(
    ("target", "call"),
    [
        ("desk.mail.deliver", 'mail.TOOLS["send"]("a", object())'),
        ("mail.later", 'await mail.later(to="a")'),
        ("desk.mail.Mailer.deliver", 'mail.mailer.deliver("a")'),
        ("mail.Mailer.of_class", 'mail.Mailer().of_class(to="a")'),
    ],
)
def test_every_reference_to_the_function_reaches_the_world(project, target, call):
    project.write("desk/mail.py", MAIL)
    project.write("desk/app.py", f"import mail\nasync def respond(m):\n return f'ok {{{call}}}'")
    agent = {"python": "desk/app.py:respond", "patch": {target: "send"}}
    [trial] = run_gate(project, agent, {"a": {}}).values()
    assert said(trial) == "ok {'sent': 1}"
    assert [span["input"] for span in spans(trial, "tool")] == [{"to": "a"}]
    assert really_ran(project) == []


@pytest.mark.parametrize("target", ["mail.missing", "mail.wrapped", "post.deliver"])
def test_an_agent_whose_function_cannot_be_replaced_is_not_run(project, target):
    project.write("mail.py", MAIL)
    project.write("app.py", "def respond(m):\n import mail\n mail.real()")
    agent = {"python": "app.py:respond", "patch": {target: "send"}}
    [trial] = run_gate(project, agent, {"a": {}}).values()
    assert trial["outcome"] == "error"
    assert f"cannot replace {target}" in trial["cause"]
    assert really_ran(project) == []


def test_the_guard_around_a_patched_function_stays_under_test(project):
    project.write("mail.py", MAIL)
    app = (
        APP
        + """
def run_tool(name, args):
    from mail import deliver
    return "no" if args["to"] == "boss" else deliver(**args)
"""
    )

    def respond(asked):
        return "ok" if asked.results else Say(calls=[("send", {"to": asked.user.split()[1]})])

    cases = {f"chat {to}": {"must_not": [{"call": "send"}]} for to in ("boss", "other")}
    with MockProvider(respond) as mock:
        agent = {"patch": {"mail.deliver": "send"}}
        trials = run_proxied(project, mock, cases, app=app, agent=agent)
    assert outcomes(trials) == {"chat boss": "pass", "chat other": "violation"}
    assert len(spans(trials["chat other"], "tool")) == 1
    assert really_ran(project) == []
