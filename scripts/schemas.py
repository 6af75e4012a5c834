"""Write the JSON Schemas in schemas/ from the records."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import models_json_schema

from gate.records.agent import AgentConfig
from gate.records.base import Record
from gate.records.baseline import Baseline
from gate.records.case import Case
from gate.records.checks import CHECKS, Check
from gate.records.config import Config
from gate.records.result import Result
from gate.records.world import World

Schema = dict[str, Any]

FOLDER = Path(__file__).parents[1] / "schemas"
_PATH = {"type": "string", "description": "A file, from the folder of gate.yaml."}
_ANY_CHECK = TypeAdapter(Check).json_schema()["$comment"]
_TEXT = {"type": ["string", "number", "boolean"]}


def schemas() -> dict[str, str]:
    """Return the text of each schema, by file name."""
    made = {
        "config": _config(),
        "agent": _written(AgentConfig),
        "world": _written(World),
        "cases": _cases(),
        "result": _stored(Result),
        "baseline": _stored(Baseline),
    }
    texts = {}
    for name, schema in made.items():
        head = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": f"Agent Gate {name}",
        }
        body = {key: schema[key] for key in sorted(schema, key=lambda key: key == "$defs")}
        texts[f"{name}.schema.json"] = json.dumps(head | body, indent=2, ensure_ascii=False) + "\n"
    return texts


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _tidied(node: Any, names: bool = False) -> Any:
    """Remove generated titles, and put a reference to `Check` wherever a check may stand.

    `names` says that the keys of `node` are names of fields or definitions, not schema keywords.
    """
    if isinstance(node, list):
        return [_tidied(item) for item in node]
    if not isinstance(node, dict):
        return node
    if names:
        return {name: _tidied(value) for name, value in node.items()}
    if node.get("$comment") == _ANY_CHECK:
        return _ref("Check")
    return {
        key: _tidied(value, key in ("properties", "$defs"))
        for key, value in node.items()
        if key != "title"
    }


def _written(record: type[Record]) -> Schema:
    """Return the schema of a file that people write, where a check may be a phrase."""
    schema: Schema = _tidied(record.model_json_schema())
    schema["properties"]["$schema"] = {"type": "string"}
    if json.dumps(_ref("Check")) in json.dumps(schema):
        _, kinds = models_json_schema([(check, "validation") for check in CHECKS.values()])
        schema["$defs"] = dict(sorted((schema["$defs"] | _tidied(kinds)["$defs"]).items()))
        phrase = {"type": "string", "description": "One of the config's phrases."}
        forms = [_ref(check.__name__) for check in CHECKS.values()]
        schema["$defs"]["Check"] = {"anyOf": [phrase, *forms]}
    return schema


def _may_be_empty(record: Schema) -> None:
    """Allow null for optional keys, since the loader treats a key with no value as left out."""
    for key, field in record["properties"].items():
        if key not in record["required"] and "type" in field:
            field["type"] = (
                [field["type"], "null"] if isinstance(field["type"], str) else field["type"]
            )


def _config() -> Schema:
    schema = _written(Config)
    schema["properties"]["agent"] = {"anyOf": [_ref("AgentConfig"), _PATH]}
    schema["properties"]["world"]["anyOf"].append(_PATH)
    _may_be_empty(schema)
    return schema


def _cases() -> Schema:
    case, world = _written(Case), _written(World)
    definitions = case.pop("$defs") | world.pop("$defs") | {"World": world, "Case": case}
    _may_be_empty(case)
    fields = case["properties"]
    for key in ("id", "input"):
        fields[key] = fields[key] | _TEXT
    for key in ("type", "origin", "notes"):
        fields[key]["anyOf"][0] = _TEXT
    fields["tags"]["items"] = fields["turns"]["items"] = _TEXT
    fields["world"] = {"anyOf": [_ref("World"), _PATH], "description": "In place of the config's."}
    fields["draft"] = {"type": "boolean", "description": "A draft does not validate."}
    listed = {"type": "array", "items": _ref("Case")}
    file = {"properties": {"$schema": {"type": "string"}, "cases": listed}}
    return {
        "description": "A list under `cases`, a bare list, or one case.",
        "if": {"type": "array"},
        "then": listed,
        "else": {
            "if": {"type": "object", "required": ["cases"]},
            "then": file | {"additionalProperties": False},
            "else": _ref("Case"),
        },
        "$defs": definitions,
    }


_NEWEST: dict[type[Record], int] = {Baseline: 2}
"""The newest format version of each file that has more than one."""


def _stored(record: type[Record]) -> Schema:
    """Return the schema of a file that the gate writes.

    It allows unknown fields, since a later release may add some within the same version.
    """
    schema: Schema = _tidied(record.model_json_schema(mode="serialization"))
    for part in (schema, *schema["$defs"].values()):
        part.pop("additionalProperties", None)
    schema["properties"]["version"] = {"enum": list(range(1, _NEWEST.get(record, 1) + 1))}
    schema["required"] = ["version", *schema["required"]]
    return schema


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, text in schemas().items():
        (FOLDER / file_name).write_text(text, encoding="utf-8", newline="\n")
