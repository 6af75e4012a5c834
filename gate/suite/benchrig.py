"""BenchRig's scenario files, in the shape of its releases and in that of its tutorial."""

import re
from typing import Any

from gate.errors import InputError, Problem, did_you_mean
from gate.syntax.matchers import is_number
from gate.syntax.trees import digest

LARGEST_CONTEXT = 2_000_000

_ANSWER = ("expected_answer", "accepted_patterns", "check_type")
_CONTEXT = ("context_size", "fill_ratio", "instruction", "needle", "needle_depth", "expected")
_LABELS = ("id", "name", "category", "difficulty", "description")
_KEYS = (*_LABELS, "prompt", "options", "test_code", "test_assertions", *_ANSWER, *_CONTEXT)
# The others are Ollama's own, such as num_ctx, which a hosted API would refuse.
_PORTABLE_OPTIONS = ("temperature", "top_p", "num_predict")
_FILLER = (
    "The survey team walked the length of the valley and wrote down what grew there.",
    "Rain came in the afternoon, so the notes were copied out again under cover.",
    "Most of the older paths follow the river, and a few climb to the summer pastures.",
    "Nobody in the village could remember when the lower bridge was last repaired.",
    "By evening the maps were dry, and the next day's route had been agreed.",
)


def is_benchrig(data: Any) -> bool:
    """Return whether a parsed file is a list of BenchRig scenarios rather than of our cases."""
    if not (isinstance(data, list) and data and all(isinstance(item, dict) for item in data)):
        return False
    keys = {key for item in data for key in item}
    return bool(keys & {"prompt", "context_size"}) and not keys & {"input", "expect", "must_not"}


def as_case(item: dict[str, Any]) -> dict[str, Any]:
    """Convert a scenario to the data of a case. Raises `InputError`, with no location."""
    if unknown := [str(key) for key in item if key not in _KEYS]:
        message = "is not a field of a BenchRig scenario"
        raise InputError(
            *(Problem("unknown-key", f'"{k}" {message}', did_you_mean(k, _KEYS)) for k in unknown)
        )
    options = item.get("options") or {}
    if not isinstance(options, dict):
        raise _bad("options", "a mapping, such as {temperature: 0.1}")
    prompt = _context_prompt(item) if "context_size" in item else _text(item, "prompt")
    kind, checks = _checks(item)
    case = {
        "id": item["id"] if "id" in item else _slug(item.get("name")) or digest(prompt),
        "type": kind,
        "tags": [item[key] for key in ("category", "difficulty") if item.get(key)],
        "input": prompt,
        "params": {key: options[key] for key in _PORTABLE_OPTIONS if key in options},
        "expect": checks,
    }
    return case | ({"notes": item["description"]} if "description" in item else {})


def _bad(key: str, wanted: str) -> InputError:
    return InputError(Problem("bad-value", f'"{key}" is missing or unusable', f"give it {wanted}"))


def _text(item: dict[str, Any], key: str) -> str:
    if not (isinstance(text := item.get(key), str) and text.strip()):
        raise _bad(key, "some text")
    return text


def _slug(name: Any) -> str:
    return re.sub(r"[\W_]+", "-", str(name or "").lower()).strip("-")


def _checks(item: dict[str, Any]) -> tuple[str, list[dict[str, Any]]]:
    """Return the scenario's type and its checks."""
    checks = [{"code": item[key]} for key in ("test_assertions", "test_code") if key in item]
    kind = "coding" if checks else "context" if "context_size" in item else "reasoning"
    if item.keys() & set(_ANSWER):
        accepted = item.get("accepted_patterns") or []
        if "expected_answer" not in item and not (isinstance(accepted, list) and accepted):
            raise _bad("expected_answer", "the right answer")
        answer = item["expected_answer"] if "expected_answer" in item else accepted[0]
        match = item.get("check_type") or "exact_or_contains"
        checks.append({"answer": answer, "match": match, "accept": accepted})
    if "expected" in item:
        checks.append({"answer": item["expected"]})
    if checks:
        return kind, checks
    # A speed scenario caps the tokens in order to time them, so a cut-off reply is expected.
    ending = {"$one_of": ["finished", "truncated"]}
    return "speed", [{"ending": ending, "says": "the request succeeds"}]


def _context_prompt(item: dict[str, Any]) -> str:
    size, ratio = item["context_size"], item.get("fill_ratio", 0.75)
    depth = item.get("needle_depth", 0.5)
    if not (is_number(size) and 0 < size <= LARGEST_CONTEXT):
        raise _bad("context_size", f"a number of tokens, up to {LARGEST_CONTEXT:,}")
    for key, share in (("fill_ratio", ratio), ("needle_depth", depth)):
        if not (is_number(share) and 0 <= share <= 1):
            raise _bad(key, "a number from 0 to 1")
    length = int(size * ratio * 4)
    paragraph = " ".join(_FILLER) + " "
    filler = (paragraph * (length // len(paragraph) + 1))[:length]
    if "needle" in item:
        if "expected" not in item:
            raise _bad("expected", "what the reply must hold")
        cut = filler.rfind(" ", 0, int(length * depth)) + 1
        filler = f"{filler[:cut]}\n{_text(item, 'needle')}\n{filler[cut:]}"
    return f"{filler}\n\n{_text(item, 'instruction')}"
