import shutil

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file

from syllog import SyllogError
from syllog.vision import (
    ImageClassifier,
    Pretrained,
    Recipe,
    classify,
    ground_by_words,
    toys,
    train_classifier,
)
from syllog.vision.words import word_directions
from tests.vision.conftest import EYES, save_backbone


def test_embeddings_are_the_networks_own_and_are_computed_once(dino, tmp_path, monkeypatch):
    from transformers import Dinov2Model

    backbone, cache = Pretrained(dino), tmp_path / "cache.sqlite"
    pixels = next(toys.draw_toys(6)[0].batches(backbone.size))[1]
    expected = Dinov2Model.from_pretrained(dino)((pixels / 255 - 0.4) / 0.2).pooler_output
    backbone.embed(pixels[2:], cache)
    sizes, forward = [], backbone.forward
    monkeypatch.setattr(backbone, "forward", lambda x: sizes.append(len(x)) or forward(x))
    for _ in range(2):
        torch.testing.assert_close(backbone.embed(pixels, cache), expected, atol=0.05, rtol=0)
    assert sizes == [2]


def test_other_kinds_of_backbone_give_their_own_features(tmp_path):
    import transformers

    pixels = next(toys.draw_toys(3)[0].batches(16))[1]
    values = (pixels / 255 - 0.4) / 0.2
    vit = transformers.ViTForImageClassification(transformers.ViTConfig(**EYES)).eval()
    sizes = {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]}
    resnet = transformers.ResNetModel(transformers.ResNetConfig(**sizes)).eval()
    for name, network, expected in (
        ("vit", vit, vit.vit(values).last_hidden_state[:, 0]),
        ("resnet", resnet, resnet(values).pooler_output.flatten(1)),
    ):
        found = Pretrained(save_backbone(network, tmp_path / name))(pixels)
        torch.testing.assert_close(found, expected, atol=0.05, rtol=0.05)


def test_words_alone_ground_each_predicate_by_its_own_name(rules, siglip):
    backbone, images = Pretrained(siglip), toys.draw_toys(5)[0]
    model = ground_by_words(rules, backbone)
    embeddings = backbone(next(images.batches(backbone.size))[1])
    scores = model.grounding.scores(embeddings)
    for at, name in enumerate(model.predicates):
        matches = F.normalize(embeddings) @ word_directions(backbone, [name])[:, 0].T
        torch.testing.assert_close(scores[:, at], matches.mean(1), atol=2e-3, rtol=0)
    assert scores.std(1).min() > 0.005
    entries = classify(model, images).audit(0)["predicates"]
    assert {entry["grounded_by"] for entry in entries.values()} == {"words", "rules"}


def test_training_keeps_what_words_ground_and_says_what_grounded_the_rest(rules, siglip):
    images, backbone = toys.draw_toys(40)[0], Pretrained(siglip)
    concepts = {name: {"wings": True} for name in images.names[:9]}
    model, _ = train_classifier(
        rules,
        images,
        backbone,
        concepts=concepts,
        class_concepts={"car": {"wheels": 1, "wings": 0}},
        recipe=Recipe(2),
    )
    sources = [model.grounded[name] for name in ("wings", "wheels", "tail")]
    assert sources == ["concept labels", "class table", "words"]
    tail, untrained = model.predicates.index("tail"), ground_by_words(rules, backbone)
    weights = [m.grounding.linear.weight[tail] for m in (model, untrained)]
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)


def test_a_saved_model_takes_its_own_backbone_from_anywhere_and_no_other(rules, dino, tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    images = toys.draw_toys(12)[0]
    model, _ = train_classifier(rules, images, Pretrained(dino), recipe=Recipe(1))
    model.save(tmp_path / "model")
    moved, other = (ImageClassifier.load(tmp_path / "model") for _ in range(2))
    moved.backbone.name = shutil.copytree(dino, tmp_path / "moved")
    assert classify(moved, images).columns() == classify(model, images).columns()
    torch.manual_seed(1)
    other.backbone.name = save_backbone(Dinov2Model(Dinov2Config(**EYES)), tmp_path / "other")
    with pytest.raises(SyllogError, match="not the backbone that the model was made with"):
        classify(other, images)


def test_a_backbone_that_lacks_weights_is_not_filled_at_random(dino, tmp_path):
    path = shutil.copytree(dino, tmp_path / "partial") / "model.safetensors"
    kept = {n: t for n, t in load_file(dino / path.name).items() if "mlp" not in n}
    save_file(kept, path, {"format": "pt"})
    with pytest.raises(SyllogError, match="lacks 4 weights"):
        Pretrained(path.parent)(torch.zeros(1, 3, 16, 16))


def test_unusable_backbones_are_errors(rules, dino, tmp_path):
    with pytest.raises(SyllogError, match="reads no words"):
        ground_by_words(rules, Pretrained(dino))
    with pytest.raises(SyllogError, match="cannot load the backbone"):
        ground_by_words(rules, Pretrained(tmp_path))
