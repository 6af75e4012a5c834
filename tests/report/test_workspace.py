"""A workspace's diff and commands in the comment and the terminal."""

from gate.records.workspace import WorkspaceResult
from gate.report.terminal import TerminalText
from gate.report.trace_diff import diff_with_passing
from gate.report.workspace import comment_blocks, draw_workspaces
from tests.support.reports import call, trial


def worked(outcome, side, command, **left):
    played = trial("fix", outcome, call("Bash", {}, "") | {"details": {"command": command}})
    trace = played.trace.model_copy(update={"workspace": WorkspaceResult(**left)})
    return played.model_copy(update={"side": side, "trace": trace})


def test_the_agents_text_stays_text_and_is_cut_beside_a_base_that_fails_too():
    diff = "+```\n+</details>\x1b[2J\n" + "+more\n" * 5000
    changes = [{"path": "a\n::error::b", "op": "created", "diff": diff}]
    trials = [worked("fail", "change", "rm -r ```", changes=changes), worked("fail", "base", "ls")]
    found = diff_with_passing(trials[0], trials)
    blocks = list(comment_blocks(found, trials))
    assert blocks[:3] == [
        "**The workspace with the base** (fail)",
        "```diff\nno file changed\n```",
        "```text\n$ ls\n```",
    ]
    assert blocks[4].startswith("````diff\ncreated a ::error::b\n") and len(blocks[4]) < 400
    assert blocks[5] == "````text\n$ rm -r ```\n````"
    draw_workspaces(terminal := TerminalText(), found, trials, full=False)
    drawn = "\n".join(line.text for line in terminal.lines)
    assert "\x1b" not in drawn + blocks[4] and "more lines" in drawn and len(terminal.lines) < 80
