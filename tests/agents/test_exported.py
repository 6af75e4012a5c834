"""An earlier commit's agent runs its own code, or is not run."""

import shlex
import shutil
import sys
from contextlib import closing, nullcontext

import pytest

from gate.agents.exported import ExportRedirect
from gate.errors import AgentUnavailable
from tests.support.desk import said, write_gate
from tests.support.engine import unavailable
from tests.support.project import Project

FINDER = """
import importlib.util, sys

class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {file!r})

sys.meta_path.append(Finder)
"""
PYTHON = {"python": "agent.py:respond", "interpreter": "../env/bin/python"}
COMMAND = {"command": "../env/bin/python agent.py"}


@pytest.fixture
def site(project):
    """The packages of an ignored environment, in a repository whose gate is in a sub-folder."""
    project.write(".gitignore", "env/\nnode_modules/\ngenerated.py\n")
    project.write("src/shop/__init__.py", "from shop.words import WORD\n")
    project.write("src/shop/words.py", "WORD = 'ok'\n")
    project.write(
        "gate/agent.py",
        """
        import json

        def respond(message):
            try:
                import shop
            except ImportError:
                return "swallowed"
            return shop.WORD

        if __name__ == "__main__":
            print('{"type": "ready"}', flush=True)
            print(json.dumps({"type": "reply", "reply": respond(input())}))
        """,
    )
    assert project.run(sys.executable, "-m", "venv", "--without-pip", "env").code == 0
    [folder] = project.root.glob("env/lib/python*/site-packages")
    return folder


def check_a_break(project, agent, file="src/shop/words.py", env=None):
    """What the base said, or why it could not, once the checkout is broken; and the verdict."""
    write_gate(Project(project.root / "gate"), agent, {"a": {}})
    base = project.commit()
    project.edit(file, "ok", "wrong")
    project.gate("check", "--config", "gate/gate.yaml", "--base", base, "--out", "out", env=env)
    trials = [trial for trial in project.trials("out") if trial.get("side") == "base"]
    heard = {trial["cause"] if trial["outcome"] == "error" else said(trial) for trial in trials}
    return heard, project.result("out")["verdict"]


@pytest.mark.parametrize(
    ("agent", "way"),
    [
        (PYTHON, "pth"),
        pytest.param(PYTHON, "finder", marks=pytest.mark.slow),
        pytest.param(PYTHON, "link", marks=pytest.mark.slow),
        pytest.param(PYTHON, "variable", marks=pytest.mark.slow),
        pytest.param(COMMAND, "finder", marks=pytest.mark.slow),
    ],
)
def test_an_editable_install_is_redirected_to_the_export(project, site, agent, way):
    source = project.root / "src"
    if way == "pth":
        (site / "shop.pth").write_text(str(source), "utf-8")
    if way == "finder":
        (site / "find.py").write_text(FINDER.format(file=f"{source}/shop/__init__.py"), "utf-8")
        (site / "shop.pth").write_text("import find", "utf-8")
    if way == "link":
        (site / "shop").symlink_to(source / "shop")
    env = {"PYTHONPATH": str(source)} if way == "variable" else None
    assert check_a_break(project, agent, env=env) == ({"ok"}, "fail")


@pytest.mark.slow
def test_a_copy_installed_from_the_checkout_is_refused(project, site):
    shutil.copytree(project.root / "src/shop", site / "shop")
    (site / "shop/words.py").write_text("WORD = 'wrong'", "utf-8")
    project.write(site / "shop-1.dist-info/RECORD", "shop/__init__.py,,\nshop/words.py,,\n")
    origin = {"url": project.root.as_uri(), "dir_info": {}}
    project.write(site / "shop-1.dist-info/direct_url.json", origin)
    [cause], verdict = check_a_break(project, PYTHON)
    assert "shop was installed from the checkout" in cause
    assert verdict != "pass"


