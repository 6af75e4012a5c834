import contextlib

import pytest

from gate.checks.scorer import Scorer
from tests.support.scenes import bound, call, say, trace

CHECKS = """
import os, time

def everything(trial, amount):
    print("This goes to standard error.")
    assert trial.input == "About order A-22." and trial.vars == {"vip": True}
    assert (trial.reply, trial.replies, trial.decision) == ("Done.", ["Wait.", "Done."], "approve")
    assert trial.calls == [{"name": "refund", "args": {"amount": amount}, "turn": 1, "result": 7}]
    assert [call["error"] for call in trial.rejected] == ["No."]
    assert trial.state["refunded"] and "refunded" not in trial.start_state
    return trial.finished and len(trial.spans) == 4

async def reasoned(trial):
    return False, "Too curt."

def asserting(trial):
    assert not trial.calls

def is_kept_in_the_dark(trial):
    return os.path.exists("checks.py") and not {"MY_API_KEY", "GITHUB_TOKEN"} & set(os.environ)

def forgetful(trial):
    pass

def misspelt(trial):
    return trial.replys

def dying(trial):
    os._exit(3)

def hanging(trial):
    time.sleep(600)
"""
SPANS = [
    say("Wait.", name="aside"),
    call("refund", output=7, amount=5),
    call("send_label", error="No."),
    say("Done.", decision="approve"),
]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "secret")
    monkeypatch.setenv("GITHUB_TOKEN", "token")
    (tmp_path / "checks.py").write_text(CHECKS, encoding="utf-8")

    def read(name, args=None, config=None, root=tmp_path, **fields):
        check = {"python": f"checks.py:{name}", "args": args or {}}
        case = bound(config, root, expect=[check], vars={"vip": True})
        (result,) = scorer.score(case, trace(*SPANS, state={"refunded": True}, **fields)).checks
        return result.holds, result.detail

    with contextlib.closing(Scorer(None)) as scorer:
        yield read


def test_a_function_sees_the_trial_and_gives_a_verdict(read):
    assert read("everything", {"amount": 5}) == (True, "returned True")
    assert read("reasoned") == (False, "Too curt.")
    assert read("asserting") == (False, "failed: assert not trial.calls")
    assert read("is_kept_in_the_dark")[0] is True


def test_a_broken_function_gives_no_verdict_and_harms_no_other(read):
    for name, config, words in [
        ("forgetful", None, "returned None, not True"),
        ("misspelt", None, 'raised AttributeError at checks.py:26: a trial has no "replys"'),
        ("everything", None, "raised TypeError"),
        ("dying", None, "exited with 3"),
        ("hanging", {"limits": {"seconds": 0.2}}, "gave no answer in 0.2 s"),
    ]:
        holds, detail = read(name, config=config)
        assert holds is None
        assert words in detail
    assert read("reasoned")[0] is False


def test_a_function_that_reads_unreported_calls_gives_no_verdict(read):
    assert read("asserting", unseen_tools=["search"])[0] is None
    assert read("reasoned", unseen_tools=["search"])[0] is False


def test_each_folder_runs_its_own_code(read, tmp_path):
    (base := tmp_path / "base").mkdir()
    (base / "checks.py").write_text("def reasoned(trial): return True", encoding="utf-8")
    assert [read("reasoned")[0], read("reasoned", root=base)[0]] == [False, True]
