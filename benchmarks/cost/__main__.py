"""Print the model calls of typical pull requests as Markdown. Exits 1 if one misses its target."""

import json
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from benchmarks.cost.shop import REFACTOR, REFUSE, Shop, StandInModel

CASES = 100
CHECK = ("check", "--base", "main")


def measure(shop: Shop) -> list[tuple[str, float, float | None, float]]:
    """Return (what, the figure, the same with `--fresh`, the most that the figure may be)."""
    shop.create(CASES)
    megabytes = (
        sum(f.stat().st_size for f in (shop.folder / "baselines/recordings").iterdir()) / 1e6
    )

    shop.propose("agent/app.py", *REFACTOR)
    refactor, refactor_live = shop.gate(*CHECK), shop.gate(*CHECK, "--fresh")

    shop.propose("agent/prompts/shoes.md", "\n", "\nBe brief.\n")
    edit, edit_live = shop.gate(*CHECK), shop.gate(*CHECK, "--fresh")

    shop.propose("agent/prompts/shoes.md", "\n", f"\n{REFUSE}\n")
    shop.gate(*CHECK, code=1)
    result = json.loads((shop.folder / ".gate/latest/result.json").read_bytes())
    blocking = [finding["id"] for finding in result["findings"] if finding["blocks"]]
    shop.gate("accept", *blocking, "--reason", "Shoes are no longer sold.")
    shop.commit("Accept it")
    acceptance = shop.gate(*CHECK, "--reuse", code=1)
    approval = shop.gate(*CHECK, "--reuse", "--approved")
    approval_live = shop.gate(*CHECK, "--fresh", "--approved")
    return [
        ("Calls of a change that alters no request", refactor.calls, refactor_live.calls, 0),
        ("Calls of one that reaches a tenth", edit.calls, edit_live.calls, 0.15 * edit_live.calls),
        ("Calls of a commit that adds an acceptance", acceptance.calls, approval_live.calls, 0),
        ("Calls after its approval", approval.calls, approval_live.calls, 0),
        ("Seconds to replay every case", refactor.seconds, None, 10),
        ("MB of recordings", megabytes, None, 1),
    ]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, StandInModel() as model:
        figures = measure(Shop(Path(folder), model))
    header = [f"{CASES} cases of four calls", "Measured", "With `--fresh`", "At most"]
    rows = [(what, round(figure, 2), *rest) for what, figure, *rest in figures]
    print(tabulate(rows, header, tablefmt="github"))
    return any(figure > most for _, figure, _, most in figures)


if __name__ == "__main__":
    sys.exit(main())
