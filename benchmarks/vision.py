"""The figures of docs/vision.md.

    python -m benchmarks.vision toys|peaks|planted
    python -m benchmarks.vision learned|shuffled|scratch|frozen|words FOLDER

FOLDER holds cifar10-{train,test}.parquet and cifar10-lossless-{train,test}.parquet.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.vision_linear import linear_head
from syllog import RuleSet, SyllogError
from syllog.vision import (
    Pretrained,
    Recipe,
    ViT,
    classify,
    ground_by_words,
    heat_maps,
    learn_classifier,
    read_concepts,
    read_images,
    read_words,
    swap_backgrounds,
    toys,
    train_classifier,
)
from syllog.vision.predictions import Decisions

EXAMPLES = Path(__file__).parents[1] / "examples"
CACHE = Path.home() / ".cache/syllog/embeddings.sqlite"
RULES = RuleSet.load(EXAMPLES / "cifar10.rules")
# Model-written, as many as cifar10-words.txt has, and of nothing that the pictures show.
UNRELATED = """algebra, teapot, democracy, stapler, lasagne, violin, invoice, pillow, volcano,
chess, shampoo, grammar, candle, mortgage, trumpet, spreadsheet, curtain, biscuit, jealousy, hammer,
perfume, calendar, noodles, sweater, theorem, lamp, poetry, vinegar, keyboard, umbrella, wedding,
pencil, cathedral, soap, inflation, mattress, ballet, scissors, lemonade, galaxy, wallet, opera,
toothbrush, irony, kettle, passport, necklace, porridge, microscope, lottery, carpet, alphabet,
cinnamon, piano, envelope, patience, yoghurt, magnet, library, sandals, fireworks, spoon, surgery,
puzzle, chimney, honey, battery, tennis, dictionary, vase, gravity, waffle, helmet"""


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

    describe_abstention(predictions)

    size, framing = model.backbone.size, model.backbone.framing
    clean = torch.cat([pixels for _, pixels in images.take(range(256)).batches(framing)])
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


def describe_abstention(predictions, rates=(0.01, 0.02, 0.05)):
    """What each promised rate gives, beside the best cuts that the test labels would allow."""
    model, found = predictions.model, predictions.decisions
    wrong = np.array(predictions.classes) != np.array(predictions.images.labels)
    doubts = {"top probability": -found.confidence.numpy(), "width": found.widths.numpy()}
    print("AUC for mistakes:", {k: round(roc_auc_score(wrong, v), 3) for k, v in doubts.items()})
    for rate in rates:
        try:
            kept = found.confidence.numpy() >= model.findings.least_probability(rate)
        except SyllogError as error:
            print(f"abstaining at {rate:.0%}: {error}")
            continue
        error, best = wrong[kept].mean(), {}
        for name, doubt in doubts.items():
            running = wrong[doubt.argsort()].cumsum() / np.arange(1, len(wrong) + 1)
            best[name] = (
                f"{(np.flatnonzero(running <= error).max(initial=-1) + 1) / len(wrong):.1%}"
            )
        print(f"abstaining at {rate:.0%}: {error:.1%} wrong of {kept.mean():.1%}; hindsight {best}")


def lossless(folder, *counts):
    """The first so many training and test images."""
    paths = (folder / f"cifar10-lossless-{part}.parquet" for part in ("train", "test"))
    return [read_images(path).take(range(n)) for path, n in zip(paths, counts, strict=True)]


def learned(folder):
    train, test = lossless(folder, 800, 1000)
    siglip, recipe = Pretrained("google/siglip-base-patch16-224"), Recipe(cache=CACHE)
    parts = read_words(EXAMPLES / "cifar10-words.txt")
    for name, images, listed in (
        ("words", train, parts),
        ("words, 100 images", train.take(range(100)), parts),
        ("unrelated words", train, [word.strip() for word in UNRELATED.split(",")]),
    ):
        model = learn_classifier(images, siglip, words=listed, recipe=recipe)
        predictions = classify(model, test, cache=CACHE)
        print(
            f"{name}: {predictions.accuracy():.1%}, cross-validated {model.findings.accuracy:.1%}"
        )
        if name == "words":
            print(model.rules)
            describe_abstention(predictions)
    print(f"linear head: {share_equal(linear_head(siglip, train, test, recipe), test.labels):.1%}")


def shuffled(folder):
    """The written rules, and the same with each rule given to another class."""
    train, test = lossless(folder, 1000, 1000)
    table = read_concepts(EXAMPLES / "cifar10-concepts.csv", RULES)
    dino = Pretrained("facebook/dinov2-small", 140)
    for reshape, seeds in ((False, (None, 0, 1, 2)), (True, (None, 0))):
        for seed in seeds:
            rules, recipe = shuffle_classes(RULES, seed), Recipe(cache=CACHE, reshape=reshape)
            model, _ = train_classifier(rules, train, dino, class_concepts=table, recipe=recipe)
            predictions = classify(model, test, cache=CACHE)
            print(f"reshape {reshape}, shuffle {seed}: {predictions.accuracy():.1%}")
            if seed is None and not reshape:
                print(model.findings.copies, model.findings.class_copies)
                describe_abstention(predictions)


def shuffle_classes(rules, seed):
    """The rules with the classes moved round a random cycle, or as they are if `seed` is None."""
    if seed is None:
        return rules
    cycle = np.random.default_rng(seed).permutation(rules.classes).tolist()
    moved = dict(zip(cycle, cycle[1:] + cycle[:1], strict=True))
    scoring = [
        replace(rule, weights=tuple((moved[label], weight) for label, weight in rule.weights))
        for rule in rules.score_rules
    ]
    return rules.with_statements([*scoring, *rules.implications])


def toy_predictions(count, epochs=None, backgrounds=None):
    """Of a small ViT that trained on `count` drawings, a quarter labelled, for 200 new ones."""
    images, parts = toys.draw_toys(count, backgrounds=backgrounds)
    rules, labelled = RuleSet.parse(toys.RULES), dict(list(parts.items())[::4])
    backbone, recipe = ViT(width=64, depth=1), Recipe(epochs)
    model, _ = train_classifier(rules, images, backbone, concepts=labelled, recipe=recipe)
    return classify(model, toys.draw_toys(200, 100, backgrounds=backgrounds)[0])


def peaks(_):
    hits = peaks_on_parts(toy_predictions(2000), toys.part_masks(200, 100))
    print(f"the peak is on the part in {np.mean(hits):.1%} of {len(hits)} maps")


def planted(_):
    for name, backgrounds in {"random": None, "planted": toys.BACKGROUNDS}.items():
        swaps = swap_backgrounds(toy_predictions(1000, 8, backgrounds), range(200))
        print(f"{name} backgrounds: repainting changes {np.mean([s.changed for s in swaps]):.1%}")


def peaks_on_parts(predictions, masks):
    """For each part that is drawn, whether the hottest cell of its map shows some of it."""
    hits = []
    for row, own in enumerate(masks):
        maps = heat_maps(predictions, row)
        for name, mask in own.items():
            cells = len(maps[name].heat)
            shown = mask.reshape(cells, -1, cells, len(mask) // cells).any((1, 3))
            hits.append(shown.flat[int(maps[name].heat.argmax())])
    return hits


def scratch(folder):
    against_linear(ViT, folder, "cifar10")


def frozen(folder):
    against_linear(lambda: Pretrained("facebook/dinov2-small", 140), folder, "cifar10-lossless")


def words(folder):
    test = read_images(folder / "cifar10-lossless-test.parquet").take(range(500))
    model = ground_by_words(RULES, cache=CACHE)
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
    parts |= {"learned": learned, "shuffled": shuffled, "peaks": peaks, "planted": planted}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    parts[options.part](options.folder)
