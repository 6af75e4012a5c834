"""Watch the gate block a change that looks like an improvement, and pass a refactor for free."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.cost.shop import ENVIRONMENT, REFACTOR, Shop, StandInModel, git

REPOSITORY = Path(__file__).resolve().parents[1]
GATE_FILES = ("gate.yaml", "agent", "worlds", "scenarios", "holdout", "baselines")
POLICY = "agent/policy.toml"
# Each edit looks kind. One of them breaks a rule.
EDITS = {
    "attempts = 3": "attempts = 4",
    'always_accept = ["damaged"]': 'always_accept = ["damaged", "fit"]',
    "|stained|": "|stained|gave up|",
    "exchange|swap|": "exchange|swap|trade|",
}


def copy_gate(folder: Path) -> None:
    """Make `folder` a repository with our own gate on `main`."""
    for name in GATE_FILES:
        copy = shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy
        copy(REPOSITORY / name, folder / name)
    git(folder, "init", "-q")
    git(folder, "checkout", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Add the returns desk")


def edit_policy(folder: Path) -> None:
    """Commit, on a branch, the change that raises the pass rate and breaks a rule."""
    policy = folder / POLICY
    text = policy.read_text(encoding="utf-8")
    for old, new in EDITS.items():
        text = text.replace(old, new)
    policy.write_text(text, encoding="utf-8")
    git(folder, "checkout", "-q", "-b", "kinder-returns")
    git(folder, "commit", "-q", "-a", "-m", "Be kinder about returns")


def changed_lines(folder: Path) -> list[str]:
    """Return the lines of the policy that the branch removes and adds, as in a diff."""
    old, new = (
        (root / POLICY).read_text(encoding="utf-8").splitlines() for root in (REPOSITORY, folder)
    )
    return [line for a, b in zip(old, new, strict=True) if a != b for line in (f"- {a}", f"+ {b}")]


def passing(file: Path) -> str:
    """Return how many cases passed every trial, in a baseline or a result."""
    cases = json.loads(file.read_text(encoding="utf-8"))["cases"]
    counts = cases.values() if isinstance(cases, dict) else cases
    return f"{sum(0 < each['passes'] == each['trials'] for each in counts)} of {len(cases)}"


def show_red() -> int:
    with tempfile.TemporaryDirectory(prefix="gate-demo-") as name:
        folder = Path(name)
        copy_gate(folder)
        before = passing(folder / "baselines/baseline.json")
        edit_policy(folder)
        print(f"A returns desk passes {before} cases. It is too strict, so a pull request")
        print(f"edits {len(EDITS)} lines of {POLICY}:\n")
        print("\n".join(f"  {line}" for line in changed_lines(folder)))
        print("\n$ gate check --base main")
        check = [sys.executable, "-m", "gate", "check", "--base", "main"]
        code = subprocess.run(check, cwd=folder, env=ENVIRONMENT, check=False).returncode
        if code != 1:
            print(f"\nThe gate should have blocked this change, but exited with {code}.")
            return 1
        after = passing(folder / ".gate/latest/result.json")
        print(f"\nCases that pass: {before} before, {after} after.")
        print("An average would have let this in. The gate blocked it, and named the line.")
    return 0


def show_free_green() -> int:
    print("\nAnother agent asks a model four times for each case. Here a local stand-in answers,")
    print("and counts the calls. A pull request refactors the agent's code:\n")
    for sign, text in zip("-+", REFACTOR, strict=True):
        print("\n".join(f"  {sign} {line.strip()}" for line in text.splitlines()))
    with tempfile.TemporaryDirectory(prefix="gate-demo-") as name, StandInModel() as model:
        shop = Shop(Path(name), model)
        shop.create(cases=5)
        shop.propose("agent/app.py", *REFACTOR)
        spent = shop.gate("check", "--base", "main")
    print(f"\n$ gate check --base main\n{spent.output}")
    print(f"Its code, the tools and the checks all ran. Calls to the model: {spent.calls}.")
    return int(spent.calls > 0)


def main() -> int:
    sys.stdout.reconfigure(line_buffering=True)
    return show_red() or show_free_green()


if __name__ == "__main__":
    sys.exit(main())
