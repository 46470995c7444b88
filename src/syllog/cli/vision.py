"""syllog vision learn, syllog vision train and syllog vision predict"""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from syllog.atomic import atomic_path, check_output
from syllog.errors import SyllogError, warn

if TYPE_CHECKING:
    from syllog import RuleSet
    from syllog.vision import ImageClassifier, Predictions

app = typer.Typer(rich_markup_mode=None)

Data = Annotated[Path, typer.Argument(help="A folder, with a subfolder a class, or Parquet.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Size = Annotated[
    int | None,
    typer.Option(min=8, max=1024, help="The side, in pixels, that images are scaled to."),
]
Model = Annotated[Path, typer.Option("--output", "-o", help="The model.")]
Concepts = Annotated[
    Path | None, typer.Option(help="A table: an image's name, then a column a predicate.")
]
Epochs = Annotated[int | None, typer.Option(min=1, help="Default: suits the data.")]
Flip = Annotated[bool, typer.Option(help="Mirror images at random.")]
Cache = Annotated[
    Path | None,
    typer.Option(
        help="The file that keeps a pretrained backbone's embeddings. "
        "Default: ~/.cache/syllog/embeddings.sqlite."
    ),
]


@app.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Classify images by rules."""
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
def learn(
    images: Data,
    words: Annotated[
        Path | None, typer.Option(help="A text file, with a word or phrase on each line.")
    ] = None,
    concepts: Concepts = None,
    output: Model = Path("model.safetensors"),
    backbone: Annotated[
        str | None,
        typer.Option(
            help="A hub name or folder, kept frozen. Default: SigLIP for words, else a new ViT."
        ),
    ] = None,
    per_class: Annotated[int, typer.Option(min=1, help="The most concepts for a class.")] = 3,
    size: Size = None,
    epochs: Epochs = None,
    flip: Flip = True,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Device = "auto",
    cache: Cache = None,
) -> None:
    """Learn rules over words or labelled concepts, and print them."""
    from syllog import vision
    from syllog.vision.train import new_vit
    from syllog.vision.words import DEFAULT_BACKBONE

    if (words is None) == (concepts is None):
        raise SyllogError("give either --words or --concepts, to say what the rules may speak of")
    _check_named(output, (".safetensors",), *Path(backbone).glob("*") if backbone else ())
    found, checkpoint = vision.read_images(images), output.with_suffix(".checkpoint")
    listed = vision.read_words(words) if words else None
    labels = vision.read_concepts(concepts) if concepts else None
    name = backbone or (DEFAULT_BACKBONE if words else None)
    model = vision.learn_classifier(
        found,
        vision.Pretrained(name, size) if name else new_vit(found, size or 32, seed),
        words=listed,
        concepts=labels,
        per_class=per_class,
        recipe=vision.Recipe(epochs, flip, seed, device, checkpoint, cache or _usual_cache()),
    )
    model.save(output)
    if concepts:
        checkpoint.unlink()
    _describe(model, f"Wrote {output}.")


@app.command()
def train(
    rules: Annotated[Path, typer.Argument(help="A .rules file that scores the classes.")],
    images: Data,
    output: Model = Path("model.safetensors"),
    backbone: Annotated[
        str | None, typer.Option(help="A hub name or folder, kept frozen. Default: a new ViT.")
    ] = None,
    concepts: Concepts = None,
    class_concepts: Annotated[
        Path | None, typer.Option(help="A table: a class, then a column a predicate.")
    ] = None,
    size: Size = None,
    epochs: Epochs = None,
    flip: Flip = True,
    reshape: Annotated[
        bool, typer.Option(help="Let the classes move labelled predicates and rewrite rules.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Device = "auto",
    cache: Cache = None,
) -> None:
    """Train predicates and rule weights, and print the trained rules. Run it again to resume."""
    from syllog import vision
    from syllog.report import plot_training
    from syllog.vision.train import new_vit

    _check_named(output, (".safetensors",), *Path(backbone).glob("*") if backbone else ())
    written, checkpoint = _load_rules(rules), output.with_suffix(".checkpoint")
    found = vision.read_images(images)
    model, trace = vision.train_classifier(
        written,
        found,
        vision.Pretrained(backbone, size) if backbone else new_vit(found, size or 32, seed),
        concepts=vision.read_concepts(concepts, written) if concepts else None,
        class_concepts=vision.read_concepts(class_concepts, written) if class_concepts else None,
        recipe=vision.Recipe(
            epochs, flip, seed, device, checkpoint, cache or _usual_cache(), reshape
        ),
    )
    model.save(output)
    plot_training(trace, plot := output.with_suffix(".training.png"))
    checkpoint.unlink()
    _describe(model, f"Wrote {output} and {plot}.")
    if stuck := trace.stuck():
        message = (
            f"no held-out images differ in {', '.join(map(repr, stuck))}; "
            "label both images that show it and images that do not, or train for longer"
        )
        warn(message)


@app.command()
def predict(
    model: Annotated[
        Path, typer.Argument(help="A trained model, or a .rules file to ground by its words.")
    ],
    images: Annotated[Path, typer.Argument(help="An image, a folder of them, or Parquet.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .csv or .parquet file, or .jsonl for whole audits. Default: standard output.",
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML audit page.")] = None,
    heat_maps: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=200,
            help="How many images on the page get them. Default: 48 with a small ViT, else 8.",
        ),
    ] = None,
    abstain: Annotated[
        str | None,
        typer.Option(
            metavar="RATE%|WIDTH",
            help="With an error rate, such as 2%, answer only where sure enough to keep to it. "
            "With a width, such as 0.3, give no class if its probability's bounds are wider.",
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PREDICATE=TRUTH", help="Override a predicate. Repeatable."),
    ] = None,
    rules: Annotated[Path | None, typer.Option(help="Decide by these edited rules.")] = None,
    backbone: Annotated[
        str | None,
        typer.Option(
            help="The vision-language model for a .rules file, "
            "or where a trained model's backbone now is."
        ),
    ] = None,
    device: Device = "auto",
    cache: Cache = None,
) -> None:
    """Classify images: the class, the bounds on its probability, and each class's probability."""
    from syllog import vision
    from syllog.report import write_image_audit

    inputs = [model, images, rules]
    _check_named(output, (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".jsonl"), *inputs)
    _check_named(report, (".html", ".htm"), *inputs)
    error_rate, width = _read_abstain(abstain)
    found, cache = vision.read_images(images), cache or _usual_cache()
    classifier = _load(model, backbone, cache)
    if rules is not None:
        classifier = classifier.with_rules(_load_rules(rules))
    truths = dict(map(_split_override, overrides or []))
    classifier.override(truths)  # A mistyped name should not wait for the images.
    before = vision.classify(
        classifier, found, error_rate=error_rate, abstain=width, device=device, cache=cache
    )
    after = before.override(truths) if truths else before
    _write(after, before if truths else None, output)
    if report is not None:
        write_image_audit(after, report, before if truths else None, mapped=heat_maps)
    if (accuracy := after.accuracy()) is not None:
        answered = len(after.classes) - after.classes.count(None)
        print(
            f"Accuracy {accuracy:.1%}, with a class for {answered:,} of {len(after.images):,}.",
            file=sys.stderr,
        )
    _warn_of_unchecked(after.model)


def _check_named(path: Path | None, suffixes: tuple[str, ...], *inputs: Path | None) -> None:
    if path and not _ends_in(path, *suffixes):
        raise SyllogError(f"cannot write {path}: give a {' or '.join(suffixes)} file")
    check_output(path, *inputs)


def _ends_in(path: Path, *suffixes: str) -> bool:
    return path.name.lower().endswith(suffixes)


def _usual_cache() -> Path:
    return Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "syllog", "embeddings.sqlite"
    )


