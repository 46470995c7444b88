from dataclasses import replace

import numpy as np
import pytest
import torch

from syllog import RuleSet, SyllogError
from syllog.vision import ImageClassifier, Recipe, ViT, classify, toys, train_classifier
from syllog.vision.predictions import Decisions
from syllog.vision.train import Trace
from tests.rules.graded import nested_bounds


@pytest.fixture
def model(trained):
    with torch.no_grad():
        yield trained[0]


@pytest.fixture(scope="module")
def pixels():
    return next(toys.draw_toys(64, 1)[0].batches(32))[1]


def test_partial_concept_labels_ground_the_parts_on_unseen_combinations(model):
    unseen = [c for c in toys.COMBINATIONS if c[0] and c[1] and c[4]]
    images, parts = toys.draw_toys(200, 1, unseen)
    truth = torch.tensor([[own[name] for name in model.predicates] for own in parts.values()])
    found = classify(model, images).decisions.predicates.mean(2) > 0.5
    assert (found == truth).float().mean() >= 0.95


def test_no_predicate_is_stuck(model, pixels, trained):
    assert trained[1].stuck() == []
    middles = model(pixels)[1].mean(2)
    assert (middles.amin(0) < 0.2).all()
    assert (middles.amax(0) > 0.8).all()


def test_the_printed_rules_give_the_logits(model, pixels):
    truths = model(pixels)[1].mean(2)
    table = dict(zip(model.predicates, truths.T.numpy(), strict=True))
    logits = model.reason(torch.stack([truths, truths], 2))[2]
    np.testing.assert_allclose(logits, RuleSet.parse(str(model.rules)).scores(table), atol=1e-4)


def test_editing_or_deleting_a_rule_changes_the_logits_by_its_formula(model, pixels):
    audit, predicates, logits = model(pixels)
    rules = model.rules
    for at, rule in enumerate(rules.score_rules):
        ((label, weight),) = rule.weights
        expected = logits.clone()
        expected[:, model.classes.index(label)] -= weight * audit[:, at, 0]
        without = rules.with_statements(s for s in rules.statements if s != rule)
        torch.testing.assert_close(model.with_rules(without)(pixels)[2], expected)
    added = RuleSet.parse('+2 to "car" if tail & ~legs').statements
    tail, legs = (predicates[:, model.predicates.index(name)] for name in ("tail", "legs"))
    logits[:, model.classes.index("car")] += 2 * (tail[:, 0] - legs[:, 1]).clamp(min=0)
    edited = model.with_rules(rules.with_statements([*rules.statements, *added]))
    torch.testing.assert_close(edited(pixels)[2], logits)


def test_conditions_on_truths_are_bounded_by_what_the_printed_rules_give(model):
    rules = RuleSet.parse(
        '+3 to "a" if wings > 0.4\n+2 to "b" if tail <= 0.7\n+1 to "b" if legs\n'
        '+2 to "a" as wheels goes from 0.2 to 0.8\n+1 to "a" as antenna goes from 0.9 to 0.1'
    )
    edited = model.with_rules(rules)
    wide, _, point = (torch.tensor(b.T).float() for b in nested_bounds(0, 5, 200))
    table = dict(zip(model.predicates, point[..., 0].T.numpy(), strict=True))
    np.testing.assert_allclose(edited.reason(point)[2], rules.scores(table), atol=1e-5)
    outer, inner = Decisions.of(edited, wide), Decisions.of(edited, point)
    assert (outer.bounds[..., 0] <= inner.probabilities + 1e-6).all()
    assert (inner.probabilities <= outer.bounds[..., 1] + 1e-6).all()


def test_a_head_whose_implication_is_deleted_is_unknown(model, pixels):
    rules = model.rules
    edited = model.with_rules(rules.with_statements([rules.base, *rules.score_rules]))
    birds = edited(pixels)[2][:, model.classes.index("bird")]
    assert birds.tolist() == pytest.approx([dict(rules.base.weights)["bird"]] * len(pixels))
    assert edited.grounded["flies"] == "nothing"


def test_with_no_rules_the_logits_are_constant(model, pixels):
    for kept in ([model.rules.base], []):
        logits = model.with_rules(model.rules.with_statements(kept))(pixels)[2]
        assert torch.equal(logits, logits[:1].expand_as(logits))


