"""Convert a promptfoo config, or a file of tests, to cases, tools and model settings."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from gate.errors import InputError, Location, Problem, did_you_mean
from gate.importers.promptfoo.cases import as_case, drop_json_checks_of_calls, translate_test
from gate.importers.promptfoo.mapped import VariableMap
from gate.importers.promptfoo.prompts import Prompt, read_prompts
from gate.importers.promptfoo.providers import (
    Provider,
    model_of,
    read_providers,
    stops_at_calls,
    tools_of,
    unread_settings,
)
from gate.importers.promptfoo.script_rules import ScriptRule, rule_for, short_name
from gate.importers.promptfoo.sources import Source, Untranslatable
from gate.importers.promptfoo.tests import Test, read_data, read_tests
from gate.importers.slugs import slug
from gate.spans.values import as_dict, as_list, as_text
from gate.syntax import limits
from gate.syntax.trees import digest

_CONFIG_KEYS = {"prompts", "providers", "targets", "tests", "scenarios", "defaultTest"}
_IMPORTED_KEYS = {*_CONFIG_KEYS, "description", "assertionTemplates", "$schema"}


@dataclass(slots=True)
class Converted:
    """The result of converting a promptfoo suite."""

    cases: list[dict[str, Any]] = field(default_factory=list)
    tools: dict[str, dict[str, Any]] = field(default_factory=dict)
    stops_at_calls: bool = False
    """Whether no provider runs its tools, so that promptfoo saw calls in place of a reply."""
    agent: dict[str, Any] | None = None
    system: str = ""
    judge: dict[str, Any] | None = None
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """Each remark on something that was dropped or changed, with the ids of the affected cases."""

    def remark(self, *texts: str, case: str = "") -> None:
        for text in dict.fromkeys(texts):
            self.remarks.setdefault(text, []).extend([case] if case else [])


def convert(
    source: Source,
    maps: list[VariableMap],
    prompt: str | None = None,
    rules: Sequence[ScriptRule] = (),
) -> Converted:
    """Convert a suite. Raises `InputError` if it cannot be read, or has no readable test."""
    result, lost = Converted(), list[str]()
    try:
        data = read_data(source)
        is_config = isinstance(data, dict) and not _CONFIG_KEYS.isdisjoint(data)
        config = data if is_config else {"tests": data}
        tests = read_tests(config, source, [each.variable for each in maps], lost)
        if not tests:
            raise source.input_error("there is no test to import", "\n".join(lost) or "add `tests`")
        _require_variables(maps, tests)
        prompts = read_prompts(config | {"prompts": prompt} if prompt else config, source)
        _convert_providers(config, source, result)
    except Untranslatable as why:
        raise source.input_error(
            str(why), "write that part out in YAML, and import again"
        ) from None
    if len(tests) * len(prompts) > limits.CASES:
        raise limits.too_many_cases(Location(source.name))
    result.remark(
        *lost, *(f"the setting {key} is not kept" for key in config if key not in _IMPORTED_KEYS)
    )
    _convert_tests(
        tests, prompts or [_default_prompt(tests, maps, source)], maps, list(rules), result
    )
    return result


def _require_variables(maps: list[VariableMap], tests: list[Test]) -> None:
    names = {name for test in tests for name in test.data["vars"]}
    for each in maps:
        if each.variable not in names:
            message = f'--map names "{each.variable}", but no test has that variable'
            raise InputError(Problem("bad-map", message, did_you_mean(each.variable, names)))


def _default_prompt(tests: list[Test], maps: list[VariableMap], source: Source) -> Prompt:
    """Return the prompt for a suite that has none: the variable `prompt`, or the only variable."""
    names = {name for test in tests for name in test.data["vars"]} - {m.variable for m in maps}
    if "prompt" in names or (len(names) == 1 and min(names).isidentifier()):
        return Prompt("", "{{ prompt }}" if "prompt" in names else f"{{{{ {min(names)} }}}}")
    first = next((name for test in tests for name in test.data["vars"] if name in names), None)
    advice = f"give one, as in --prompt '{{{{ {first or 'question'} }}}}'"
    raise source.input_error("there is no prompt to make the input from", advice)


def _convert_providers(config: dict[str, Any], source: Source, result: Converted) -> None:
    providers = read_providers(config.get("providers") or config.get("targets"), source)
    chosen = next((each for each in providers if model_of(each)), None)
    result.stops_at_calls = all(map(stops_at_calls, providers))
    for provider in providers:
        try:
            tools, unread = tools_of(provider)
        except Untranslatable as why:
            result.remark(f"tools left out: {why}")
        else:
            result.remark(
                *(f"the tool {name} is not kept: it is not a function" for name in unread)
            )
            result.tools = result.tools | tools if provider is chosen else tools | result.tools
        if provider is not chosen:
            result.remark(
                f"the provider {_display_name(provider)} is not kept: a gate has one agent"
            )
    if chosen:
        result.agent = model_of(chosen)
        result.remark(*(f"the provider's {key} is not kept" for key in unread_settings(chosen)))
    options = as_dict(as_dict(source.loaded(config.get("defaultTest"))).get("options"))
    graders = [*read_providers(options.get("provider"), source), *providers]
    if judge := next(filter(None, map(model_of, graders)), None):
        result.judge = {key: value for key, value in judge.items() if key != "params"}


def _display_name(provider: Provider) -> str:
    """Return a provider's name for messages. A URL is not shown, because it may hold a key."""
    return "at an HTTP address" if provider.id.startswith(("http:", "https:")) else provider.id


