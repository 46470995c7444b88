"""Small files under the names that the manual's commands use, written in the working folder."""

import shutil
from pathlib import Path

import pandas as pd

from syllog import RuleClassifier, RuleSet
from syllog.vision import read_images, toys
from syllog.vision.words import DEFAULT_BACKBONE
from tests.learn.tables import loans

# Of an option that is given twice, the last counts.
QUICKER = {
    "pretrain": "--steps 1 --counting-steps 1 --batch-size 2 --validation-batches 1",
    "train": "--epochs 1",
}


def write_tables():
    """A page's own samples may have written some of these already."""
    X, y, _ = loans(300)
    rules, table = RuleClassifier().fit(X, y).rules_, X.assign(risk=y).to_csv(index=False)
    texts = dict.fromkeys(["loans.csv", "new.csv", "held-out.csv", "next-year.csv"], table)
    texts |= dict.fromkeys(["loans.rules", "edited.rules"], str(rules))
    texts["knowledge.rules"] = "0.75 :: body & head -> is_animal"
    texts["evidence.csv"] = "body,head\n1,0.5\n0.8 to 0.9,yes\n"
    for name, text in texts.items():
        if not Path(name).exists():
            Path(name).write_text(text, "utf-8")
    X.to_excel("new.xlsx", index=False)


def write_images(root, dino, siglip):
    """Drawings stand in for photographs, and folders of random weights for the hub's models."""
    for name, folder in (("facebook/dinov2-small", dino), (DEFAULT_BACKBONE, siglip)):
        shutil.copytree(folder, name)
    shutil.copytree(root / "examples", "examples")
    for name in ("my.rules", "edited.rules"):
        shutil.copy("examples/cifar10.rules", name)
    classes = RuleSet.load("my.rules").classes
    for at, data in enumerate(toys.draw_toys(40)[0].sources):
        path = Path("photos", classes[at % len(classes)], f"{at}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    shutil.copy(path, "odd.jpg")
    images = read_images("photos")
    cells = {"image": [Path(source).read_bytes() for source in images.sources]}
    pd.DataFrame(cells | {"label": images.labels}).to_parquet("cifar10-train.parquet")
    Path("parts.csv").write_text("image,wings,wheels\n0.png,1,0\n1.png,,1\n")
