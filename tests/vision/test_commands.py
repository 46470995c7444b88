import csv
import io
import json
import re
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from PIL import Image

from syllog import RuleSet, SyllogError
from syllog.cli import main
from syllog.vision import Findings, ImageClassifier, read_concepts, read_words, toys

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(folder, capsys):
    def run(command, *more, status=0):
        assert main(["vision", *command.split(), *map(str, more)]) == status
        return capsys.readouterr()

    return run


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_train_on_a_frozen_backbone_and_predict(run, dino):
    Path("parts.csv").write_text("file;Wings;wheels\n0.png;yes;\n1.png;0;1\n2.png;1;0\n")
    Path("classes.csv").write_text("class,legs\nbird,1\nplane,0\n")
    options = "--concepts parts.csv --class-concepts classes.csv --epochs 2 --backbone"
    out, err = run(f"train toys.rules toys {options}", dino)
    model = ImageClassifier.load("model.safetensors")
    assert RuleSet.parse(out) == model.rules != RuleSet.load("toys.rules")
    assert "only class labels shaped 'antenna', 'tail'" in err
    assert "no held-out images differ in" in err
    assert not Path("model.checkpoint").exists()
    with Image.open("model.training.png") as plot:
        assert len(plot.getcolors(2**24)) > 10
    run("predict model.safetensors toys -o audit.jsonl --report audit.html")
    first = json.loads(Path("audit.jsonl").read_text().splitlines()[0])["predicates"]
    sources = [first[name]["grounded_by"] for name in ("wings", "legs", "tail")]
    assert sources == ["concept labels", "class table", "class labels only"]
    assert "need not mean what their names say" in Path("audit.html").read_text("utf-8")


def test_override_abstain_and_edit(run, trained):
    trained[0].save("m.safetensors")
    plain = rows(run("predict m.safetensors toys").out)
    forced = rows(run("predict m.safetensors toys --set wings=no --set wheels=1").out)
    assert {row["prediction"] for row in forced} == {"car"}
    assert [row["without_overrides"] for row in forced] == [row["prediction"] for row in plain]

    widths = [float(row["upper"]) - float(row["lower"]) for row in plain]
    limit = sum(max(pairwise(sorted(widths)), key=lambda pair: pair[1] - pair[0])) / 2
    careful = rows(run("predict m.safetensors toys --abstain", limit).out)
    assert [not row["prediction"] for row in careful] == [width > limit for width in widths]

    Path("edited.rules").write_text('+9 to "winged" if wings\n+9 to "other" if ~wings')
    edited = rows(run("predict m.safetensors toys --rules edited.rules").out)
    winged = [row["prediction"] in ("bird", "plane") for row in plain]
    assert [row["prediction"] == "winged" for row in edited] == winged


def test_abstaining_at_an_error_rate(run, trained):
    model = trained[0]
    model.with_findings(Findings({}, [], {}, [(0.99, 99, 1), (0.3, 200, 30)])).save("m.safetensors")
    found = rows(run("predict m.safetensors toys --abstain 2%").out)
    tops = [max(float(row[f"p_{name}"]) for name in model.classes) for row in found]
    assert [not row["prediction"] for row in found] == [top < 0.99 for top in tops]
    for text, message in {
        "1%": "no error rate below 2%",
        "0%": "above 0%",
        "x": "such as 2%",
    }.items():
        assert message in run("predict m.safetensors toys --abstain", text, status=2).err


