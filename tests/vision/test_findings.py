from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch

from syllog import RuleSet, SyllogError
from syllog.vision import Findings, Images, Pretrained, Recipe, classify, toys, train_classifier
from syllog.vision.findings import _correlations, error_steps, find_copies, unlearned
from syllog.vision.fitting import hold_out


def calibrated(rng, count):
    confidence = 1 - 0.6 * rng.random(count) ** 4
    return confidence, rng.random(count) > confidence


def test_the_promised_error_rate_holds_on_average_and_wastes_little():
    rng, errors = np.random.default_rng(0), []
    for _ in range(100):
        findings = Findings({}, [], {}, error_steps(*calibrated(rng, 1000)))
        confidence, wrong = calibrated(rng, 5000)
        errors.append(wrong[confidence >= findings.least_probability(0.02)].mean())
    assert 0.016 < np.mean(errors) <= 0.021


@pytest.mark.parametrize("seed", range(5))
def test_the_cut_is_the_lowest_of_all_that_keep_the_promise(seed):
    confidence, wrong = calibrated(np.random.default_rng(seed), 300)
    confidence = confidence.round(2)  # with ties
    findings = Findings({}, [], {}, error_steps(confidence, wrong))
    for rate in (0.03, 0.08, 0.5):
        kept = {cut: wrong[confidence >= cut] for cut in confidence}
        allowed = [cut for cut, own in kept.items() if (own.sum() + 1) / (len(own) + 1) <= rate]
        assert findings.least_probability(rate) == min(allowed)
    assert findings.accuracy == pytest.approx(1 - wrong.mean())


def test_few_images_promise_no_low_rate():
    findings = Findings({}, [], {}, error_steps(np.linspace(0.5, 1, 19), np.zeros(19, bool)))
    with pytest.raises(SyllogError, match="19 held-out images support no error rate below 5%"):
        findings.least_probability(0.02)


def test_other_rules_or_overrides_lose_the_promise(trained):
    model, images = trained[0], toys.draw_toys(5)[0]
    assert model.with_rules(model.rules).override({}).findings.steps == model.findings.steps != []
    for other in (model.override({"tail": 1}), model.with_rules(RuleSet.parse(toys.RULES))):
        assert other.findings.agreement == model.findings.agreement
        with pytest.raises(SyllogError, match="can promise no error rate"):
            classify(other, images, error_rate=0.1)


def test_correlations_skip_unknowns_as_pandas_does():
    rng = np.random.default_rng(0)
    table = np.where(rng.random((80, 4)) < 0.2, np.nan, rng.random((80, 4)))
    np.testing.assert_allclose(_correlations(table, table), pd.DataFrame(table).corr())


def test_copies_are_named():
    rng = np.random.default_rng(0)
    labels, shared = rng.integers(2, size=100), rng.random(100)
    columns = [shared, rng.random(100), shared + 0.05 * rng.random(100), labels, np.ones(100)]
    names, view = ["hull", "sky", "mast", "deck", "flat"], (np.column_stack(columns), labels)
    assert find_copies(names, ["car", "ship"], view) == ([["hull", "mast"]], {"deck": "ship"})
    assert find_copies(names, ["car", "ship"], (view[0][:5], labels[:5])) == ([], {})


def test_a_class_table_that_cannot_part_two_predicates_is_found_out(rules, dino):
    table = {c: dict.fromkeys(["legs", "tail"], c == "bird") for c in rules.classes}
    images = toys.draw_toys(60)[0]
    model, _ = train_classifier(
        rules, images, Pretrained(dino), class_concepts=table, recipe=Recipe(1)
    )
    assert any({"legs", "tail"} <= set(group) for group in model.findings.copies)
    assert model.findings.class_copies["legs"] == "bird"


def test_each_labelled_predicate_has_its_held_out_accuracy(trained):
    agreement = trained[0].findings.agreement
    assert agreement.keys() == set(toys.PARTS)
    assert all(28 <= count <= 32 and right >= 0.9 * count for right, count in agreement.values())


def test_the_rules_do_not_move_a_labelled_predicate_unless_asked(rules, dino):
    images, parts = toys.draw_toys(60)
    labels = {name: {"wings": own["wings"]} for name, own in parts.items()}
    absurd = RuleSet.parse(
        toys.RULES.replace('"car"  ', '"x"').replace('"plane"', '"car"').replace('"x"', '"plane"')
    )

    def weights(rules, recipe):
        model, _ = train_classifier(rules, images, Pretrained(dino), concepts=labels, recipe=recipe)
        return dict(zip(model.predicates, model.grounding.linear.weight, strict=True))

    for reshape in (False, True):
        one, other = (weights(own, Recipe(3, reshape=reshape)) for own in (rules, absurd))
        assert torch.equal(one["wings"], other["wings"]) is not reshape
        assert not torch.equal(one["wheels"], other["wheels"])


def test_wrong_rules_are_not_rewritten_into_right_ones(dino):
    wrong = RuleSet.parse('+0.1 to "a" if 0.5 * wings & 0.5 * tail\n+0.1 to "b" if ~wings')
    images, parts = toys.draw_toys(60, backgrounds=toys.BACKGROUNDS)
    parts = {name: {"wings": own["wings"], "tail": own["tail"]} for name, own in parts.items()}
    images = Images(images.names, images.sources, ["ab"[own["wings"]] for own in parts.values()])
    for reshape in (False, True):
        recipe = Recipe(60, reshape=reshape)
        model, _ = train_classifier(wrong, images, Pretrained(dino), concepts=parts, recipe=recipe)
        weights = [weight for rule in model.rules.score_rules for _, weight in rule.weights]
        assert (min(weights) < 0) is reshape
        numbers = model.logic.numbers[1:].tolist()
        assert all(0.449 < n < 0.551 or 0.899 < n < 1.101 for n in numbers) is not reshape


@pytest.mark.parametrize("seed", range(5))
def test_every_class_is_held_out_and_fitted(seed):
    labels = ["common"] * 200 + ["rare"] * 2 + ["some"] * 30 + ["single"] + [None] * 10
    marks = [row < 40 for row in range(len(labels))]
    fitted, held = (part.tolist() for part in hold_out(labels, marks, seed))
    assert sorted(fitted + held) == list(range(len(labels)))
    assert Counter(labels[row] for row in held) == {"common": 20, "rare": 1, "some": 3, None: 1}
    assert sum(marks[row] for row in held) == 4


def test_findings_print_what_they_hold():
    findings = Findings({"wings": (9, 10)}, [["fur", "paws"]], {"mane": "horse"}, [(0.5, 20, 3)])
    assert str(findings).splitlines() == [
        "Held-out accuracy 85.0% on 20 images.",
        "'wings' matches its labels on 9 of 10 held-out images.",
        "'fur' and 'paws' are near copies.",
        "'mane' is a near copy of the class 'horse'.",
    ]
    assert str(Findings({}, [], {}, [])) == "Nothing was measured on held-out images."


def test_a_rare_concept_that_is_never_seen_counts_as_unlearned():
    rare = (np.arange(100) < 5).astype(float)
    targets = np.column_stack([rare, rare, np.full(100, np.nan)])
    truths = np.column_stack([rare, np.zeros(100), rare])
    assert unlearned(["seen", "missed", "unlabelled"], truths, targets) == ["missed"]
