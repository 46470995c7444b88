"""The figures of docs/vision.md.

    python -m benchmarks.vision toys
    python -m benchmarks.vision scratch|frozen|words FOLDER

FOLDER holds cifar10-{train,test}.parquet and cifar10-lossless-{train,test}.parquet.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.vision_linear import linear_head
from syllog import RuleSet
from syllog.vision import (
    Pretrained,
    Recipe,
    ViT,
    classify,
    ground_by_words,
    read_concepts,
    read_images,
    toys,
    train_classifier,
)
from syllog.vision.predictions import Decisions

EXAMPLES = Path(__file__).parents[1] / "examples"
CACHE = Path(".cache/vision/embeddings.sqlite")
RULES = RuleSet.load(EXAMPLES / "cifar10.rules")


def against_linear(make_backbone, folder, stem):
    train, test = (read_images(folder / f"{stem}-{part}.parquet") for part in ("train", "test"))
    table, recipe = read_concepts(EXAMPLES / "cifar10-concepts.csv", RULES), Recipe(cache=CACHE)
    start = time.process_time()
    guesses = linear_head(make_backbone(), train, test, recipe)
    print(
        f"linear head: {share_equal(guesses, test.labels):.2%}, {time.process_time() - start:.0f} s"
    )
    start = time.process_time()
    model, _ = train_classifier(RULES, train, make_backbone(), class_concepts=table, recipe=recipe)
    predictions = classify(model, test, cache=CACHE)
    print(f"rules: {predictions.accuracy():.2%}, {time.process_time() - start:.0f} s")
    describe_bounds(predictions)


@torch.no_grad()
def describe_bounds(predictions):
    model, found, images = predictions.model, predictions.decisions, predictions.images
    middles = found.predicates.mean(2)
    print(
        f"every predicate spans at least {middles.amin(0).max():.2f} to {middles.amax(0).min():.2f}"
    )
    wrong = np.array(predictions.classes) != np.array(images.labels)
    for name, doubt in (
        ("widest bounds", found.widths),
        ("least top probability", -found.probabilities.amax(1)),
    ):
        kept = doubt.argsort()[: round(0.8 * len(wrong))].numpy()
        print(f"error {wrong.mean():.2%}; without the 20% of {name}, {wrong[kept].mean():.2%}")

    size = model.backbone.size
    clean = torch.cat([pixels for _, pixels in images.take(range(256)).batches(size)])
    occluded = clean.clone()
    occluded[..., size // 4 : -size // 4, size // 4 : -size // 4] = 128
    colours = torch.cartesian_prod(*[torch.tensor([0, 128, 255], dtype=torch.uint8)] * 3)
    blank = colours[..., None, None].expand(-1, -1, size, size)
    for name, pixels in {"clean": clean, "occluded": occluded, "blank": blank}.items():
        seen = Decisions.of(model, torch.cat([model(part)[1] for part in pixels.split(64)]))
        print(
            f"{name}: mean width {seen.predicates.diff().mean():.3f} of predicates, "
            f"{seen.widths.mean():.3f} of the class; {seen.settled.float().mean():.0%} settled"
        )


def scratch(folder):
    against_linear(ViT, folder, "cifar10")


def frozen(folder):
    against_linear(lambda: Pretrained("facebook/dinov2-small", 140), folder, "cifar10-lossless")


def words(folder):
    test = read_images(folder / "cifar10-lossless-test.parquet").take(range(500))
    model = ground_by_words(RULES)
    print(f"rules and words: {classify(model, test, cache=CACHE).accuracy():.1%}")
    siglip = model.backbone
    embeddings = torch.cat([siglip.embed(pixels, CACHE) for _, pixels in test.batches(siglip.size)])
    texts = siglip.embed_words([f"a photo of a {name}." for name in model.classes])
    guesses = [model.classes[at] for at in (embeddings @ texts.T).argmax(1)]
    print(f"zero-shot: {share_equal(guesses, test.labels):.1%}")


def generated(_, seeds=(0, 1)):
    for seed in seeds:
        order = np.random.default_rng(seed).permutation(len(toys.COMBINATIONS))
        unseen, seen = ([toys.COMBINATIONS[at] for at in part] for part in np.split(order, [8]))
        images, parts = toys.draw_toys(3000, seed, seen)
        labelled = dict(list(parts.items())[::10])
        model, _ = train_classifier(
            RuleSet.parse(toys.RULES), images, concepts=labelled, recipe=Recipe(seed=seed)
        )
        for name, combinations in {"seen": seen, "unseen": unseen}.items():
            test, parts = toys.draw_toys(1000, 100 + seed, combinations)
            truth = torch.tensor([[own[p] for p in model.predicates] for own in parts.values()])
            lower, upper = classify(model, test).decisions.predicates.unbind(2)
            right = ((lower + upper > 1) == truth).float()
            sure = torch.where(truth, lower > 0.5, upper < 0.5).float().mean()
            print(
                f"seed {seed}, {name}: {right.mean():.1%} right (the worst part "
                f"{right.mean(0).min():.1%}), {sure:.1%} with both bounds on the right side"
            )


def share_equal(a, b):
    return np.mean(np.array(a) == np.array(b))


if __name__ == "__main__":
    parts = {"scratch": scratch, "frozen": frozen, "words": words, "toys": generated}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    parts[options.part](options.folder)
