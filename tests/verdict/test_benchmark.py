"""The benchmark on few runs. The limits leave room for so small a sample."""

import sys
from xml.etree import ElementTree

import pytest

from benchmarks.verdict import situations
from benchmarks.verdict.figures import after_merges, erosion, figure
from benchmarks.verdict.picture import Point, draw
from benchmarks.verdict.rivals import best_of_four, naive
from benchmarks.verdict.situations import Setting, falls_to, loses, unchanged
from tests.support.project import REPOSITORY, Project

both = pytest.mark.parametrize("profile", ["strong", "mixed"])


@both
def test_an_unchanged_agent_is_green_and_cheap(profile):
    calm = figure(Setting(profile), unchanged, 150)
    assert calm.stopped <= 0.02
    assert calm.trials <= {"strong": 2.3, "mixed": 2.6}[profile]


@both
def test_a_fall_is_caught(profile):
    assert figure(Setting(profile), falls_to(0), 40).red >= 0.97
    assert figure(Setting(profile), falls_to(0.2), 60).red >= 0.72


@pytest.mark.slow
@both
def test_the_other_figures(profile):
    setting = Setting(profile)
    assert figure(setting, falls_to(0.5), 100).red >= 0.22
    assert figure(setting, loses(10), 60).red >= 0.7
    assert figure(setting, situations.drifts, 100).stopped <= 0.02
    assert figure(Setting(profile, 30), situations.breaks, 100).most_trials <= 5
    assert after_merges(setting, 100).stopped <= 0.02
    assert erosion(setting, 10)[0] >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["near 50%", "near 90%"])
@pytest.mark.parametrize("lacking", [{}, {"base": False}, {"baseline": False}])
def test_the_bound_holds_on_other_agents(profile, lacking):
    assert figure(Setting(profile, 30, **lacking), unchanged, 200).stopped <= 0.015


@both
def test_without_the_base_a_fall_is_still_stopped(profile):
    assert figure(Setting(profile, base=False), falls_to(0.2), 40).stopped >= 0.6


def test_the_rivals_are_red_on_noise():
    assert figure(Setting(), unchanged, 20, naive).red > 0.9
    assert 0.03 < figure(Setting(), unchanged, 60, best_of_four).red < 0.4


def test_the_picture_is_well_formed():
    picture = draw({"strong": [Point("one", 1.3, 0.8)]}, Point("goal", 2, 0.95))
    assert "goal" in ElementTree.fromstring(picture).itertext()


@pytest.mark.slow
def test_the_command_prints_every_table(tmp_path):
    command = [sys.executable, "-m", "benchmarks.verdict", "--scale", "0.001"]
    ran = Project(tmp_path).run(*command, env={"PYTHONPATH": str(REPOSITORY)})
    assert (ran.stderr, ran.stdout.count("|---|\n")) == ("", 7)
