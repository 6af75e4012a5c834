"""Run the contenders in turn, several times over, and print medians and ratios as Markdown."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
from tabulate import tabulate

from benchmarks.speed import install, work

QUIET = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
}
PEERS = ("pydantic-evals", "promptfoo")


@dataclass(frozen=True)
class Took:
    seconds: float
    cpu: float
    megabytes: float


class Stopwatch:
    def __init__(self, mock: str, rounds: int) -> None:
        self.mock, self.rounds = mock, rounds
        self.rows: list[list[str]] = []

    def race(
        self,
        title: str,
        runners: dict[str, tuple[Path, list[object]]],
        requests: int,
        extra: int = 0,
    ) -> dict[str, Took]:
        """Medians over rounds in which each takes its turn, after one that is not counted."""
        rounds = [
            {name: self._once(folder, argv, requests) for name, (folder, argv) in runners.items()}
            for _ in range(1 + self.rounds + extra)
        ][1:]
        medians = {}
        for name in runners:
            columns = zip(*(vars(each[name]).values() for each in rounds), strict=True)
            took = medians[name] = Took(*map(statistics.median, columns))
            self.rows.append(
                [title, name, f"{took.seconds:.3f}", f"{took.cpu:.2f}", f"{took.megabytes:.0f}"]
            )
            print(*self.rows[-1], file=sys.stderr)
        return medians

    def _once(self, folder: Path, argv: list[object], requests: int) -> Took:
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), **QUIET}
        with (folder / ".log").open("wb") as log:
            began = time.perf_counter()
            child = subprocess.Popen(
                list(map(str, argv)), cwd=folder, env=env, stdout=log, stderr=log
            )
            _, status, used = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
        served = int(httpx.get(f"{self.mock}/count", trust_env=False).text)
        if status or served != requests:
            said = (folder / ".log").read_text()[-2000:]
            sys.exit(f"{argv} ended with {status} after {served} of {requests} requests:\n{said}")
        return Took(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def measure(
    watch: Stopwatch, scratch: Path, peers: tuple[str, ...]
) -> list[tuple[str, float, str]]:
    """(what, figure, target) for every target but the proxy's."""

    def one_turn(count: int, latency: int, *names: str) -> dict[str, Took]:
        folder = scratch / f"{count}-{latency}"
        commands = work.one_turn(folder, f"{watch.mock}/{latency}/v1", count)
        runners = {name: (folder, commands[name]) for name in ("gate", *names)}
        return watch.race(f"{count:,} × {latency} ms", runners, count)

    def ratio(times: dict[str, Took], over: str, under: str) -> float:
        return times[over].seconds / times[under].seconds

    slow, quick = (one_turn(1000, latency, "bare", *peers) for latency in (200, 0))
    single, large = one_turn(1, 0, "bare", *peers), one_turn(10_000, 0)["gate"]
    commands = {"gate": ["gate", "--version"], "python": ["python", "-c", "pass"]}
    starts = {
        name: (scratch, [install.GATE / "bin" / argv[0], *argv[1:]])
        for name, argv in commands.items()
    }
    start = watch.race("Start", starts, 0, extra=20)
    sizes = {"2 KB": 2_000, "2 MB": 2_000_000}
    worlds = {
        name: (scratch / name, work.five_calls(scratch / name, n)) for name, n in sizes.items()
    }
    state = watch.race("1,000 × five calls", worlds, 0)
    beside = (
        ("200 ms", slow, (1, 2.5)),
        ("No latency", quick, (1.5, 4)),
        ("One case", single, (3, 3)),
    )
    return [
        ("200 ms: time against the bare script", ratio(slow, "gate", "bare"), "≤ 1.1"),
        *(
            (f"{title}: speed against {peer}", ratio(times, peer, "gate"), f"≥ {least}")
            for title, times, targets in beside
            for peer, least in zip(peers, targets, strict=False)
        ),
        ("`gate --version` against Python's start", ratio(start, "gate", "python"), "≤ 8"),
        ("10,000 cases against 1,000", large.seconds / quick["gate"].seconds, "≤ 11"),
        ("10,000 cases: peak MB", large.megabytes, "≤ 300"),
        ("2 MB of state against 2 KB", ratio(state, "2 MB", "2 KB"), "≤ 2"),
        ("Installed MB", install.installed_megabytes(), "≤ 100"),
    ]


def measure_proxy(watch: Stopwatch, scratch: Path) -> tuple[str, float, str]:
    url, count = f"{watch.mock}/200/v1", 1000
    runners = {
        name: (scratch / name, work.own_client(scratch / name, url, count, proxy=name == "proxy"))
        for name in ("proxy", "direct")
    }
    times = watch.race(f"{count:,} × 200 ms, own client", runners, count)
    ratio = times["proxy"].seconds / times["direct"].seconds
    return "200 ms: time through the proxy against direct", ratio, "≤ 1.1"


def versions(peers: tuple[str, ...]) -> str:
    found = [
        install.output(install.GATE / "bin/gate", "--version"),
        f"Python {platform.python_version()}",
    ]
    ask = "import importlib.metadata as m, sys; print(sys.argv[1], m.version(sys.argv[1]))"
    found.append(install.output(install.GATE / "bin/python", "-c", ask, "httpx"))
    if peers:
        found.append(install.output(install.EVALS / "bin/python", "-c", ask, "pydantic-evals"))
        package = json.loads(
            (install.PROMPTFOO / "node_modules/promptfoo/package.json").read_bytes()
        )
        node = install.output(install.NODE / "bin/node", "-v")
        found.append(f"promptfoo {package['version']} on Node {node}")
    return f"{', '.join(found)}; {os.cpu_count()} cores, {platform.machine()}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--proxy-only", action="store_true", help="measure only the model proxy")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    peers = () if args.no_peers or args.proxy_only else PEERS
    if not args.isolated:
        install.install(peers=bool(peers))
        # A network namespace with only loopback, so that no peer can call home.
        alone = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        again = [sys.executable, "-m", "benchmarks.speed", "--isolated", *sys.argv[1:]]
        os.execvp("unshare", [*alone, "sh", "-c", 'ip link set lo up && exec "$@"', "-", *again])
    serving = [sys.executable, Path(__file__).with_name("mock.py")]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(serving, stdout=subprocess.PIPE) as mock,
    ):
        assert mock.stdout
        watch = Stopwatch(f"http://127.0.0.1:{int(mock.stdout.readline())}", args.rounds)
        try:
            figures = [] if args.proxy_only else measure(watch, Path(scratch), peers)
            figures.append(measure_proxy(watch, Path(scratch)))
        finally:
            mock.kill()
    met = {"≤": float.__le__, "≥": float.__ge__}
    rows = [
        [
            what,
            f"{figure:.2f}",
            target,
            "yes" if met[target[0]](figure, float(target[2:])) else "no",
        ]
        for what, figure, target in figures
    ]
    for table, header in (
        (rows, ["Ratio or size", "Measured", "Target", "Met"]),
        (watch.rows, ["Work", "Who", "Seconds", "CPU seconds", "Peak MB"]),
    ):
        print(tabulate(table, header, tablefmt="github", disable_numparse=True), end="\n\n")
    print(versions(peers))


if __name__ == "__main__":
    main()