@pytest.mark.slow
def test_a_module_that_is_in_no_commit_is_refused(project, site):
    (site / "shop.pth").write_text(str(project.root / "src"), "utf-8")
    project.write("src/shop/generated.py", "")
    project.edit("src/shop/words.py", "WORD", "import shop.generated\nWORD")
    [cause], verdict = check_a_break(project, PYTHON)
    assert "shop.generated, which only the checkout has" in cause
    assert verdict != "pass"


@pytest.mark.slow
@pytest.mark.parametrize("app", [".", "gate/apps/bot"])
def test_node_has_its_packages_and_the_exports_workspaces(project, site, app):
    if not shutil.which("node"):
        unavailable("Node.js is not installed")
    project.write("packages/words/index.js", "module.exports = 'ok';")
    project.write(f"{app}/node_modules/installed/index.js", "module.exports = '!';")
    (project.root / "node_modules/@shop").mkdir(parents=True)
    (project.root / "node_modules/@shop/words").symlink_to("../../packages/words")
    project.write(
        "gate/apps/bot/agent.js",
        """
        const reply = require("@shop/words") + require("installed");
        console.log('{"type": "ready"}');
        process.stdin.on("data", () => {
          console.log(JSON.stringify({ type: "reply", reply }) + '\\n{"type": "ready"}');
        });
        """,
    )
    agent = {"command": "node apps/bot/agent.js"}
    base, _ = check_a_break(project, agent, "packages/words/index.js")
    assert base == {"ok!"}


@pytest.fixture
def folders(tmp_path):
    """An export and its checkout, which has packages below the gate."""
    export, checkout = tmp_path / "export", tmp_path / "checkout"
    (export / "apps/bot").mkdir(parents=True)
    (checkout / "apps/bot/node_modules/installed").mkdir(parents=True)
    (checkout / ".venv/bin").mkdir(parents=True)
    (checkout / ".venv/pyvenv.cfg").touch()
    return export, checkout


@pytest.mark.parametrize("has_setup", [False, True])
def test_the_checkouts_packages_are_lent_only_without_setup(folders, tmp_path, has_setup):
    export, checkout = folders
    private = tmp_path / "private" if has_setup else None
    with closing(ExportRedirect(export, checkout, private)) as redirect:
        redirect.share_node_modules()
        script = redirect.script(f".venv/bin/serve {checkout}/app.py --to http://a/b")
        [program] = redirect.argv([".venv/bin/python"])
    lent = "" if has_setup else f"{checkout}/"
    assert (export / "apps/bot/node_modules/installed").exists() is not has_setup
    assert script == f"{lent}.venv/bin/serve {export}/app.py --to http://a/b"
    assert program == f"{lent}.venv/bin/python"


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("python -I agent.py", True),
        ("python -u -I agent.py", True),
        ("python3.12 -uE agent.py", True),
        ("python -X utf8 -Wignore -I agent.py", True),
        ("uv run python -I agent.py", True),
        ("sh -c 'python -B -E agent.py'", True),
        ("./isolated.py", True),
        ("python agent.py -I", False),
        ("python -u -m agent -E", False),
        ("python -Wignore::ImportWarning agent.py", False),
    ],
)
def test_a_python_that_would_ignore_the_import_hook_is_refused(folders, command, refused):
    (folders[0] / "isolated.py").write_text("#!/usr/bin/python3 -I\n", "utf-8")
    expected = pytest.raises(AgentUnavailable, match="its imports") if refused else nullcontext()
    with closing(ExportRedirect(*folders)) as redirect, expected:
        assert redirect.argv(shlex.split(command)) == shlex.split(command)


@pytest.mark.slow
def test_a_script_that_is_run_from_the_checkout_is_refused(project, site):
    project.write("gate/run.sh", f"exec python '{project.root}/gate/agent.py'")
    [cause], verdict = check_a_break(project, {"command": "sh run.sh"})
    assert "agent.py from the checkout" in cause
    assert verdict != "pass"
