import io
import shutil

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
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
from syllog.vision.framing import Framing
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


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Bit", {"size": {"shortest_edge": 80}, "crop_size": {"height": 64, "width": 64}}),
        ("CLIP", {"size": {"shortest_edge": 64}, "crop_size": {"height": 64, "width": 64}}),
        ("ConvNext", {"size": {"shortest_edge": 64}, "crop_pct": 0.8}),
        ("DeiT", {"size": {"height": 80, "width": 80}, "crop_size": {"height": 64, "width": 64}}),
        ("ViT", {"size": {"height": 64, "width": 64}}),
        ("Siglip", {"size": {"height": 64, "width": 64}}),
    ],
)
def test_an_image_is_framed_as_the_backbones_own_processor_does(kind, settings, tmp_path):
    import transformers

    processor = getattr(transformers, f"{kind}ImageProcessorPil")(**settings)
    processor.save_pretrained(tmp_path)
    picture = Image.open(io.BytesIO(toys.draw_toys(1)[0].sources[0])).resize((240, 160))
    expected = processor(picture, do_normalize=False, do_rescale=False)["pixel_values"][0]
    found = np.asarray(Pretrained(tmp_path).framing.apply(picture)).transpose(2, 0, 1)
    np.testing.assert_allclose(found.astype(float), expected, atol=1)


def test_a_model_saved_without_a_framing_still_stretches(dino, tmp_path):
    path = shutil.copytree(dino, tmp_path / "cropping")
    (path / "preprocessor_config.json").write_text('{"size": 20, "crop_size": 16}')
    assert Pretrained(path, None, [1.0]).framing == Framing(16)
    new = Pretrained(path)
    new(torch.zeros(1, 3, 16, 16))
    new.save(tmp_path / "new")
    assert Pretrained.load(tmp_path / "new").framing == Framing(16, keeps_shape=True, share=0.8)


def test_words_are_embedded_once(siglip, tmp_path, monkeypatch):
    backbone, cache = Pretrained(siglip), tmp_path / "cache.sqlite"
    expected = backbone.embed_words(["tail", "wings"])
    backbone.embed_words(["wings", "tail"], cache)
    monkeypatch.setattr(backbone._network, "get_text_features", None)
    torch.testing.assert_close(backbone.embed_words(["tail", "wings"], cache), expected)
