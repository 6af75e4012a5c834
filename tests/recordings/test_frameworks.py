"""Unchanged apps on the real SDKs repeat their recordings, whatever ids they make up."""

import pytest

from tests.proxy.conversations import ScriptedModel
from tests.proxy.desk import write_proxied
from tests.proxy.test_frameworks import APPS, NODE, PYTHON, WORLD
from tests.recordings.helpdesk import check, rebaseline, replayed
from tests.support.frameworks import NO_TELEMETRY, use_node_frameworks, use_python_frameworks
from tests.support.provider import MockProvider
from tests.support.storage import storing

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("apps", [PYTHON, NODE], ids=["python", "node"])
def test_every_framework_replays_without_a_key(project, apps):
    project.env |= NO_TELEMETRY
    keys = {"agent": {"env": list(NO_TELEMETRY)}, "world": {}, "concurrency": 1}
    if apps is NODE:
        use_node_frameworks(project)
        project.write("vercel.mjs", (APPS / "vercel.mjs").read_text())
        keys["agent"]["command"] = "node vercel.mjs"
    else:
        use_python_frameworks(project)
        keys["app"] = (APPS / "apps.py").read_text()
    names = [app + how for app in apps for how in ("", " streamed")]
    cases = {name: {"turns": ["again"], "world": WORLD} for name in names}
    with MockProvider(storing(ScriptedModel())) as mock:
        write_proxied(project, mock, cases, baseline={"record": True, "trials": 1}, **keys)
        rebaseline(project, mock)
        del project.env["REAL_KEY"]
        project.write("app.py", project.read("app.py") + "# A comment.\n")
        project.write("vercel.mjs", (APPS / "vercel.mjs").read_text() + "// A comment.\n")
        said = check(project, None)
    assert not project.result()["replay"]["differences"], said
    assert len(replayed(project)) == len(names) and not mock.requests