def test_an_override_decides(model, pixels):
    for truths, name in (({"wings": 1, "flies": 0}, "plane"), ({"wings": 0, "wheels": 1}, "car")):
        changed = model.override(truths)
        assert {changed.classes[best] for best in changed(pixels)[2].argmax(1)} == {name}
        assert changed.grounded["wings"] == "set by hand"
    with pytest.raises(SyllogError, match="did you mean 'wings'"):
        model.override({"wigns": 1})


def test_probability_bounds_hold_for_any_truths_within_the_predicates_bounds(model):
    wide, _, point = (torch.tensor(b.T).float() for b in nested_bounds(0, 5, 500))
    outer, inner = Decisions.of(model, wide), Decisions.of(model, point)
    assert (outer.bounds[..., 0] <= inner.probabilities + 1e-6).all()
    assert (inner.probabilities <= outer.bounds[..., 1] + 1e-6).all()
    assert outer.settled.any()
    assert (outer.best == inner.best)[outer.settled].all()


def test_bounds_widen_on_noise(model, pixels):
    noise = torch.rand(16, 3, 50, 70, generator=torch.Generator().manual_seed(0))
    assert model(noise)[1].diff().mean() > 2 * model(pixels)[1].diff().mean()


def test_fused_attention_gives_the_plain_result(monkeypatch):
    monkeypatch.setattr("syllog.vision.vit.fast_dtype", lambda device: torch.float32)
    vit, pixels = ViT(96, 32).eval(), torch.arange(3 * 96 * 96).view(1, 3, 96, 96) % 251
    fused = vit(pixels)
    monkeypatch.setattr("syllog.vision.vit._FEW_TOKENS", 10**6)
    torch.testing.assert_close(fused, vit(pixels), atol=1e-4, rtol=1e-4)


def test_saving_and_loading(model, pixels, tmp_path):
    changed = model.override({"tail": (0.2, 0.4)})
    changed.save(tmp_path / "m.safetensors")
    loaded = ImageClassifier.load(tmp_path / "m.safetensors")
    assert all(map(torch.equal, loaded(pixels), changed(pixels)))
    assert (loaded.rules, loaded.grounded) == (changed.rules, changed.grounded)


def test_an_interrupted_run_resumes_to_the_same_model(rules, tmp_path, monkeypatch):
    images, recipe = toys.draw_toys(40)[0], Recipe(3, checkpoint=tmp_path / "run")

    def train(recipe):
        return train_classifier(rules, images, ViT(8, 32, 1), recipe=recipe)

    whole, whole_trace = train(replace(recipe, checkpoint=None))
    record, epochs = Trace.record, []

    def interrupt_once(trace, epoch, *rest):
        epochs.append(epoch)
        if epochs == [0, 1]:
            raise KeyboardInterrupt
        record(trace, epoch, *rest)

    monkeypatch.setattr(Trace, "record", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        train(recipe)
    resumed, trace = train(recipe)
    assert epochs == [0, 1, 1, 2]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert torch.equal(trace.rules, whole_trace.rules)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (toys.RULES.replace('"car"', '"cars"'), {}, "class 'car', .*did you mean 'cars'"),
        (toys.RULES + "x > 3 -> flies", {}, "an image has no columns"),
        (toys.RULES + "0.2 < x <= 0.5 -> flies", {}, "an image has no columns"),
        (toys.RULES + "x > 0.5 -> flies", {}, "only conditions read 'x'"),
        ("a -> b", {}, "score no class.*syllog vision learn"),
        ('+1 to "car", +2 to "bird"', {}, "no rule reads the image.*syllog vision learn"),
        (toys.RULES, {"concepts": {"1.pgn": {}}}, "did you mean '1.png'"),
        (toys.RULES, {"class_concepts": {"car": {"weels": 1}}}, "did you mean 'wheels'"),
    ],
)
def test_mistakes_are_refused_before_training(text, options, message):
    with pytest.raises(SyllogError, match=message):
        train_classifier(RuleSet.parse(text), toys.draw_toys(30)[0], ViT(8, 32, 1), **options)
