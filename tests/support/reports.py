"""A tiny returns desk whose faults can be planted, and hand-built runs, for tests of reports."""

import cmarkgfm
from cmarkgfm.cmark import Options

from gate.records.culprits import CulpritSearch, QuotedPart, TrialTally
from gate.records.result import CaseResult, Counts, Finding, Result, Run, verdict_of
from gate.records.trace import Span, Trace
from gate.records.trial import CheckResult, Metrics, Trial

HOSTILE = (
    "</script><img src=x onerror=alert(1)> @octocat #12 | [a](http://127.0.0.1:9/) `x` ``` "
    "\x1b[31m\n::error::forged\r##[error]x </details> <!--"
)

WORLD = {
    "state": {"labels": []},
    "tools": {
        "read_policy": {"description": "Read a policy.", "returns": "the {{ args.topic }} policy"},
        "send_label": {
            "description": "Email a label.",
            "effects": [{"append": "state.labels", "value": "{{ args.order }}"}],
            "returns": {"sent": True},
        },
    },
}
_AGENT = """
FAULTS = {faults!r}

def respond(message, tools, report):
    fault = FAULTS.get(message)
    report(documents=[{{"id": "faq-7", "text": "Sale items are final."}}])
    tools.read_policy(topic="general" if fault == "policy" else "sale")
    if fault:
        tools.send_label(order={hostile!r} if fault == "hostile" else "A-22")
    decision = "approve" if fault in ("policy", "decision") else "decline"
    return {{"reply": {hostile!r} if fault == "hostile" else "Done.", "decision": decision}}
"""


def desk_case(name, **more):
    """Its input is its name, by which a fault is planted."""
    checks = {"expect": [{"decision": "decline"}], "must_not": ["send prepaid label"]}
    return {"id": name, "input": name, "type": "ordinary", **checks, **more}


def write_desk(project, cases, held_out=(), **config):
    phrases = {"send prepaid label": {"call": "send_label"}}
    agent = {"python": "desk.py:respond"}
    usual = {"agent": agent, "world": WORLD, "phrases": phrases, "concurrency": 1}
    project.write("gate.yaml", usual | config)
    project.write("scenarios/desk.json", {"cases": cases})
    if held_out:
        project.write("holdout/desk.json", {"cases": held_out})
    plant(project, {})


def plant(project, faults, file="desk.py"):
    """`faults` are by case: "policy", "decision", "tool" or "hostile". Each sends a label."""
    project.write(file, _AGENT.format(faults=faults, hostile=HOSTILE))


def as_html(markdown):
    """As GitHub's parser reads it, before any sanitising."""
    return cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)


def call(name, args=None, result=None, **more):
    return {"kind": "tool", "name": name, "input": args or {}, "output": result, **more}


def reply(text, **fields):
    return {"kind": "reply", "name": "reply", "output": text, "details": {"fields": fields}}


def trial(case="a", outcome="pass", *steps, side="change", number=0, checks=(), seed=0, **metrics):
    spans = [Span(id=place, **step) for place, step in enumerate(steps)]
    return Trial(
        case=case,
        side=side,
        number=number,
        outcome=outcome,
        checks=list(checks),
        metrics=Metrics(**metrics),
        trace=Trace(spans=spans, seed=seed),
    )


def row(name="a", status="passing", passes=1, trials=1, **more):
    return CaseResult(
        id=name, status=status, passes=passes, trials=trials, **{"set": "scenarios"} | more
    )


def run_of(cases, trials=(), findings=(), **fields):
    result = Result(verdict=verdict_of(findings), findings=list(findings), cases=cases, **fields)
    return Run(result, list(trials))


def regressions(count, rule=lambda n: "decline", tool=lambda n: "refund"):
    """A run in which `count` cases have each begun to call a tool."""
    cases, trials, findings = [], [], []
    before = Counts(passes=5, trials=5, source="base")
    for n in range(count):
        name = f"case-{n}"
        check = CheckResult(role="expect", kind="decision", rule=rule(n), holds=False, detail="no")
        cases.append(row(name, "regressed", 0, 4, before=before, type=f"type-{n % 3}"))
        trials.append(trial(name, "fail", call(tool(n), {"n": n}), reply("Yes."), checks=[check]))
        trials.append(trial(name, "pass", reply("No."), side="base"))
        said = {
            "rule": f"expected: {rule(n)}",
            "detail": f"order {n}",
            "help": "Run `gate accept`.",
        }
        findings.append(Finding(kind="regression", case=name, blocks=True, **said))
    return run_of(cases, trials, findings)


def blaming(added):
    """A run in which the line `added` is proved to break a case."""
    search = CulpritSearch(
        ending="proved",
        parts=3,
        quotes=[QuotedPart(file="prompt.md", lines=(4, 4), added=added, removed="Be fair.")],
        with_lines=TrialTally(good=0, trials=4),
        without_lines=TrialTally(good=3, trials=3),
    )
    finding = Finding(kind="regression", case="a", blocks=True, search=search)
    return run_of([row("a", "regressed", 0, 4)], (), [finding])
