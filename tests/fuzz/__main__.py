"""Run atheris on each target in turn: `python -m tests.fuzz [TARGET...] [--seconds N]`.

An input that breaks a target is saved in .cache/fuzz/TARGET/, and the run goes on.
"""

import argparse
import subprocess
import sys
import traceback
from pathlib import Path

WORK = Path(".cache/fuzz")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        fuzz(options.targets[0], options.seconds)
    from tests.fuzz.targets import TARGETS

    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no target {', '.join(unknown)}; choose from {', '.join(TARGETS)}")
    results = [supervise(name, options.seconds) for name in options.targets or TARGETS]
    sys.exit(0 if all(results) else 1)


def supervise(name, seconds):
    """Fuzz one target in a process of its own, since libFuzzer never returns."""
    folder = WORK / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for old in folder.glob("finding-*"):
        old.unlink()
    command = [sys.executable, "-m", "tests.fuzz", name, "--here", f"--seconds={seconds}"]
    with (folder / "log").open("wb") as log:
        code = subprocess.run(command, stdout=log, stderr=log, check=False).returncode
    last = (folder / "log").read_text("utf-8", "replace").strip().rpartition("\n")[2]
    findings = sorted(folder.glob("finding-*"))
    print(f"{name}: {last}; {len(findings)} finding(s)", *findings, sep="\n  ", flush=True)
    return code == 0 and not findings


def fuzz(name, seconds):
    import atheris

    with atheris.instrument_imports(include=["gate"]):
        from tests.fuzz.targets import TARGETS
    target, folder = TARGETS[name], WORK / name
    for number, seed in enumerate(target.seeds):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words), "ascii")
    seen = set()

    def attempt(data):
        try:
            target.run(data)
        except Exception as error:  # noqa: BLE001
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (fault := (type(error), place.filename, place.lineno)) not in seen:
                seen.add(fault)
                (folder / f"finding-{len(seen)}").write_bytes(data)
                traceback.print_exc()

    flags = [f"-max_total_time={seconds}", f"-dict={folder}/words", "-max_len=4096", "-timeout=30"]
    flags += [f"-artifact_prefix={folder}/finding-", str(folder / "corpus")]
    atheris.Setup([sys.argv[0], *flags], attempt)
    atheris.Fuzz()


main()
