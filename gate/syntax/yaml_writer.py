"""JSON data as YAML that people can edit, and that our reader reads back unchanged."""

from typing import Any

import yaml

from gate.syntax.scalars import scalar


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    needs_quotes = not text.replace("\n", "").isprintable() or scalar(text) != text
    style = '"' if needs_quotes else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def write_yaml(data: Any) -> str:
    """Return `data` as block-style YAML, keeping the order of its keys."""
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)
