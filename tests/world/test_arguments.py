"""A tool's schema is read as model providers read it."""

import random

import pytest

from gate.records.world import World
from gate.suite.worlds import world_problems
from tests.world.opening import opened


def world_of(schema):
    address = {"type": "object", "properties": {"country": {"default": "NO"}}}
    parameters = {"properties": {"x": schema}, "$defs": {"address": address}}
    return {"tools": {"act": {"parameters": parameters, "returns": "{{ args }}"}}}


@pytest.mark.parametrize(
    ("schema", "accepted", "refused"),
    [
        ({"multipleOf": 0.01}, [19.99, 0.1 + 0.2, 7, "text"], [19.995, 1e-5]),
        ({"multipleOf": 5}, [10, 10**30], [11, 10**30 + 1]),
        ({"type": "string", "enum": ["a"], "nullable": True}, [None, "a"], ["b", 1]),
        ({"$ref": "#/$defs/address", "nullable": True}, [None], [1]),
        ({"type": "string", "nullable": False}, ["a"], [None]),
    ],
)
def test_which_arguments_execute(schema, accepted, refused):
    live = opened(world_of(schema))
    assert [x for x in accepted + refused if live.call("act", {"x": x}).error is None] == accepted


def test_every_price_is_a_multiple_of_a_cent():
    live, rng = opened(world_of({"multipleOf": 0.01})), random.Random(14)
    prices = [rng.randrange(10**9) / 100 for _ in range(100)]
    assert [price for price in prices if live.call("act", {"x": price}).error] == []


@pytest.mark.parametrize(
    ("schema", "given", "filled"),
    [
        ({"properties": {"n": {"default": 1}}}, {}, {"n": 1}),
        ({"properties": {"n": {"default": 1}}}, {"n": None}, {"n": None}),
        ({"type": "array", "items": {"$ref": "#/$defs/address"}}, [{}], [{"country": "NO"}]),
        ({"anyOf": [{"$ref": "#/$defs/address"}, {"type": "null"}]}, {}, {"country": "NO"}),
        ({"anyOf": [{"$ref": "#/$defs/address"}, {"type": "object"}]}, {}, {}),
    ],
)
def test_a_nested_default_is_filled_in(schema, given, filled):
    assert opened(world_of(schema)).call("act", {"x": given}).value == {"x": filled}


def test_an_array_without_items_is_warned_of():
    def found(schema):
        problems = world_problems(World.model_validate(world_of(schema)))
        return [(path[3:], problem.severity) for path, problem in problems]

    assert found({"anyOf": [{"type": "array"}]}) == [(("properties", "x", "anyOf", 0), "warning")]
    assert found({"type": "array", "items": {}, "default": {"type": "array"}}) == []
