import copy
import subprocess
import sys

import numpy as np
import pytest
import torch

from syllog import RuleSet, SyllogError, nn
from syllog.export import export_numpy_inference, load_numpy_module, validate_numpy_vs_torch
from tests.nn.trained import EVERY, VARIANTS, draw, run, trained, variant

X = draw("binary", 300, seed=6)[0]


def exported(model, folder):
    export_numpy_inference(model, folder / "infer.py")
    return load_numpy_module(folder / "infer.py")


@pytest.mark.parametrize("case", [*EVERY, *range(len(VARIANTS))], ids=str)
def test_the_export_matches_its_network(case, tmp_path):
    model = variant(case) if isinstance(case, int) else trained(*case)
    module = exported(model, tmp_path)
    # In float64, so that the network's own rounding does not count as the export's error.
    with torch.no_grad():
        expected = copy.deepcopy(model).double().eval()(torch.tensor(X).double()).numpy()
    np.testing.assert_allclose(module.scores(X), expected, atol=1e-5, rtol=0)
    assert validate_numpy_vs_torch(model, module, X)["pass"] is True


def test_classes_and_probabilities(tmp_path):
    for task in ("binary", "multiclass"):
        scores = torch.tensor(run(trained("SegmentMoE", task), X))
        p = scores.softmax(1) if scores.ndim == 2 else torch.stack([-scores, scores], 1).sigmoid()
        module = exported(trained("SegmentMoE", task), tmp_path)
        np.testing.assert_allclose(module.predict_proba(X), p, atol=1e-5)
        np.testing.assert_array_equal(module.predict(X), p.argmax(dim=1))
        assert module.predict(X[:0]).shape == (0,)


def test_a_stale_export_fails_validation(tmp_path):
    model = copy.deepcopy(trained("NousNet", "binary"))
    module = exported(model, tmp_path)
    model.head.bias.data += 0.001
    assert validate_numpy_vs_torch(model, module, X)["pass"] is False


def test_training_mode_adds_no_noise_and_is_kept(tmp_path):
    model = copy.deepcopy(variant(2)).train()
    assert validate_numpy_vs_torch(model, exported(model, tmp_path), X)["pass"]
    assert all(part.training for part in model.modules())


def test_the_file_needs_only_numpy_and_names_stay_text(tmp_path):
    model = nn.SoftLogitAND(2, feature_names=["'''\nraise SystemExit(3)", 'é\\"'])
    export_numpy_inference(model, tmp_path / "infer.py")
    script = "import sys; sys.modules.update(torch=None, syllog=None, scipy=None)\n"
    script += "import infer; print(infer.scores([[0.5, -1]])[0])"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == pytest.approx(run(model, [0.5, -1])[0], abs=1e-5)


def test_what_has_no_numpy_form_is_refused_by_name(tmp_path):
    model = nn.SoftLogitAND(2)
    model.facts.append(torch.nn.Dropout())
    for unknown, name in ((model, "Dropout"), (RuleSet.parse("+1 to y"), "RuleSet")):
        with pytest.raises(SyllogError, match=name):
            export_numpy_inference(unknown, tmp_path / "infer.py")
    assert not list(tmp_path.iterdir())
