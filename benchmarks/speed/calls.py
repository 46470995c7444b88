"""What is timed. Each generator yields a label and a call, and prepares outside that call."""

import runpy
import subprocess
import sys
from functools import partial

import duckdb
import fastexcel
import pandas as pd
import torch

import syllog
from syllog import RuleSet, explain, export, vision
from syllog.tables import as_table
from syllog.vision import toys

COMMANDS = """
fit loans.csv --target risk
fit loans.parquet --target risk
fit --spec model.toml
fit loans.csv --target risk --report report.html
induce loans.csv --target risk
predict rules.rules loans.csv -o scored.csv
predict rules.rules loans.csv --reasons 4 -o scored.csv
predict rules.rules loans.csv --reasons 4 --by column -o scored.csv
predict rules.rules loans.parquet -o scored.parquet
explain rules.rules loans.csv --row 7
report rules.rules loans.csv -o report.html
threshold rules.rules loans.csv --cost bad=5
threshold rules.rules loans.csv
monitor rules.rules loans.csv --report monitor.html
diff rules.rules smaller.rules --data loans.csv
export rules.rules --to sql --check loans.csv
audit knowledge.rules cases.csv --row 7
audit knowledge.rules cases.csv
"""
COMMANDS_WITHOUT_ROWS = """
--help
export rules.rules --to sql
export rules.rules --to python
export rules.rules --to pmml
export rules.rules --to onnx -o model.onnx
vision train toys.rules toys --epochs 1 -o toys.safetensors
vision predict toys.safetensors toys
pretrain --steps 20 --no-counting --validation-batches 1 -o inducer.safetensors
"""
IMAGES = 500


def reading(models, case):
    yield "`read_table`, CSV", partial(syllog.read_table, case.folder / "loans.csv")
    yield "(`pandas.read_csv`)", partial(pd.read_csv, case.folder / "loans.csv")
    yield "`read_table`, Parquet", partial(syllog.read_table, case.folder / "loans.parquet")
    yield "`read_table`, xlsx", partial(syllog.read_table, case.workbook)
    yield (
        "(one load of the xlsx by fastexcel)",
        lambda: fastexcel.read_excel(case.workbook).load_sheet(0).to_arrow(),
    )


def learning(models, case):
    X, y, search = case.X, case.y, syllog.RuleClassifier()
    yield "`RuleClassifier.fit`", partial(search.fit, X, y)
    yield (
        "the same, five classes",
        partial(search.fit, X, pd.qcut(X["debt"] + (y == "bad"), 5, False)),
    )
    yield "`RuleRegressor.fit`", partial(syllog.RuleRegressor().fit, X.drop(columns="debt"), X.debt)
    yield "`fit_with_threshold`", partial(syllog.fit_with_threshold, search, X, y, costs={"bad": 5})
    yield "`fit_with_report`", partial(syllog.fit_with_report, search, X, y, case.folder / "r.html")
    yield "`RuleClassifier.fit`, in environments", partial(search.fit, X, y, environments="channel")
    yield "`ZeroShotRuleClassifier.fit`", partial(syllog.ZeroShotRuleClassifier().fit, X, y)
    yield "`NeuralRuleClassifier.fit`", partial(syllog.NeuralRuleClassifier().fit, X, y)


def predicting(models, case):
    rules, X = models.rules, case.X
    for name in ("predict", "predict_proba", "activations", "reasons"):
        yield f"`rules.{name}`", partial(getattr(rules, name), X)
    yield "the same, by column", partial(rules.reasons, X, by="column")
    yield "`rules.predict_bounds`", partial(rules.predict_bounds, X, ["income"])
    yield "`rules.predicate_bounds`", partial(models.knowledge.predicate_bounds, X)
    yield "`intervene`", partial(explain.intervene, rules, X, drop=[0])
    yield "`pruning_curve`", partial(explain.pruning_curve, rules, X)


def reviewing(models, case):
    rules, X, y = models.rules, case.X, case.y
    yield "`choose_threshold`", partial(syllog.choose_threshold, rules, X, y, costs={"bad": 5})
    yield "`diff`", partial(syllog.diff, rules, models.smaller, X)
    yield "`with_shares`", partial(syllog.with_shares, rules, X)
    yield "`monitor`", partial(syllog.monitor, rules, X)
    yield "the same, with outcomes", partial(syllog.monitor, rules, X, y)
    yield "`write_report`", partial(syllog.write_report, rules, X, y, case.folder / "r.html")
    yield (
        "the same, by group and period",
        partial(
            syllog.write_report, rules, X, y, case.folder / "r.html", group="age", time="opened"
        ),
    )


