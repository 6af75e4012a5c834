"""Sending a run to the exports in its config. A failure is only ever a warning."""

import base64
import contextlib
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from gate.errors import Unmeasured
from gate.process.files import write_atomically
from gate.records.export import LANGFUSE_KEYS, OTLP_FILE, OTLP_HEADERS, Exports
from gate.records.result import Run
from gate.report.exports import langfuse, otlp

# Langfuse refuses a body of scores above 1 MB.
_BATCH_BYTES = 900_000
_SECONDS = 15
_PAUSES = (0.5, 2)
_TRANSIENT = (429, 502, 503, 504)


def export(run: Run, settings: Exports, out: Path) -> list[str]:
    """Make every export that is set, and return a warning for each that failed."""
    trials = otlp.trials_to_export(run)

    def to_file() -> None:
        whole = otlp.request(run.result, list(otlp.spans(trials)))
        write_atomically(out / OTLP_FILE, whole, durable=False)

    def to_receiver() -> None:
        url = str(settings.otlp).rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        bodies = (otlp.request(run.result, batch) for batch in _batches(otlp.spans(trials)))
        _post(url, _otlp_headers(), bodies)

    def to_langfuse() -> None:
        url, headers = str(settings.langfuse).rstrip("/"), _langfuse_headers()
        spans = _batches(otlp.spans(trials, langfuse.attributes))
        _post(url + langfuse.TRACES, headers, (otlp.request(run.result, batch) for batch in spans))
        scores = _batches(langfuse.scores(trials))
        _post(url + langfuse.SCORES, headers, (b"[%b]" % b",".join(batch) for batch in scores))

    warnings = []
    for key, send in {"otlp_file": to_file, "otlp": to_receiver, "langfuse": to_langfuse}.items():
        try:
            if trials and getattr(settings, key):
                send()
        except Unmeasured as error:
            warnings.append(f"Warning: `export.{key}` failed, which changes no verdict: {error}.")
    return warnings


def _otlp_headers() -> dict[str, str]:
    pairs = (pair.partition("=") for pair in os.environ.get(OTLP_HEADERS, "").split(","))
    headers = {name.strip(): unquote(value).strip() for name, _, value in pairs if name.strip()}
    if not all(re.fullmatch(r"[\w.-]+", name, re.ASCII) and v for name, v in headers.items()):
        raise Unmeasured(f"{OTLP_HEADERS} is not of the form name=value,name=value")
    return headers


def _langfuse_headers() -> dict[str, str]:
    keys = {name: os.environ.get(name, "").strip() for name in LANGFUSE_KEYS}
    if missing := [name for name, key in keys.items() if not key]:
        raise Unmeasured(f"set {' and '.join(missing)}")
    pair = base64.b64encode(":".join(keys.values()).encode(errors="replace")).decode()
    return langfuse.HEADERS | {"authorization": f"Basic {pair}"}


def _batches(items: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for item in items:
        if batch and size + len(item) > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item) + 1
    if batch:
        yield batch


def _post(url: str, headers: dict[str, str], bodies: Iterable[bytes]) -> None:
    """Post each body, and raise `Unmeasured` at the first failure.

    The error never quotes the server's reply, which may hold a key.
    """
    from gate.providers.http import Address, NoResponse, TimedOut, Unreachable

    try:
        with contextlib.closing(Address(url, headers)) as address:
            for body in bodies:
                response = address.post(body, _SECONDS)
                for pause in _PAUSES:
                    if response.status in _TRANSIENT:
                        time.sleep(pause)
                        response = address.post(body, _SECONDS)
                if not 200 <= response.status < 300:
                    raise Unmeasured(f"the server answered {response.status}")
                if _partly_rejected(response.body):
                    raise Unmeasured("the server rejected part of it")
    except (Unreachable, TimedOut) as error:
        raise Unmeasured(str(error)) from error
    except NoResponse as error:
        raise Unmeasured("the connection broke") from error


def _partly_rejected(body: bytes) -> bool:
    try:
        answer = json.loads(body)
        return int(answer.get("rejected") or answer["partialSuccess"]["rejectedSpans"]) > 0
    except (ValueError, TypeError, KeyError, AttributeError):
        return False
