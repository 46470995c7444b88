import numpy as np
import pytest
import torch

from benchmarks.vision import peaks_on_parts
from syllog import RuleSet
from syllog.report import write_image_audit
from syllog.vision import Recipe, ViT, classify, heat_maps, swap_backgrounds, toys, train_classifier
from syllog.vision.occlusion import _repaint, predicates_behind


@pytest.fixture(scope="module")
def predictions(trained):
    return classify(trained[0], toys.draw_toys(40, 1)[0])


def test_the_peak_lies_on_the_part(predictions):
    assert np.mean(peaks_on_parts(predictions, toys.part_masks(40, 1))) >= 0.9


def test_the_hidden_truth_is_the_furthest_that_any_window_gives(predictions):
    model, pixels = predictions.model, next(predictions.images.batches(32))[1][0]
    edge = torch.cat([pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]], 1)
    hidden = pixels.repeat(225, 1, 1, 1)
    for at, image in enumerate(hidden):
        top, left = 2 * (at // 15), 2 * (at % 15)
        image[:, top : top + 4, left : left + 4] = edge.median(1).values[:, None, None]
    with torch.no_grad():
        truths = model.grounding.scores(model.backbone(hidden)).sigmoid()
    for own, found in zip(truths.T, heat_maps(predictions, 0).values(), strict=True):
        furthest = own.min() if found.truth > 0.5 else own.max()
        assert found.truth_hidden == pytest.approx(float(furthest), abs=0.02)


def test_the_predicates_behind_a_decision_are_found_through_heads(predictions):
    bird, car = (predictions.classes.index(name) for name in ("bird", "car"))
    assert set(predicates_behind(predictions, bird)) == {"wings", "legs", "tail"}
    assert predicates_behind(predictions.override({"wings": 0}), car) == ["wheels"]
    one_sided = RuleSet.parse('@target t: classes {"a", "b"}\n+9 to "a"\n+1 to "b" if tail')
    other = classify(predictions.model.with_rules(one_sided), predictions.images)
    assert predicates_behind(other, 0) == ["tail"]


def test_a_sound_model_does_not_rest_on_the_background(predictions, tmp_path):
    write_image_audit(predictions, tmp_path / "a.html", mapped=3)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "Few decisions rest on the border and background" in page
    assert (page.count("Where it looked"), page.count("<article>")) == (3, 40)


def test_a_class_planted_in_the_background_is_exposed(rules, tmp_path):
    images = toys.draw_toys(300, backgrounds=toys.BACKGROUNDS)[0]
    model, _ = train_classifier(rules, images, ViT(width=32, depth=1), recipe=Recipe(6))
    found = classify(model, toys.draw_toys(20, 1, backgrounds=toys.BACKGROUNDS)[0])
    assert np.mean([swap.share for swap in swap_backgrounds(found, range(20))]) > 0.5
    write_image_audit(found, tmp_path / "a.html", mapped=1)
    assert "Many decisions rest on the border" in (tmp_path / "a.html").read_text("utf-8")


def test_repainting_takes_the_border_and_the_colour_and_leaves_the_object():
    pixels, donor = torch.full((3, 32, 32), 200, dtype=torch.uint8), torch.full((3, 32, 32), 90)
    pixels[:, 12:20, 12:20], pixels[:, 6, 6], donor[:, :2, :2] = 20, 210, 255
    found = _repaint(pixels, donor.byte())[0]
    assert (found[14:18, 14:18] == 20).all()
    assert (found[0, 0], found[6, 6], found[6, 7]) == (255, 100, 90)


def test_with_no_maps_the_backbone_does_not_run_again(predictions, tmp_path, monkeypatch):
    monkeypatch.setattr(ViT, "forward", None)
    write_image_audit(predictions, tmp_path / "a.html", mapped=0)
    assert "background?" not in (tmp_path / "a.html").read_text("utf-8")