def _read_abstain(text: str | None) -> tuple[float | None, float | None]:
    """The error rate and the width, of which it gives one."""
    if text is None:
        return None, None
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        raise SyllogError(
            f"--abstain takes an error rate such as 2% or a width such as 0.3, not {text!r}"
        ) from None
    return (number / 100, None) if "%" in text else (None, number)


def _load_rules(path: Path) -> "RuleSet":
    from syllog import RuleSet
    from syllog.vision.model import NO_RULES_ADVICE

    try:
        return RuleSet.load(path)
    except SyllogError as error:
        if "there are no rules" not in str(error):
            raise
        raise SyllogError(f"{path} has no rules; {NO_RULES_ADVICE}") from None


def _load(path: Path, backbone: str | None, cache: Path) -> "ImageClassifier":
    from syllog.vision import ImageClassifier, Pretrained, ground_by_words

    if not _ends_in(path, ".safetensors"):
        named = Pretrained(backbone) if backbone else None
        return ground_by_words(_load_rules(path), named, cache=cache)
    model = ImageClassifier.load(path)
    if backbone is not None:
        if not isinstance(model.backbone, Pretrained):
            raise SyllogError(f"{path} holds its own backbone; leave out --backbone")
        model.backbone.name = backbone
    return model


def _split_override(text: str) -> tuple[str, str]:
    name, equals, truth = text.rpartition("=")
    if not equals:
        raise SyllogError(f"--set takes a predicate and its truth, such as wings=1, not {text!r}")
    return name.strip(), truth


def _write(predictions: "Predictions", before: "Predictions | None", output: Path | None) -> None:
    import pyarrow as pa

    from syllog.files import write_table

    rows = range(len(predictions.images))
    if output is not None and _ends_in(output, ".jsonl"):
        with atomic_path(output) as scratch, scratch.open("w") as file:
            file.writelines(json.dumps(predictions.audit(row)) + "\n" for row in rows)
        return
    columns = predictions.columns() | ({"without_overrides": before.classes} if before else {})
    # As added columns, file names that a spreadsheet would run are made harmless.
    no_columns = pa.table({"row": rows}).select([])
    write_table(no_columns, {name: pa.array(values) for name, values in columns.items()}, output)


def _describe(model: "ImageClassifier", wrote: str) -> None:
    """Print a new model's rules, and on standard error what its held-out images showed."""
    from syllog.vision.model import CLASS_TABLE, input_predicates

    print(model.rules)
    findings = model.findings.about(input_predicates(model.rules))
    lines = [f"Held-out accuracy {findings.accuracy:.1%}. {wrote}"]
    for name, (right, count) in findings.agreement.items():
        verb = "matches the class table" if model.grounded[name] == CLASS_TABLE else "is right"
        lines.append(f"  {name!r} {verb} on {right:,} of {count:,} held-out images")
    print(*lines, sep="\n", file=sys.stderr)
    if findings.copies:
        groups = "; ".join(" and ".join(map(repr, group)) for group in findings.copies)
        warn(f"these predicates are near copies of each other, so no separate reasons: {groups}")
    if findings.class_copies:
        pairs = ", ".join(f"{name!r} of {of!r}" for name, of in findings.class_copies.items())
        warn(f"these predicates are near copies of a class, so they explain little: {pairs}")
    _warn_of_unchecked(model)


def _warn_of_unchecked(model: "ImageClassifier") -> None:
    from syllog.vision.model import CLASS_LABELS

    if names := [name for name, source in model.grounded.items() if source == CLASS_LABELS]:
        message = (
            f"only class labels shaped {', '.join(map(repr, names))}, which need not mean what the "
            "names say; train with --concepts or --class-concepts"
        )
        warn(message)
