"""`--verbose` explains a run, and gives away no secret and no held-out text."""

import pytest

from tests.support.shop import HELD_OUT

SECRET = "sk-a-very-secret-value-0123456789"


def logged(ran):
    lines = [line for line in ran.stderr.splitlines() if line.startswith("debug: ")]
    return "\n".join(line.partition(" s  ")[2] for line in lines)


def test_says_what_was_planned_run_and_decided(shop):
    shop.teach("parcel", decision="decline")
    assert logged(shop.check(code=1)) == ""
    log = logged(shop.check("--verbose", code=1))
    assert "The rules come from the base." in log
    assert "Planned parcel: at least 1 trials, baseline entry 5/5, the base's agent can run." in log
    assert "Trial of parcel, base #0 (run): pass" in log
    assert "Decided parcel: regressed (change 0/" in log
    assert "Finding: regression on parcel (blocks). It passed" in log
    assert log.endswith("Verdict: fail.")


def test_says_why_nothing_was_run_and_what_was_reused(shop):
    shop.write("README.md", "Hello")
    assert "No trial is planned. Not affected" in logged(shop.check("-v", code=0))
    shop.gate("run", "jacket", code=0)
    log = logged(shop.gate("--verbose", "run", "jacket", "--rescore", code=0))
    assert "Trial of jacket, change #0 (scored again): pass" in log


@pytest.mark.parametrize("flags", [[], ["--reveal"]])
def test_logs_no_secret_and_no_held_out_text(shop, flags):
    shop.configure(agent={"python": "agent/desk.py:respond", "env": ["DESK_KEY"]})
    shop.write(
        "agent/desk.py",
        """
        import os

        def respond(message):
            raise ValueError(f"{os.environ['DESK_KEY']} {message}\\n::error::forged")
        """,
    )
    ran = shop.check("--verbose", *flags, code=1, env={"DESK_KEY": SECRET})
    assert "[DESK_KEY] A torn jacket" in logged(ran)
    assert "Trial of held-" in logged(ran)
    for hidden in (SECRET, "scarf", HELD_OUT[:20], "\n::error"):
        assert hidden not in ran.stderr
