"""Checking requests and replies against GitHub's OpenAPI description."""

import functools
import json
import re

from jsonschema import Draft4Validator


def _with_nulls(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema would list null as an alternative."""
    if isinstance(node, list):
        return [_with_nulls(item) for item in node]
    if not isinstance(node, dict):
        return node
    plain = {key: _with_nulls(value) for key, value in node.items() if key != "nullable"}
    return {"anyOf": [plain, {"type": "null"}]} if node.get("nullable") is True else plain


@functools.cache
def description(file):
    return Description(_with_nulls(json.loads(file.read_text(encoding="utf-8"))))


class Description:
    def __init__(self, document):
        self.document = document

    def faults(self, exchange):
        """Every way in which one request and its reply depart from the description."""
        operation = self._operation(exchange.method, exchange.path)
        if operation is None:
            return ["no such operation"]
        known = {self._resolved(item)["name"] for item in operation.get("parameters", [])}
        faults = [f"unknown parameter {name}" for name in exchange.query if name not in known]
        if "requestBody" in operation:
            faults += self._departures(operation["requestBody"], exchange.body)
        replies = operation["responses"]
        if str(exchange.status) in replies:
            return faults + self._departures(replies[str(exchange.status)], exchange.reply)
        # Most operations leave out refusals that any of them can meet, such as a 403.
        return faults + ([] if exchange.status >= 400 else [f"unknown status {exchange.status}"])

    def _operation(self, method, path):
        for template, operations in self.document["paths"].items():
            pattern = re.sub(r"\{\w+\}", "[^/]+", template.replace("{ref}", ".+"))
            if re.fullmatch(pattern, path) and method.lower() in operations:
                return operations[method.lower()]
        return None

    def _resolved(self, node):
        if "$ref" not in node:
            return node
        _, _, group, name = node["$ref"].split("/")
        return self.document["components"][group][name]

    def _departures(self, message, data):
        schema = self._resolved(message).get("content", {}).get("application/json", {})
        root = {**schema.get("schema", {}), "components": self.document["components"]}
        return [
            f"{e.json_path}: {e.message[:200]}" for e in Draft4Validator(root).iter_errors(data)
        ]