def exports(models, case):
    import onnxruntime

    rules, X = models.rules, case.X
    with duckdb.connect() as database:
        database.from_df(X).create("loans")
        query = export.to_sql(rules, "loans")
        yield "the SQL export, in DuckDB", lambda: database.sql(query).to_arrow_table()
    (case.folder / "model.py").write_text(export.to_python(rules), "utf-8")
    yield "the Python export", partial(runpy.run_path(case.folder / "model.py")["predict_proba"], X)
    session = onnxruntime.InferenceSession(export.to_onnx(rules).SerializeToString())
    yield "the ONNX export", lambda: session.run(None, export.onnx_inputs(rules, X))


def networks(models, case):
    neural, soft, X = models.neural, models.rules.to_torch(), case.X
    yield "`NeuralRuleClassifier.predict_proba`", partial(neural.predict_proba, X)
    yield "`NeuralRuleClassifier.to_rules`", partial(neural.to_rules, X)
    yield "`rules.to_torch()`, forwards", torch.no_grad()(lambda: soft(soft.encode(X)))
    explainer = syllog.SoftLogitANDPosthocExplainer(neural.network_)
    yield "`fit_posthoc`", partial(explainer.fit_posthoc, neural.encoder_.encode(as_table(X)))


def commands(models, case, lines=COMMANDS):
    options = {"cwd": case.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for line in lines.strip().splitlines():
        command = [sys.executable, "-m", "syllog", *line.split()]
        yield f"`syllog {line}`", partial(subprocess.run, command, check=True, **options)


def without_rows(models, case):
    rules, path = models.rules, case.folder / "rules.rules"
    row = case.X[:1].to_dict("records")[0]
    for name in ("predict", "predict_proba", "explain", "counterfactuals"):
        yield f"`rules.{name}`, one dict", partial(getattr(rules, name), row)
    estimator = models.estimator
    yield "`RuleClassifier.predict_proba`, one dict", partial(estimator.predict_proba, row)
    yield (
        "`NeuralRuleClassifier.predict_proba`, one dict",
        partial(models.neural.predict_proba, row),
    )
    yield "`rules.audit`, one case", partial(models.knowledge.audit, {"debt": 0.7, "arrears": 0})
    for name in (
        "rule_impact_df",
        "minimal_sufficient_explanation",
        "suggest_rule_counterfactuals",
    ):
        yield f"`{name}`", partial(getattr(syllog, name), rules, row)
    yield "`RuleSet.load`", partial(RuleSet.load, path)
    yield "`rules.save`", partial(rules.save, path)
    yield "`rules.to_frame`", rules.to_frame
    yield "`rules.to_torch`", rules.to_torch
    yield "`rules.plot_effects`, to a file", partial(rules.plot_effects, path=case.folder / "e.png")
    yield "`rules.with_record`", partial(rules.with_record, reasons={"debt": "Too much debt"})
    yield "`at_size`", partial(estimator.at_size, 10)
    yield "`path_`", lambda: estimator.path_
    for name in ("to_sql", "to_python", "to_onnx", "to_pmml"):
        yield f"`{name}`", partial(getattr(export, name), rules)

    images, parts = toys.draw_toys(IMAGES)
    rules, recipe = RuleSet.parse(toys.RULES), vision.Recipe(epochs=1)
    train = partial(vision.train_classifier, rules, images, concepts=parts, recipe=recipe)
    yield f"`train_classifier`, an epoch of {IMAGES} images", train
    yield f"`classify`, {IMAGES} images", partial(vision.classify, train()[0], images)
    learn = partial(vision.learn_classifier, images, concepts=parts, recipe=recipe)
    yield f"`learn_classifier`, an epoch of {IMAGES} images", learn
    rules.save(case.folder / "toys.rules")
    _write_images(images, case.folder / "toys")
    yield (
        "`python -c 'import syllog'`",
        partial(subprocess.run, [sys.executable, "-c", "import syllog"]),
    )
    yield from commands(models, case, COMMANDS_WITHOUT_ROWS)


def _write_images(images, folder):
    from PIL import Image

    for rows, pixels in images.batches(32):
        for row, picture in zip(rows, pixels.permute(0, 2, 3, 1).numpy(), strict=True):
            path = folder / str(images.labels[row]) / f"{row}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(path)
