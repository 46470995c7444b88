"""Toy images, one trained model, and tiny pretrained backbones with random weights."""

import json
from pathlib import Path

import pytest
import torch

from syllog import RuleSet
from syllog.vision import Recipe, ViT, toys, train_classifier

TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
EYES = TINY | {"image_size": 16, "patch_size": 8}


@pytest.fixture(scope="session")
def rules():
    return RuleSet.parse(toys.RULES)


@pytest.fixture(scope="session")
def trained(rules):
    """Trained without the combinations that have wings, wheels and an antenna."""
    seen = [c for c in toys.COMBINATIONS if not (c[0] and c[1] and c[4])]
    images, parts = toys.draw_toys(1200, 0, seen)
    labelled = dict(list(parts.items())[::4])
    return train_classifier(
        rules, images, ViT(width=64, depth=1), concepts=labelled, recipe=Recipe(8)
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with `toys.rules` and 40 images under `toys`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    images, _ = toys.draw_toys(40)
    for name, data, label in zip(images.names, images.sources, images.labels, strict=True):
        Path("toys", label).mkdir(parents=True, exist_ok=True)
        Path("toys", label, name).write_bytes(data)
    Path("toys.rules").write_text(toys.RULES)
    return tmp_path


def save_backbone(network, path):
    network.save_pretrained(path)
    settings = {
        "size": {"height": 16, "width": 16},
        "image_mean": [0.4] * 3,
        "image_std": [0.2] * 3,
    }
    (path / "preprocessor_config.json").write_text(json.dumps(settings))
    return path


@pytest.fixture(scope="session")
def dino(tmp_path_factory):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    return save_backbone(Dinov2Model(Dinov2Config(**EYES)), tmp_path_factory.mktemp("dino"))


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipModel

    torch.manual_seed(0)
    path, words = tmp_path_factory.mktemp("siglip"), ["?", "photo", "something", *toys.PARTS]
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="?").save_pretrained(path)
    text = TINY | {"vocab_size": len(words), "max_position_embeddings": 12}
    text |= dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0)
    return save_backbone(SiglipModel(SiglipConfig(text_config=text, vision_config=EYES)), path)
