"""How much time the gate adds to a trial of a `cli` agent whose fixture has 1,000 files.

Run it as `python -m benchmarks.workspace`. It exits with 1 if the target is missed.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

FILES, FILE_BYTES, TRIALS, ROUNDS = 1_000, 4_000, 20, 3
TARGET_SECONDS = 0.5
PROGRAM = ["sh", "-c", "echo '# Fixed.' >> src/p0/m0.py; echo Done.", "{input}"]
READING = [{"file": "src/p0/m0.py", "content": {"$contains": "Fixed"}}, {"changed": "src/"}]
RUNNING = {"run": "test -f src/p0/m0.py"}
LABELS = {"reads": "`file` and `changed`", "runs": "Those, and a `run`"}


def write_gate(root: Path) -> None:
    """Write a gate with two cases, one of which has a `run` check."""
    rng = random.Random(0)
    for number in range(FILES):
        file = root / f"fixture/src/p{number % 50}/m{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"# {rng.randbytes(18).hex()}.\n" for _ in range(FILE_BYTES // 40)))
    agent = {"cli": PROGRAM, "files": ["AGENTS.md"], "unconfined": True}
    config = {"agent": agent, "world": {"workspace": "fixture"}, "concurrency": 1}
    cases = [
        {"id": name, "input": "Fix it.", "expect": checks, "trials": TRIALS}
        for name, checks in (("reads", READING), ("runs", [*READING, RUNNING]))
    ]
    (root / "AGENTS.md").write_text("Be careful.\n")
    (root / "gate.yaml").write_text(json.dumps(config))
    (root / "scenarios").mkdir()
    (root / "scenarios/cases.yaml").write_text(json.dumps({"cases": cases}))
    for command in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *command], cwd=root, check=True)


def seconds(argv: list[str], folder: Path, times: int = 1) -> tuple[float, float]:
    """Return the time that a command takes, and its CPU time with that of its children."""
    began, before = time.perf_counter(), os.times()
    for _ in range(times):
        subprocess.run(argv, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    added: dict[str, list[list[float]]] = {case: [] for case in LABELS}
    with tempfile.TemporaryDirectory() as name:
        root, copy = Path(name, "gate"), Path(name, "copy")
        write_gate(root)
        shutil.copytree(root / "fixture", copy)
        for _ in range(ROUNDS):
            for case, rounds in added.items():
                gated = seconds([sys.executable, "-m", "gate", "run", case], root)
                alone = seconds(PROGRAM, copy, TRIALS)
                rounds.append([(a - b) / TRIALS for a, b in zip(gated, alone, strict=True)])
    medians = {case: [*map(statistics.median, zip(*added[case], strict=True))] for case in added}
    rows = [[LABELS[case], *times] for case, times in medians.items()]
    print(tabulate(rows, ["Checks", "Seconds added", "CPU seconds"], "github", floatfmt=".2f"))
    print(f"Target: {TARGET_SECONDS}. Load average: {os.getloadavg()[0]:.1f}.")
    sys.exit(any(times[0] > TARGET_SECONDS for times in medians.values()))


if __name__ == "__main__":
    main()
