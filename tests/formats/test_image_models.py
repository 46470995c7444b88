"""Saved image models, with and without held-out findings. The files are never made again."""

from pathlib import Path

import pytest
import torch

from syllog import SyllogError
from syllog.vision import ImageClassifier, classify, toys

HERE = Path(__file__).parent


def test_a_model_keeps_its_findings_and_its_logits():
    model = ImageClassifier.load(HERE / "examined_image_model.safetensors")
    logits = model.reason(model.ground(torch.eye(4)[:2]))[2]
    torch.testing.assert_close(
        logits, torch.tensor([[1.1872769594192505, 0.5], [1.534709095954895, 2.5]])
    )
    findings = model.findings
    assert findings.agreement == {"wings": (9, 10)}
    assert (findings.copies, findings.class_copies) == ([["wheels", "tyres"]], {"wings": "bird"})
    assert [findings.least_probability(rate) for rate in (0.02, 0.1)] == [0.9, 0.5]


def test_a_model_without_findings_promises_no_error_rate():
    model = ImageClassifier.load(HERE / "image_model.safetensors")
    with pytest.raises(SyllogError, match="can promise no error rate"):
        classify(model, toys.draw_toys(2)[0], error_rate=0.02)
