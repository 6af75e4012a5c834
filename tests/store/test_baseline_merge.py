"""Baselines of two branches, merged by real git."""

import json
import subprocess
from random import Random

import pytest

from gate.errors import InputError
from gate.records.baseline import Baseline
from gate.store.baseline import parse_baseline, render_baseline
from tests.verdict.quiz import Quiz
from tests.verdict.scripted import entry

BASE = Baseline(
    commit="c0", date="2030", agent="a0", opened={}, cases={name: entry() for name in "bdf"}
)


def changed(baseline=BASE, *, drop="", cases=None, **header):
    kept = {name: each for name, each in baseline.cases.items() if name not in drop}
    return baseline.model_copy(update={"cases": kept | (cases or {}), **header})


def merge(folder, ours, theirs, *flags):
    base = render_baseline(BASE)
    texts = {
        "ours": render_baseline(ours, base),
        "base": base,
        "theirs": render_baseline(theirs, base),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    argv = ["git", "merge-file", "-p", *flags, *texts]
    return subprocess.run(argv, cwd=folder, capture_output=True, check=False).stdout


@pytest.mark.parametrize(
    ("ours", "theirs", "flags"),
    [
        *((*pair, ["--union"]) for pair in [("a1", "a2"), ("c2", "c1"), ("g", "h")]),
        *((*pair, []) for pair in ["ac", "eg", "ag"]),
    ],
)
def test_added_cases_merge_into_plain_json(tmp_path, ours, theirs, flags):
    sides = (changed(cases={name: entry()}) for name in (ours, theirs))
    assert set(json.loads(merge(tmp_path, *sides, *flags))["cases"]) == {*"bdf", ours, theirs}


def test_added_paths_merge_into_plain_json(tmp_path):
    sides = (changed(opened={name: {"suite": "1"}}) for name in "xy")
    merged = merge(tmp_path, *sides, "--union")
    assert json.loads(merged) and set(parse_baseline(merged).opened) == {"x", "y"}


@pytest.mark.parametrize("seed", range(20))
def test_any_merge_is_readable_and_as_strict_as_both_sides(tmp_path, seed):
    random = Random(seed)

    def side(name):
        cases = {id_: entry(random.randrange(5)) for id_ in random.sample("abcdefg", 2)}
        header = {"agent": name, "date": f"2031{name}", "opened": {"p": {"agent": name}}}
        return changed(drop=random.choice("bdf-"), cases=cases, **random.choice([{}, header]))

    ours, theirs = side("x"), side("y")
    # Without --union, this follows the advice for a conflict.
    lines = merge(tmp_path, ours, theirs, *["--union"] * (seed % 2)).splitlines(keepends=True)
    merged = parse_baseline(b"".join(line for line in lines if line[:1] not in b"<=>"))
    for name in ours.cases.keys() | theirs.cases.keys():
        edits = [
            e for s in (ours, theirs) if (e := s.cases.get(name)) and e != BASE.cases.get(name)
        ]
        assert all(merged.cases[name].passes >= each.passes for each in edits)
    assert merged.cases.keys() >= ours.cases.keys() & theirs.cases.keys()
    if (ours.agent, theirs.agent) == ("x", "y"):
        assert (merged.agent, merged.opened) == ("", {"p": {"agent": ""}})


@pytest.mark.parametrize("place", [0, 1])
def test_a_repeated_entry_lowers_nothing(place):
    lines = render_baseline(changed(cases={"b": entry(cost=1)})).split("\n")
    weak = {"passes": 0, "trials": 5, "fingerprint": "new", "cost": 9, "drifted": [0, 9]}
    lines.insert(lines.index('  "cases": {') + 1 + place, f'    "b": {json.dumps(weak)},')
    merged = parse_baseline("\n".join(lines).encode(), lambda: {"new"})
    assert merged.cases["b"] == entry(cost=1).model_copy(update={"fingerprint": "new"})


def test_the_advice_for_a_conflict_keeps_the_file(tmp_path):
    with pytest.raises(InputError, match="delete only the conflict markers"):
        parse_baseline(merge(tmp_path, changed(agent="x"), changed(agent="y")))


def two_branches(project, how, one, other):
    project.gate("baseline", code=0)
    project.commit()
    for branch, edit in (("one", one), ("other", other)):
        project.git("switch", "-qc", branch, "main")
        edit()
        project.commit()
        project.gate("baseline", code=0)
        project.commit()
    project.git(how, "one")


@pytest.mark.slow
@pytest.mark.parametrize(("how", "names"), [("merge", ("a1", "a2")), ("rebase", ("y", "z"))])
def test_branches_that_each_add_a_case_merge_with_nothing_to_measure(project, how, names):
    quiz = Quiz(project, "bc")
    project.commit()

    def adding(name):
        case = {"id": name, "input": name, "expect": [{"reply": "right"}]}
        return lambda: project.write(f"scenarios/{name}.yaml", {"cases": [case]})

    two_branches(project, how, *map(adding, names))
    assert set(quiz.entries) == {"b", "c", *names}
    assert "is unchanged" in project.gate("baseline", code=0).stdout
    assert quiz.ran == set()


@pytest.mark.slow
def test_branches_that_each_change_the_agent_are_measured_together(project):
    quiz = Quiz(project, "bc")
    project.commit()
    two_branches(project, "merge", *(lambda n=n: project.write(f"agent/{n}", n) for n in "xy"))
    assert quiz.text.count('"agent"') == 2
    project.gate("check", "--base", "one", code=0)
    project.gate("baseline", code=0)
    assert (quiz.ran, quiz.text.count('"agent"')) == ({"b", "c"}, 1)
