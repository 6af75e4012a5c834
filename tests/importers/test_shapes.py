"""Each value of a sound file, in turn, replaced by one of another kind."""

import json

import pytest

from gate.syntax.documents import parse
from gate.syntax.trees import replaced
from gate.syntax.yaml_writer import write_yaml
from tests.fuzz.imports import SEEDS, imported

SUITE, _, *TRACES = SEEDS


def paths(data, path=()):
    steps = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for step in steps:
        yield (*path, step)
        yield from paths(data[step], (*path, step))


@pytest.mark.slow
@pytest.mark.parametrize("other", [None, 7, "", "x", [], [[1]], {}, {"a": [None]}])
def test_a_value_of_the_wrong_kind_is_read_or_refused(other):
    for seed, write in [(SUITE, write_yaml), *((trace, json.dumps) for trace in TRACES)]:
        data = parse(seed.decode(), "seed.yaml").data
        for path in paths(data):
            imported(write(replaced(data, path, other)).encode())
