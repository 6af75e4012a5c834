"""Read a suite's prompts, and render them with a test's variables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError
from gate.importers.chats import Chat, read_chat
from gate.importers.promptfoo.nunjucks import render
from gate.importers.promptfoo.sources import Source, Untranslatable, is_code, is_reference
from gate.importers.promptfoo.tests import Test
from gate.spans.values import as_dict, as_list, as_text, dicts_in, first, unpack_json
from gate.syntax.documents import parse

_PATH = re.compile(r"[^\s{}]+\.(?:txt|md|j2|jsonl?|ya?ml|csv|[cm]?[jt]s|py)(?::\w+)?")
_CHAT_START = re.compile(r'\s*(?:\[\s*\{\s*"role"|- role:)')
_MEDIA = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|pdf|mp[34]|wav|webm)$")


@dataclass(frozen=True, slots=True)
class Prompt:
    label: str
    template: Any
    """Text or a list of messages. It is None if it cannot be read, and then `label` says why."""


def read_prompts(config: dict[str, Any], source: Source) -> list[Prompt]:
    written = config.get("prompts")
    if isinstance(written, dict):
        written = [{"id": key, "label": label} for key, label in written.items()]
    return [prompt for entry in as_list(written) for prompt in _prompts(entry, source)]


def _prompts(entry: Any, source: Source) -> Iterator[Prompt]:
    label = str(as_dict(entry).get("label") or "")
    written = first(entry, "raw", "id") if isinstance(entry, dict) else entry
    if not isinstance(written, str):
        yield Prompt(label, written or entry)
    elif is_code(written) and (is_reference(written) or " " not in written):
        yield Prompt(f"the prompt {written} is code, which is never run", None)
    elif is_reference(written) or _PATH.fullmatch(written) or re.match(r"\w+://\S+$", written):
        try:
            for file in source.find(written):
                yield from _prompts_in_file(file, label)
        except Untranslatable as why:
            yield Prompt(f"a prompt is missing: {why}", None)
    else:
        yield Prompt(label, written)


def _prompts_in_file(file: Source, label: str) -> Iterator[Prompt]:
    name = file.name.lower()
    if name.endswith(".txt"):
        parts = re.split(r"(?m)^---[ \t]*$", file.text())
        yield from (Prompt(label, part.strip()) for part in parts if part.strip())
    elif name.endswith(".csv"):
        for table in file.tables():
            heads = [cell.lower() for cell in table.header.cells]
            rows = table.rows if "prompt" in heads else [table.header, *table.rows]
            column = heads.index("prompt") if "prompt" in heads else 0
            yield from (Prompt(label, row.cells[column]) for row in rows)
    else:
        try:
            data = file.value()
        except InputError:
            # A template of JSON or YAML may be neither until it is filled in.
            if "{{" not in (data := file.text()) and "{%" not in data:
                raise
        is_list = isinstance(data, list) and not any("role" in each for each in dicts_in(data))
        if not is_list:
            yield Prompt(label, data)
        for each in data if is_list else ():
            yield from _prompts(each, file)


def variables_of(test: Test) -> dict[str, Any]:
    """Return a test's variables, with files read and references to other variables filled in."""
    if test.data["options"].get("transformVars"):
        raise Untranslatable("transformVars is code, which is never run")
    values = {}
    for name, value in test.data["vars"].items():
        if is_reference(value) and _MEDIA.search(value):
            raise Untranslatable(f"{value} is not text")
        values[name] = test.source.loaded(value)
    for name, value in values.items():
        names = re.findall(r"{{\s*(\w+)", value) if isinstance(value, str) else []
        if names and all(each in values for each in names):
            values[name] = render(value, values)
    return values


def render_prompt(prompt: Prompt, test: Test, variables: dict[str, Any]) -> Chat:
    """Return the messages that promptfoo would send. The last one is from the user."""
    if prompt.template is None:
        raise Untranslatable(prompt.label)
    if "_conversation" in as_text(prompt.template):
        raise Untranslatable("_conversation chains tests; write them as one case with `turns`")
    template = _parse_if_chat(prompt.template)
    if isinstance(template, list):
        template = [
            each | {"content": test.source.loaded(each.get("content"))}
            for each in dicts_in(template)
        ]
    whole = _parse_if_chat(render(template, variables))
    if isinstance(whole, list):
        chat = read_chat(whole)
    elif _CHAT_START.match(as_text(whole)):
        raise Untranslatable("the prompt's messages are not valid JSON or YAML once filled in")
    else:
        before, after = (str(test.data["options"].get(key) or "") for key in ("prefix", "suffix"))
        chat = Chat([("user", before + as_text(whole) + after)])
    if chat.unread:
        raise Untranslatable(f"the prompt holds {chat.unread[0]}")
    if chat.calls or chat.results or chat.has_media:
        raise Untranslatable("the prompt holds tool calls, images or files")
    if not chat.said and chat.system:
        chat = Chat([("user", "\n\n".join(chat.system))])
    if not chat.said or chat.said[-1][0] != "user" or not chat.said[-1][1].strip():
        raise Untranslatable("the prompt does not end with a message from the user")
    return chat


def _parse_if_chat(prompt: Any) -> Any:
    """Return the list of messages that `prompt` holds as JSON or YAML, or else `prompt` itself."""
    data = unpack_json(prompt)
    if isinstance(data, str) and data.lstrip().startswith("- role:"):
        try:
            data = parse(data, "prompt.yaml").data
        except InputError:
            return prompt
    is_chat = isinstance(data, list) and data and all("role" in as_dict(each) for each in data)
    return data if is_chat else prompt
