import os
import pty
import re
import shlex
import subprocess

import pytest

from gate.records.trial import Trial
from gate.report.terminal import TerminalText
from gate.report.terminal_trial import draw_trial
from tests.support.desk import write_gate
from tests.support.project import GATE
from tests.support.reports import desk_case, plant, write_desk
from tests.support.scenes import call, say, trace


def on_a_terminal(project, *args, **env):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    env = project.env | {"TERM": "xterm"} | env
    with subprocess.Popen([GATE, *args], cwd=project.root, env=env, **streams):
        os.close(theirs)
        drawn = b""
        try:
            while chunk := os.read(ours, 65536):
                drawn += chunk
        except OSError:  # How Linux says that the other end has closed.
            pass
    os.close(ours)
    return drawn.decode()


def test_the_summary_names_each_cause_and_ends_on_the_verdict(planted):
    printed = planted.checked.stdout

    assert re.search(r"✗ Violation: third  \[ordinary, (\d)/\1 base → 0/1\]", printed)
    assert '    Must not: send prepaid label\n    send_label(order="A-22")\n' in printed
    assert printed.split("\n\n")[-1].startswith("Fail: 5 violations.\n")
    assert max(map(len, printed.split("\n"))) <= 80


def test_show_draws_checks_tree_difference_and_state(planted):
    printed = planted.gate("show", "first", code=0).stdout

    assert "  ✗ Must not: send prepaid label\n" in printed
    assert re.search(r'├─ tool send_label.*✗\n│    arguments: {"order": "A-22"}\n', printed)
    assert "1. faq-7: Sale items are final." in printed
    assert '-  3  read_policy(topic="sale")' in printed
    assert '+  3  read_policy(topic="general")' in printed
    assert re.search(r'labels\[0\] +\(absent\) +\(unchanged\) +"A-22"', printed)
    assert max(map(len, printed.split("\n"))) <= 80
    second = planted.gate("show", "first", "--trial", "2", code=0).stdout
    assert "Trials of base: #2\N{NO-BREAK SPACE}pass" in second
    assert "Trial 2: pass (base" in second


def test_a_wrapped_value_keeps_the_bars_of_the_tree():
    terminal = TerminalText(width=40)
    made = trace(call("search", q="word " * 20), say("Done."))
    draw_trial(terminal, [Trial(outcome="pass", case="a", trace=made)], 0, full=False)

    wrapped = [line.text for line in terminal.lines if "word" in line.text]
    assert len(wrapped) > 1
    assert all(line.startswith("│") for line in wrapped)


def test_show_hides_a_held_out_case(planted):
    (held,) = [case["id"] for case in planted.result()["cases"] if case["set"] == "holdout"]

    printed = planted.gate("show", held, code=0).stdout

    assert "✗ Must not: (call check)" in printed
    assert "secret-boots" not in printed
    assert "gate run --reveal" in planted.gate("show", held, "--reveal", code=2).stderr


@pytest.mark.slow
def test_show_reveals_a_sealed_trace_to_the_holder_of_the_key(project):
    from pyrage import x25519

    key = x25519.Identity.generate()
    holdout = {"recipients": [str(key.to_public())]}
    write_desk(project, [desk_case("open")], [desk_case("secret-boots")], holdout=holdout)
    plant(project, {"secret-boots": "tool"})
    project.gate("run", code=1)
    held = project.result()["cases"][1]["id"]

    assert "GATE_HOLDOUT_KEY" in project.gate("show", held, "--reveal", code=2).stderr
    env = {"GATE_HOLDOUT_KEY": str(key)}
    assert "secret-boots" not in project.gate("show", held, env=env, code=0).stdout
    assert "secret-boots" in project.gate("show", held, "--reveal", env=env, code=0).stdout


@pytest.mark.slow
def test_colour_and_a_progress_bar_only_on_a_terminal(project):
    write_desk(project, [desk_case("a")])

    assert "\x1b[32mPass" in (drawn := on_a_terminal(project, "run"))
    assert "█| 1/1" in drawn
    assert "Trials |" not in on_a_terminal(project, "run", "--verbose")
    assert "\x1b" not in on_a_terminal(project, "show", "a", NO_COLOR="1")
    piped = project.gate("run", code=0)
    assert "\x1b" not in piped.output
    assert piped.stderr == "Trials: 1 of 1 done\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["frist"], 'did you mean "first"?'),
        (["first", "--trial", "99"], "--trial"),
        (["first", "--out", "nowhere"], "run `gate run` or `gate check` first"),
    ],
)
def test_show_says_what_is_wrong_with_its_input(planted, args, said):
    assert said in planted.gate("show", *args, code=2).stderr


def test_a_command_too_long_for_a_line_can_still_be_pasted(planted):
    printed = re.search(r"gate accept .*?\"why\"", planted.checked.stdout, re.DOTALL)[0]
    advised = planted.result()["findings"][0]["help"].split("`")[1]

    assert "\n" in printed
    words = planted.run("sh", "-c", f"printf '%s\\n' {printed}").stdout.split()
    assert words == shlex.split(advised)


def test_no_word_of_a_command_is_cut_in_two():
    case = "a-very-long-case-id-" * 5
    terminal = TerminalText()
    terminal.add(f'Run `gate accept {case} --reason "why"` next.', first="Next: ")
    assert f"{case} \\" in [line.text.strip() for line in terminal.lines]


def test_one_outage_is_reported_once_whatever_its_request_ids(project):
    project.write(
        "agent.py",
        """
        class ProviderError(Exception):
            pass

        def respond(message, trial):
            raise ProviderError(f"{429 if message == 'c' else 503} for request req_1{trial}")
        """,
    )
    write_gate(project, {"python": "agent.py:respond"}, {"a": {}, "b": {}, "c": {}})
    printed = project.gate("run", code=3).stdout
    assert re.findall(r"✗ (.+?)  ", printed) == ["2 errors: a, b", "Error: c"]