def _convert_tests(
    tests: list[Test],
    prompts: list[Prompt],
    maps: list[VariableMap],
    rules: list[ScriptRule],
    result: Converted,
) -> None:
    tools = list(result.tools)
    made = [
        (test, number, translate_test(test, prompt, tools, maps, rules))
        for test in tests
        for number, prompt in _prompts_for(test, prompts)
    ]
    scripts = Counter(script for _, _, each in made for script in dict.fromkeys(each.scripts))
    _review_scripts(scripts, rules, result)
    systems = {"\n\n".join(each.chat.system) for _, _, each in made if each.chat.said[-1][1]}
    result.system = systems.pop() if len(systems) == 1 else ""
    taken: set[str] = set()
    for test, number, translation in made:
        variables = test.data["vars"]
        words = test.data.get("description") or " ".join(map(as_text, variables.values()))
        name = (slug(str(words)) or "test") + (f"-prompt-{number}" if len(prompts) > 1 else "")
        # A hash, unlike a count, stays the same when tests are added.
        if name in taken:
            name += f"-{digest(test.data, 6)}"
        if name in taken:
            name += f"-{len(taken)}"
        taken.add(name)
        if tools and result.stops_at_calls:
            drop_json_checks_of_calls(translation, test)
        result.cases.append({"id": name} | as_case(translation, test, result.system))
        result.remark(*(why for why, _ in translation.lost), *translation.changed, case=name)


def _review_scripts(scripts: Counter[str], rules: list[ScriptRule], result: Converted) -> None:
    """Refuse a rule that names no script, and point out scripts that block several cases."""
    for rule in rules:
        if not any(rule_for(script, rules) is rule for script in scripts):
            message = f'"{rule.text}" names no script that needs mapping or dropping'
            names = ", ".join(f'"{short_name(script)}"' for script, _ in scripts.most_common(3))
            advice = f"give a part of one, such as {names}" if names else "remove the option"
            raise InputError(Problem("bad-map", message, advice))
    for script, count in scripts.items():
        if count > 1 and not rule_for(script, rules):
            text = shlex.quote(short_name(script))
            result.remark(
                f"one script keeps {count} cases in draft: delete the files above, and import "
                f"again with --drop-script {text}, or with --map-script and a check"
            )


def _prompts_for(test: Test, prompts: list[Prompt]) -> Iterator[tuple[int, Prompt]]:
    """Yield the prompts that a test selects by label, or else all prompts, with their numbers."""
    wanted = [str(each).removesuffix("*") for each in as_list(test.data.get("prompts"))]
    named = [each for each in prompts if each.label.startswith(tuple(wanted))]
    yield from ((at, each) for at, each in enumerate(prompts, 1) if each in named or not named)
