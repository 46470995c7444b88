import copy

import numpy as np
import pandas as pd
import pytest
import torch

from syllog import SyllogError, nn
from syllog.explain import intervene
from tests.nn.trained import EVERY, NAMES, VARIANTS, draw, run, trained, variant


@pytest.mark.parametrize(("name", "task"), EVERY)
def test_learns_a_planted_rule_with_missing_values(name, task):
    X, y = draw(task, 1000, seed=2)
    scores = run(trained(name, task), X)
    if task == "regression":
        assert np.mean((scores - y) ** 2) < 0.15 * y.var()
    else:
        assert np.mean((scores > 0 if task == "binary" else scores.argmax(axis=1)) == y) > 0.95


@pytest.mark.parametrize("number", range(len(VARIANTS)), ids=map(str, VARIANTS))
def test_every_selection_gate_and_head_learns_it(number):
    X, y = draw("binary", 1000, seed=2)
    assert np.mean((run(variant(number), X) > 0) == y) > 0.95


def every_network():
    return [*(trained(*case) for case in EVERY), *map(variant, range(len(VARIANTS)))]


def test_nothing_goes_round_the_rules():
    X, _ = draw("binary", 200, seed=3)
    for model in every_network():
        off = intervene(model, X, drop=range(sum(model.layer_sizes))).scores
        assert np.ptp(off, axis=0).max() < 1e-6
        assert np.ptp(intervene(model, X).scores, axis=0).max() > 1


def test_saved_models_predict_the_same_and_keep_their_columns(tmp_path):
    X, _ = draw("binary", 50, seed=3)
    for model in every_network():
        model.save(tmp_path / "model.safetensors")
        loaded = nn.RuleNetwork.load(tmp_path / "model.safetensors")
        assert type(loaded) is type(model)
        assert loaded.feature_names == model.feature_names
        np.testing.assert_array_equal(run(loaded, X), run(model, X))
        np.testing.assert_array_equal(loaded.landmarks, model.landmarks)


def test_a_network_of_ones_own_saves_too(tmp_path):
    layer = nn.RuleLayer(nn.SoftRules(nn.SparseSelection(8, 15)), nn.TopKGate(3))
    model = nn.RuleNetwork(5, [nn.ThresholdFacts(5, 3)], [layer], nn.PrototypeHead(8, 2)).eval()
    copy.deepcopy(model).save(tmp_path / "own")
    X, _ = draw("binary", 20, seed=3)
    np.testing.assert_array_equal(run(nn.Part.load(tmp_path / "own"), X), run(model, X))


def test_bad_files_are_refused(tmp_path):
    path = tmp_path / "model"
    nn.SoftLogitAND(np.int64(2), feature_names=pd.Index(["a", "b"])).save(path)
    with pytest.raises(SyllogError, match="holds a SoftLogitAND, not a NousNet"):
        nn.NousNet.load(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(SyllogError, match="cannot read"):
        nn.Part.load(path)


def test_what_would_not_load_is_not_saved(tmp_path):
    model = nn.SoftLogitAND(2, n_rules=4)
    model.head = nn.PrototypeHead(4, 1)
    with pytest.raises(SyllogError, match="parts have changed"):
        model.save(tmp_path / "model")
    model = nn.SoftLogitAND(2, n_rules=4)
    model.head.bias.data.fill_(np.nan)
    with pytest.raises(SyllogError, match=r"head\.bias is NaN"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("use_negations", [True, False])
def test_prediction_follows_the_weights_that_training_sees(use_negations):
    torch.manual_seed(0)
    model, x = nn.SoftLogitAND(5, use_negations=use_negations).eval(), torch.randn(1, 5)
    for _ in range(4):
        np.testing.assert_allclose(run(model, x.numpy()), model(x).detach(), atol=1e-5)
        model.layers[0].rules.selectors.data.mul_(-20)  # which torch does not count as a change


def test_odd_values_give_finite_scores_and_gradients():
    x = torch.tensor([[np.nan] * 5, [np.inf, -np.inf, 0, 1, 1e30]])
    for model in map(copy.deepcopy, every_network()):
        scores = model.train()(x)
        (scores.sum() + model.penalty()).backward()
        assert scores.isfinite().all()
        assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_gives_the_cpus_scores():
    X, _ = draw("binary", 50, seed=3)
    for model in every_network():
        on_gpu = copy.deepcopy(model).cuda()
        np.testing.assert_allclose(on_gpu.evaluate(X), model.evaluate(X), atol=1e-4)


def test_frames_are_matched_by_name():
    model = trained("SoftLogitAND", "binary")
    X, _ = draw("binary", 9, seed=3)
    frame = pd.DataFrame(X, columns=NAMES)[NAMES[::-1]]
    np.testing.assert_array_equal(model.evaluate(frame)[:, 0], run(model, X))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.SoftLogitAND(3, n_rules=0), "n_rules must be"),
        (lambda: nn.SoftLogitAND(3, tau=0), "tau must be"),
        (lambda: nn.NousNet(3, rule_selection_method="soft_facts"), "did you mean 'soft_fact'"),
        (lambda: nn.NousNet(3, rules_per_layer=8), "must list sizes"),
        (lambda: nn.NousNet(3, 2, "regression"), "one output"),
        (lambda: nn.SegmentMoE(3, ["a", "b"]), "one for each of the 3"),
        (lambda: nn.SoftLogitAND(3)(torch.zeros(2, 4)), r"takes \(rows, 3\)"),
        (lambda: nn.SoftLogitAND(1).init_from_data([["a"]]), "only numbers"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(SyllogError, match=message):
        mistake()
