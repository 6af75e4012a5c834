"""Checks of the JSON in a reply, for cases that were imported from promptfoo."""

import json
import re
from typing import Any


def is_json(trial: Any, schema: Any = None) -> tuple[bool, str]:
    """The whole reply is JSON, and fits the schema if there is one."""
    try:
        return _fits(json.loads(trial.reply, parse_constant=int), schema)
    except ValueError:
        return False, "the reply is not JSON"


def contains_json(trial: Any, schema: Any = None) -> tuple[bool, str]:
    """Some object in the reply is JSON, and fits the schema if there is one."""
    verdict = False, "the reply holds no JSON object"
    for start in re.finditer("{", trial.reply):
        try:
            verdict = _fits(json.JSONDecoder().raw_decode(trial.reply, start.start())[0], schema)
        except ValueError:
            continue
        if verdict[0]:
            break
    return verdict


def _fits(value: Any, schema: Any) -> tuple[bool, str]:
    if schema is None:
        return True, "it is JSON"
    from jsonschema import Draft7Validator, validators
    from referencing import Registry

    # With a registry of its own, it fetches no remote $ref.
    validator = validators.validator_for(schema, Draft7Validator)(schema, registry=Registry())
    fault = next(validator.iter_errors(value), None)
    return (False, fault.message) if fault else (True, "it fits the schema")
