import pytest

from gate.syntax.paths import path_problem, select

TREE = {"orders": {"A-22": {"items": [{"n": 1}, {"n": 2}]}, "7": None}, "a.b": 3, "text": "[1]"}


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("orders.A-22.items[0].n", [1]),
        ("orders.A-22.items.1.n", [2]),
        ("$.orders['A-22'].items[-1].n", [2]),
        ("$.orders['A-22'].items[?@.n > 1].n", [2]),
        ("$..n", [1, 2]),
        ("orders.7", [None]),
        ("a.b", [3]),
        ("orders.A-22.items[2]", []),
        ("text[0]", []),
        ("$.nothing[*]", []),
    ],
)
def test_what_a_path_selects(path, values):
    assert path_problem(path) is None
    assert select(TREE, path) == values


@pytest.mark.parametrize("path", ["", "a..b", "items[*]", "a[", "$.a[?@.b ==]", "$.a-b[*]", "$."])
def test_a_broken_path_is_refused(path):
    assert path_problem(path).code == "bad-path"
