"""Every type has a name of its own, so that a search for one finds one."""

import ast
from collections import defaultdict

from tests.support.project import REPOSITORY


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for file in (REPOSITORY / "gate").rglob("*.py"):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                places[node.name].append(str(file.relative_to(REPOSITORY)))
    assert len(places) > 100
    assert {name: files for name, files in places.items() if len(files) > 1} == {}
