"""The shipped weights, on episodes that neither training nor the choice of checkpoint saw."""

import json
from dataclasses import asdict

import pytest

from benchmarks.induction.experiments import NOISY, REVERSED, synthetic
from benchmarks.induction.learners import OURS
from benchmarks.induction.tasks import Setting
from syllog.induce.estimator import shipped_inducer
from syllog.induce.pretraining import Recipe, validation_error
from syllog.induce.weights import SHIPPED
from syllog.training.tensor_file import read_tensors


def test_they_are_small_and_come_from_the_default_recipe():
    assert SHIPPED.stat().st_size < 2_000_000
    recipe = json.loads(read_tensors(SHIPPED, "inducer")[1])["recipe"]
    first_stage, default = recipe.pop("start"), {**asdict(Recipe()), "processes": 1}
    assert recipe == {**default, "checkpoint_steps": 500, "validation_batches": 32}
    del default["counting_steps"], default["architecture"]["counting"]
    assert first_stage == default


def test_error_on_fresh_episodes_of_the_prior():
    # Many of these labels are not a DNF; the commoner class of each episode errs in 31.5%.
    assert validation_error(shipped_inducer(), Recipe(seed=77, validation_batches=24)) < 0.16


@pytest.mark.parametrize(
    ("learner", "setting", "episodes", "measure", "least"),
    [
        ("refine=False", Setting(4, 3), 30, "exact", 90),
        ("refine=False", NOISY, 120, "accuracy", 87.5),
        ("refine=False", Setting(distractors=32, rho=0.1), 15, "accuracy", 98),
        ("refine=False", Setting(distractors=32, rho=0.7), 15, "accuracy", 98),
        ("default", REVERSED, 10, "accuracy", 95),
    ],
)
def test_accuracy_on_random_rules(learner, setting, episodes, measure, least):
    assert synthetic(OURS[learner], setting, episodes)[measure] >= least
