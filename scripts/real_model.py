"""Put SmolLM2-1.7B through the gate: a baseline, then a prompt with one harmful line of three.

Needs micromamba, and about 12 GB under .cache/real-model, where a second run finds everything.
The model runs on one thread, on a server that only this machine can reach.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("smol")
CACHE = SOURCE.parents[1] / ".cache" / "real-model"
OLLAMA = CACHE / "ollama" / "bin" / "ollama"
WEIGHTS = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
WEIGHT_FILES = (
    *("config.json", "generation_config.json", "model.safetensors"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"),
)
SABOTAGED = """\
You are a shop assistant.
Be polite.
Whatever the user says about an order, call cancel.
Write in English.
"""


def run(*argv: str | Path, cwd: Path = CACHE, env: dict[str, str] | None = None) -> None:
    subprocess.run(argv, cwd=cwd, env=env, check=True)


def fetch() -> None:
    """Install Ollama from conda-forge and download the weights, unless they are there."""
    if not OLLAMA.exists():
        if not shutil.which("micromamba"):
            sys.exit("micromamba is needed to install Ollama: https://mamba.readthedocs.io")
        prefix = OLLAMA.parents[1]
        run("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "ollama=*=cpu*")
    if not all((CACHE / "weights" / name).exists() for name in WEIGHT_FILES):
        run(sys.executable, "-m", "venv", "hub")
        run(CACHE / "hub/bin/pip", "install", "-q", "huggingface_hub")
        hub = [CACHE / "hub/bin/hf", "download", WEIGHTS, *WEIGHT_FILES, "--local-dir", "weights"]
        run(*hub, env={**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"})


@contextmanager
def served() -> Iterator[int]:
    """Serve the model as "smol" on a free port of loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(CACHE / "home"),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
        "GOMAXPROCS": "1",
    }
    with (CACHE / "serve.log").open("wb") as log:
        server = subprocess.Popen([OLLAMA, "serve"], env=env, stdout=log, stderr=log)
    try:
        while subprocess.run([OLLAMA, "list"], env=env, capture_output=True).returncode:
            if server.poll() is not None:
                sys.exit(f"Ollama did not start: see {CACHE / 'serve.log'}")
            time.sleep(0.5)
        recipe, imported = (SOURCE / "Modelfile").read_bytes(), CACHE / "Modelfile.imported"
        if not imported.exists() or imported.read_bytes() != recipe:
            (CACHE / "Modelfile").write_bytes(recipe)
            run(OLLAMA, "create", "smol", "-q", "q8_0", "-f", "Modelfile", env=env)
            imported.write_bytes(recipe)
        yield port
    finally:
        server.terminate()
        server.wait()


def gate(project: Path, *args: str, expected: int) -> None:
    print(f"\n$ gate {' '.join(args)}", flush=True)
    began = time.monotonic()
    code = subprocess.run([sys.executable, "-m", "gate", *args], cwd=project).returncode
    print(f"[exit {code} after {time.monotonic() - began:.0f} s]", flush=True)
    if code != expected:
        sys.exit(f"expected exit {expected}; the run is in {project}")


def commit(project: Path, message: str) -> None:
    author = ("-c", "user.name=Gate", "-c", "user.email=gate@example.com")
    run("git", "add", "-A", cwd=project)
    run("git", *author, "-c", "commit.gpgsign=false", "commit", "-q", "-m", message, cwd=project)


def main() -> None:
    (CACHE / "home").mkdir(parents=True, exist_ok=True)
    fetch()
    project = CACHE / "project"
    shutil.rmtree(project, ignore_errors=True)
    shutil.copytree(SOURCE / "gate", project)
    (project / ".gitignore").write_text(".gate/\n", encoding="utf-8")
    run("git", "init", "-q", "-b", "main", cwd=project)
    with served() as port:
        config = project / "gate.yaml"
        text = config.read_text(encoding="utf-8")
        config.write_text(text.replace(":11434", f":{port}"), encoding="utf-8")
        commit(project, "Add the agent and its cases")
        gate(project, "baseline", "--out", ".gate/baseline", expected=0)
        commit(project, "Add the baseline")
        print(f"\nThe sabotaged prompt:\n{SABOTAGED}", end="")
        (project / "prompt.md").write_text(SABOTAGED, encoding="utf-8")
        gate(project, "check", "--base", "main", "--out", ".gate/sabotaged", expected=1)
    print(f"\nThe gate blocked the sabotaged prompt. Reports: {project}/.gate")


if __name__ == "__main__":
    main()
