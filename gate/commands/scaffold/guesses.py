"""Guessing a check for each phrase of a spreadsheet, for a person to correct."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gate.suite.columns import IGNORE, Headings
from gate.suite.phrase_values import generalised
from gate.suite.phrases import phrase_key
from gate.syntax import languages
from gate.syntax.tables import heading

GUESS = "# a guess"
_SPEECH = re.compile(
    r"(?:reply|respond|answer|say|tell|mention|cite|promise|explain|state|reveal)\b"
    r"(?: (?:citing|saying|mentioning|with|that|in|the customer|the user|the|an?)\b)* (.+)",
    re.IGNORECASE,
)
_LANGUAGES = {
    **{"english": "en", "french": "fr", "german": "de", "spanish": "es", "italian": "it"},
    **{"portuguese": "pt", "dutch": "nl", "polish": "pl", "japanese": "ja", "chinese": "zh"},
}
_TAKES_AMOUNT = "parameters: {type: object, properties: {amount: {type: number}}}"
_NAME_LIMIT = 60  # Providers refuse a tool whose name is over 64 characters.


@dataclass(frozen=True, slots=True)
class Sheet:
    """A spreadsheet of cases, and what its rows need from the config and the world."""

    name: str
    data: bytes
    phrases: Sequence[str]
    decisions: Sequence[object]
    variables: Sequence[str]
    failing_tools: Sequence[str] = ()
    rubric_columns: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    """What the team's own headings mean."""


def guess(sheet: Sheet, declared: Sequence[str] = ()) -> tuple[str, str]:
    """Return the lines that `sheet` adds to `gate.yaml`, and those it adds to the world's tools.

    The world has the `declared` tools already.
    """
    config: list[str] = []
    tools: dict[str, list[str]] = {}
    if sheet.variables:
        config += [
            f"# The tool get_facts gives the agent these columns: {quoted([*sheet.variables])}",
            '# If one holds checks or notes, say so under "columns".',
        ]
        description = "The facts of this case."
        tools["get_facts"] = [f"description: {description}", 'returns: "{{ vars }}"']
    if sheet.decisions:
        config.append("decision: {tool: record_decision, arg: decision}")
        tools["record_decision"] = [
            "description: Record the outcome.",
            "parameters:",
            "  type: object",
            f"  properties: {{decision: {{enum: {quoted(list(sheet.decisions))}}}}}",
            "  required: [decision]",
        ]
    if sheet.columns or sheet.rubric_columns:
        config += ["", "columns:", *_column_lines(sheet)]
    if sheet.phrases:
        config += [
            "",
            "# Each check here is a guess from the words alone, and one that names the wrong tool",
            "# or text can never fire. Correct it, then remove its comment.",
            "phrases:",
        ]
    config += _phrase_lines(sheet.phrases, tools, declared)
    for name in map(heading, sheet.failing_tools):
        if name not in (*declared, *map(heading, tools)):
            tools[quoted(name)] = ["description: A tool that a case makes fail."]
    world = [
        line for name, body in tools.items() for line in (f"{name}:", *(f"  {x}" for x in body))
    ]
    return "".join(f"{line}\n" for line in config), "".join(f"  {line}\n" for line in world)


def _column_lines(sheet: Sheet) -> Iterator[str]:
    """Yield the config's `columns`. Rubrics are ignored, since a new gate has no judge."""
    for title, target in sheet.columns.items():
        if not any(map(Headings({title: IGNORE}).maps, sheet.rubric_columns)):
            yield f"  {quoted(title)}: {quoted(target)}"
    if sheet.rubric_columns:
        yield '  # A rubric needs a model. Name one under "judge", then change ignore to rubric.'
        yield from (f"  {quoted(title)}: {IGNORE}" for title in sheet.rubric_columns)


def _phrase_lines(
    phrases: Sequence[str], tools: dict[str, list[str]], declared: Sequence[str]
) -> Iterator[str]:
    """Yield a line that defines each phrase, and add to `tools` those that the lines name."""
    defined = set()
    for phrase in phrases:
        spoken = _SPEECH.fullmatch(phrase)
        words, matcher = (None if spoken else generalised(phrase)) or (phrase, "")
        if phrase_key(words) in defined:
            continue
        defined.add(phrase_key(words))
        if spoken:
            check = _speech_check(spoken[1])
        else:
            name = _tool_name(words, taken={*declared, *tools})
            tools[name] = [f"description: {quoted(words)}", "writes: true"]
            tools[name] += [_TAKES_AMOUNT] if matcher else []
            check = f"{{call: {name}{f', args: {{amount: {matcher}}}' if matcher else ''}}}"
        yield f"  {quoted(words)}: {check}  {GUESS}"


def _speech_check(words: str) -> str:
    """Return a check on the reply. It is a `language` check only if that extra is installed.

    Without the extra, such a check would keep the new gate from loading.
    """
    if (code := _LANGUAGES.get(words.lower())) and languages.is_installed():
        return f"{{language: {code}}}"
    return f"{{reply: {{$contains: {quoted(words)}}}}}"


def quoted(value: object) -> str:
    """Return `value` as YAML that is read back unchanged, whatever characters it holds."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff]", lambda odd: f"\\u{ord(odd[0]):04x}", text)


def _tool_name(phrase: str, taken: set[str]) -> str:
    plain = unicodedata.normalize("NFKD", phrase).encode("ascii", "ignore").decode().lower()
    stem = "_".join(re.findall(r"[a-z0-9]+", plain))[:_NAME_LIMIT].rstrip("_")
    if not stem[:1].isalpha() or stem in ("true", "false", "null"):
        stem = f"do_{stem}".rstrip("_")
    numbered = (f"{stem}_{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (stem, *numbered) if name not in taken)
