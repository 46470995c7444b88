"""Each link against SciPy, and its value, inverse, bounds and lowering against one another."""

import numpy as np
import pytest
from scipy.special import softmax

from syllog.export import to_python
from syllog.export.check import python_runner
from syllog.rules import Bounds, Header, IdentityLink, LogitLink, RuleSet, SoftmaxLink

LINKS = [(IdentityLink(), 1), (LogitLink(("a", "b"), 0, 0.3), 2), (SoftmaxLink((1, 2, 3)), 3)]


def draw(width, seed=0):
    return np.random.default_rng(seed).normal(0, 3, (200, width))


@pytest.mark.parametrize(("link", "width"), LINKS)
def test_the_value_is_the_usual_one_and_has_an_inverse(link, width):
    scores = draw(width)
    values = link.value(scores)
    assert np.array_equal(scores, draw(width))
    assert np.allclose(values, softmax(scores, axis=1) if width > 1 else scores)
    assert np.allclose(link.value(link.inverse(values)), values)


@pytest.mark.parametrize(("link", "width"), LINKS)
def test_the_bounds_hold_for_scores_within_theirs(link, width):
    scores = draw(width)
    around = Bounds(scores - abs(draw(width, 1)), scores + abs(draw(width, 2)))
    lower, upper = link.bounds(around)
    assert ((lower <= link.value(scores)) & (link.value(scores) <= upper)).all()


@pytest.mark.parametrize(("link", "width"), LINKS[1:])
def test_a_class_is_decided_where_it_leads(link, width):
    scores = draw(width)
    for place in range(width):
        assert np.array_equal(link.lead(scores, place) > 0, link.decide_scores(scores) == place)


def test_the_threshold_is_for_the_positive_class_and_a_tie_is_not_above_it():
    link = Header("y", ("a", "b"), threshold=0.25, positive="a").link
    assert link.predict(np.array([[0.25, 0.75], [0.3, 0.7]])).tolist() == ["b", "a"]


def test_a_new_link_reaches_prediction_bounds_and_exports(monkeypatch):
    class Exponential(IdentityLink):
        def value(self, scores):
            return np.exp(scores)

        def value_terms(self, graph, scores):
            return [graph.term("exp", *scores, detail=-700)]

    monkeypatch.setattr(Header, "link", Exponential())
    rules, rows = RuleSet.parse("+1 to y if x > 0"), {"x": [0, 1]}
    assert np.allclose(rules.predict(rows), [1, np.e])
    assert np.allclose(rules.predict_bounds(rows, ["x"]), [[1, 1], [np.e, np.e]])
    assert np.allclose(python_runner(to_python(rules))(rows)[0], [1, np.e])
