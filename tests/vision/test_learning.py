import io
import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

from syllog import RuleSet, SyllogError, SyllogWarning
from syllog.nn import FuzzyGrounding
from syllog.rules import leaf_name
from syllog.vision import (
    ImageClassifier,
    Images,
    Pretrained,
    Recipe,
    ViT,
    classify,
    learn_classifier,
    read_words,
    toys,
)
from syllog.vision.concept_rules import learn_concept_rules
from syllog.vision.framing import Framing
from syllog.vision.learning import _cross_validate
from syllog.vision.words import refuse_class_names

CLASSES = ["a", "b", "c"]


def planted(count, seed):
    """Class a shows x0 and x1, b shows x2, and c shows x3. The other four are noise."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    logits = rng.normal(-1, 1, (count, 8))
    logits[:, :4] += 3 * (labels[:, None] == [0, 0, 1, 2])
    return {f"x{at}": 1 / (1 + np.exp(-column)) for at, column in enumerate(logits.T)}, labels


def concepts_by_class(rules):
    pairs = [(label, leaf_name(r.condition)) for r in rules.score_rules for label, _ in r.weights]
    return {label: {name for own, name in pairs if own == label} for label, _ in pairs}


@pytest.mark.parametrize(("count", "of_a"), [(45, {"x0"}), (600, {"x0", "x1"})])
def test_each_class_gets_the_concepts_that_it_shows_and_needs(count, of_a):
    rules = learn_concept_rules(*planted(count, 0), CLASSES, 3, 0)
    assert concepts_by_class(rules) == {"a": of_a, "b": {"x2"}, "c": {"x3"}}
    assert all(weight > 0 for rule in rules.score_rules for _, weight in rule.weights)
    truths, labels = planted(900, 1)
    assert (rules.predict(truths) == np.array(CLASSES)[labels]).mean() > 0.93


def test_the_limit_for_a_class_holds():
    rules = learn_concept_rules(*planted(300, 0), CLASSES, 1, 0)
    assert [len(names) for names in concepts_by_class(rules).values()] == [1, 1, 1]


@pytest.mark.filterwarnings("ignore:no concept speaks for .stone")
def test_rules_are_learned_over_labelled_concepts(tmp_path):
    images, parts = toys.draw_toys(800)
    model = learn_classifier(images, ViT(width=64, depth=1), concepts=parts, recipe=Recipe(16))
    found = concepts_by_class(model.rules)
    assert "wheels" in found["car"]
    assert "antenna" in found["beetle"]
    assert "wings" in found["plane"] & found["bird"]
    model.save(tmp_path / "m")
    new = toys.draw_toys(200, 1)[0]
    assert classify(ImageClassifier.load(tmp_path / "m"), new).accuracy() > 0.9


def test_no_rule_contradicts_the_labels_of_its_concept():
    truths, labels = planted(300, 0)
    targets = {
        name: np.where(np.arange(300) < 60, own > 0.5, np.nan) for name, own in truths.items()
    }
    targets["x0"] = 1 - targets["x0"]  # As if the model had learned this one backwards.
    rules = learn_concept_rules(truths, labels, CLASSES, 3, 0, targets)
    assert concepts_by_class(rules) == {"a": {"x1"}, "b": {"x2"}, "c": {"x3"}}


@pytest.mark.filterwarnings("ignore:no concept speaks for")
def test_an_undertrained_model_says_so():
    images, parts = toys.draw_toys(100)
    with pytest.warns(SyllogWarning, match="has not learned .*more epochs"):
        learn_classifier(images, ViT(width=32, depth=1), concepts=parts, recipe=Recipe(1))


class Colours(Pretrained):
    """A vision-language model that sees only the mean colour, and knows a few names for colours."""

    size, framing, knows_words = 8, Framing(8), True

    def forward(self, pixels):
        return pixels.float().mean((2, 3))

    def embed_words(self, texts, cache=None):
        names = ("red|cherry|crimson", "green|lime", "blue|sky")
        hits = [[bool(re.search(rf"\b({own})\b", text)) for own in names] for text in texts]
        return 10 * torch.tensor(hits).float()


def swatches(count, seed):
    rng, files = np.random.default_rng(seed), [io.BytesIO() for _ in range(count)]
    for at, file in enumerate(files):
        colour = rng.integers(20, 120, 3) + 130 * (np.arange(3) == at % 3)
        Image.new("RGB", (8, 8), tuple(colour.tolist())).save(file, "PNG")
    labels = [("cherry", "pea", "plum")[at % 3] for at in range(count)]
    return Images([*map(str, range(count))], [file.getvalue() for file in files], labels)


@pytest.mark.filterwarnings("ignore:these words may only be")
def test_rules_are_learned_over_words():
    images, words = swatches(30, 0), ["red", "green", "blue"]
    model = learn_classifier(images, Colours("colours"), words=words)
    assert concepts_by_class(model.rules) == {"cherry": {"red"}, "pea": {"green"}, "plum": {"blue"}}
    assert classify(model, swatches(30, 1)).accuracy() == 1
    assert model.findings.steps[-1][1:] == (30, 0)
    # Each word's score is relative to the list's.
    embeddings = model.backbone(next(images.batches(8))[1])
    matches = 10 * F.normalize(embeddings)
    expected = (matches - matches.mean(1, keepdim=True)) / 3
    torch.testing.assert_close(model.grounding.scores(embeddings), expected)


def test_cross_validation_does_not_flatter_rules_that_fit_noise():
    rng = np.random.default_rng(0)
    names, labels = [f"x{at}" for at in range(60)], torch.arange(45) % 3
    bounds = torch.tensor(rng.random((45, 60, 1))).float().expand(-1, -1, 2)
    no_rules = RuleSet.parse('@target t: classes {"a", "b", "c"}')
    model = ImageClassifier(
        ViT(8, 32, 1), FuzzyGrounding(32, 60), no_rules, dict.fromkeys(names, "words")
    )
    _, count, wrong = _cross_validate(model, bounds, labels, 3, 0)[-1]
    assert count == 45
    assert wrong >= 22


@pytest.mark.parametrize(
    "word", ["Bird", "birds", "a bird", "the  Birds", "ponies", "sea-lion", "bus"]
)
def test_a_word_that_names_a_class_is_refused(word):
    classes = ["bird", "pony", "sea_lion", "buses"]
    refuse_class_names(["birdbath", "ponytail", "sea", "bush"], classes)
    with pytest.raises(SyllogError, match="only names the class"):
        refuse_class_names(["wings", word], classes)


def test_a_word_that_means_a_class_to_the_backbone_is_flagged():
    with pytest.warns(SyllogWarning, match="other names of classes: 'crimson' for 'cherry';"):
        model = learn_classifier(
            swatches(30, 0), Colours("colours"), words=["crimson", "lime", "sky"]
        )
    assert model.findings.class_copies["crimson"] == "cherry"


def test_a_word_list_may_have_comments_blanks_and_any_line_ends(tmp_path):
    (path := tmp_path / "w.txt").write_text("# parts\r\n wet   nose \r\n\r\nmähne", "utf-16")
    assert read_words(path) == ["wet nose", "mähne"]
    with pytest.raises(SyllogError, match="cannot read"):
        read_words(tmp_path / "absent.txt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either words or concepts"),
        ({"words": ["wings", "wings"]}, "from 2 to 1,000 concepts, not 1"),
        ({"words": "words.txt"}, "give a list"),
        ({"words": ["wings", "tail"]}, "a ViT reads no words"),
        ({"words": ["wings", "tail"], "per_class": 0}, "per_class must be"),
        ({"concepts": {"0.png": {"wings": 1, "tail": 0}}}, "'wings' has too few labels"),
    ],
)
def test_mistakes_are_refused_before_learning(options, message):
    with pytest.raises(SyllogError, match=message):
        learn_classifier(toys.draw_toys(30)[0], ViT(8, 32, 1), **options)
