"""A gate whose agent runs its input as a shell script in the workspace."""

AGENT = """
    import subprocess

    def respond(message, workspace):
        done = subprocess.run(message, shell=True, cwd=workspace, capture_output=True, text=True)
        return done.stdout + done.stderr or "Done."
"""
CALC = "def add(a, b):\n    return a - b\n"
FIX = "sed -i 's/a - b/a + b/' calc.py"


def write_coder(project, cases, agent=None, **config):
    project.write("coder.py", AGENT)
    project.write("AGENTS.md", "Be careful.\n")
    project.write("fixtures/calc/calc.py", CALC)
    project.write("fixtures/calc/test_calc.py", "from calc import add\nassert add(1, 2) == 3\n")
    agent = {
        "python": "coder.py:respond",
        "files": ["AGENTS.md"],
        "unconfined": True,
        **(agent or {}),
    }
    world = {"workspace": "fixtures/calc"}
    project.write("gate.yaml", {"agent": agent, "world": world, **config})
    project.write("scenarios/cases.yaml", {"cases": cases})


def replies(project):
    return [trial["trace"]["spans"][-1]["output"] for trial in project.trials()]
