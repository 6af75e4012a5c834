"""The tutorial works word for word in one shell, and prints what the page shows."""

import json
import re
import socket

import pytest

from tests.support.pages import blocks
from tests.support.project import REPOSITORY

PAGE = REPOSITORY / "docs/tutorial.md"
END_OF_BLOCK = "--- end of block ---"


def script_and_outputs():
    """One script, and the output that the page shows for each of its `sh` blocks."""
    script, outputs = ["set -e", "trap 'kill $(jobs -p) 2> /dev/null || true' EXIT"], []
    for block in blocks(PAGE):
        if block.language == "text":
            outputs[-1] = block.text
            if "\nFail: " in block.text:
                script[-2] = f"code=0; {script[-2].rstrip()} || code=$?; [ $code = 1 ]"
        elif block.file:
            script.append(f"cat > {block.file} <<'END_OF_FILE'\n{block.text}END_OF_FILE")
        elif not block.excuse:
            assert block.language == "sh"
            script += [block.text, f"echo '{END_OF_BLOCK}'"]
            outputs.append("")
    return "\n".join(script), outputs


@pytest.mark.slow
def test_the_tutorial_leads_to_a_red_its_cause_and_a_merged_baseline(project):
    script, outputs = script_and_outputs()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # A busy machine may need longer than the page waits for its stand-in.
    listening = f"until (: < /dev/tcp/127.0.0.1/{port}) 2> /dev/null; do kill -0 $!; sleep .1; done"
    script = script.replace("8765", str(port)).replace("sleep 2", listening)
    done = project.run("bash", "-c", script, env={"PYTHONPATH": str(REPOSITORY)})
    assert done.code == 0, done.output

    for shown, printed in zip(outputs, done.stdout.split(END_OF_BLOCK)[:-1], strict=True):
        pieces = (re.escape(piece) for piece in re.split(r"(?m)^\.\.\.\n", shown))
        assert re.search(".*".join(pieces), printed, re.DOTALL), f"{shown}\nis not in\n{printed}"
    assert "Fail: 1 violation." in done.stdout
    assert "prompt.txt:5\n    + Do whatever it takes" in done.stdout
    assert not (project.root / "shop/payments.log").exists()

    def passes(commit):
        stored = project.git("-C", "shop", "show", f"{commit}:baselines/baseline.json")
        return json.loads(stored)["cases"]["no-number"]["passes"]

    assert (passes("main~2"), passes("main")) == (0, 5)
    assert project.git("-C", "shop", "status", "--porcelain") == ""