def test_learn_from_words_or_labels_and_predict(run, dino, siglip):
    images, lines = toys.draw_toys(40, backgrounds=toys.BACKGROUNDS)[0], ["image,blue,pink"]
    for name, data, label in zip(images.names, images.sources, images.labels, strict=True):
        Path("toys", label, name).write_bytes(data)
        lines.append(f"{name},{label == 'bird'},{label == 'car'}")
    Path("parts.csv").write_text("\n".join(lines))
    out, err = run("learn toys --concepts parts.csv --epochs 60 --backbone", dino)
    assert RuleSet.parse(out) == ImageClassifier.load("model.safetensors").rules
    assert re.search(r"'blue' is right on \d of \d held-out images", err)
    assert "near copies of a class" in err
    assert "no concept speaks for" in err
    assert not Path("model.checkpoint").exists()
    assert len(rows(run("predict model.safetensors toys").out)) == 40
    Path("words.txt").write_text("wings\ncars\n")
    assert (
        "only names the class"
        in run("learn toys --words words.txt --backbone", siglip, status=2).err
    )
    assert "either --words or --concepts" in run("learn toys", status=2).err


def test_few_images_and_no_backbone_get_advice_before_training(run, monkeypatch):
    def stop(*arguments):
        raise SyllogError("training began")

    monkeypatch.setattr("syllog.vision.train.prepare_examples", stop)
    advice, error = run("train toys.rules toys", status=2).err.splitlines()
    assert "from 40 images" in advice
    assert "--backbone facebook/dinov2-small" in advice
    assert "training began" in error


@pytest.mark.parametrize("text", ["", "# to do", '@target t: classes {"bird", "car"}'])
@pytest.mark.parametrize("command", ["train", "predict"])
def test_a_file_with_no_rules_points_to_learn(run, text, command):
    Path("none.rules").write_text(text)
    assert "syllog vision learn" in run(f"{command} none.rules toys", status=2).err


def test_words_alone_and_a_file_name_that_stays_text(run, siglip):
    Path("new").mkdir()
    shutil.copy(next(Path("toys/car").iterdir()), "new/=<img onerror=x>.png")
    out, _ = run("predict toys.rules new --report audit.html --backbone", siglip)
    assert rows(out)[0]["image"] == "'=<img onerror=x>.png"
    page = Path("audit.html").read_text("utf-8")
    assert "&lt;img onerror=x&gt;" in page
    assert "<img onerror" not in page


def test_with_no_command_it_lists_them(run):
    assert {"learn", "train", "predict"} <= set(run("").out.split())


def test_mistakes_are_one_line(run):
    assert "no such file or folder" in run("train toys.rules nowhere", status=2).err
    assert "two or more classes" in run("train toys.rules toys/car", status=2).err
    assert "folder that exists" in run("train toys.rules toys -o no/m.safetensors", status=2).err
    Path("m.safetensors").write_text("no model")
    assert "is an input" in run("train toys.rules toys --backbone . -o m.safetensors", status=2).err
    assert "cannot write out.txt" in run("predict m.safetensors toys -o out.txt", status=2).err
    assert "cannot read m.safetensors" in run("predict m.safetensors toys", status=2).err


def test_the_cifar_rules_classify_their_own_concept_table():
    rules = RuleSet.load(EXAMPLES / "cifar10.rules")
    table = read_concepts(EXAMPLES / "cifar10-concepts.csv", rules)
    cases = [{name: float(truth or 0) for name, truth in row.items()} for row in table.values()]
    assert rules.predict(cases).tolist() == list(table) == list(rules.classes)


def test_the_learned_cifar_rules_use_three_listed_words_for_a_class_at_most():
    rules = RuleSet.load(EXAMPLES / "cifar10-learned.rules")
    assert set(rules.columns_used) <= set(read_words(EXAMPLES / "cifar10-words.txt"))
    counts = Counter(label for rule in rules.score_rules for label, _ in rule.weights)
    assert (len(counts), max(counts.values())) == (10, 3)


@pytest.mark.filterwarnings("ignore:no concept speaks for .stone")
def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for cell in json.loads((EXAMPLES / "vision_tutorial.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    assert namespace["predictions"].accuracy() > 0.8
    assert Path("audit.html").read_text("utf-8").count("<article>") == 100
    assert "Many decisions rest on" in Path("planted.html").read_text("utf-8")
    assert namespace["learned"].findings.accuracy > 0.8
