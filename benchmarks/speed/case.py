"""A table of loans with every kind of column, and the models and files made from it."""

import re
from functools import cached_property
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from scipy.special import expit

import syllog

CATEGORIES = {"home": 4, "purpose": 10, "job": 25, "region": 50, "channel": 3}
KNOWLEDGE = """
0.9 :: debt > 0.6 & income <= 20000 -> stretched
arrears > 1 -> late
stretched | late -> refer
insured & guarantor -> ~refer
"""
SPEC = """
data = "loans.parquet"
target = "risk"
monotone = { income = -1, debt = +1 }
ignore = ["age"]
output = "specified.rules"

[reasons]
income = { code = "01", text = "Your income of {value} is too low" }
debt = { code = "02", text = "Your debts are too high" }
"""
SHEET_ROWS = 5_000  # openpyxl would take minutes over a large sheet, so one repeats these rows.


def draw_loans(n_rows, seed=0):
    """20 columns and `risk`: numbers, whole numbers, text, booleans, a date, and gaps."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((12, n_rows))
    z[1:] += 0.4 * z[:-1]

    def text(name, count):
        shares = 1 / np.arange(1, count + 1)
        return rng.choice([f"{name} {at}" for at in range(count)], n_rows, p=shares / shares.sum())

    X = pd.DataFrame(
        {
            "income": np.exp(10 + z[0] / 2).round(2),
            "debt": expit(z[1]).round(4),
            "age": (45 + 11 * z[2]).clip(18, 90).astype(int),
            "arrears": rng.poisson(np.exp(z[3] / 2 - 1)),
            **{f"score_{at}": z[4 + at].round(3) for at in range(8)},
            **{name: text(name, count) for name, count in CATEGORIES.items()},
            "insured": rng.random(n_rows) < 0.3,
            "guarantor": rng.random(n_rows) < 0.1,
            "opened": pd.Timestamp("2015") + pd.to_timedelta(rng.integers(3000, size=n_rows), "D"),
        }
    )
    logit = -1.2 + 0.7 * z[1] - 0.5 * z[0] + 0.4 * z[4] * z[5] + 0.5 * np.abs(z[6]) - 0.3 * z[9]
    logit += (X["arrears"] > 1) * (X["age"] < 35) + 0.8 * (X["home"] == "home 1") * ~X["insured"]
    logit += 0.5 * (X["opened"] > "2021") - 0.6 * X["region"].str.endswith("2")
    for name in ("income", "score_2", "job"):
        X[name] = X[name].mask(rng.random(n_rows) < 0.05)
    return X.assign(risk=np.where(rng.random(n_rows) < expit(logit), "bad", "good"))


def with_outcomes(frame, *names):
    """The loans' columns, with some of `months`, `defaulted`, `years` and `claims` for `risk`."""
    rng, X = np.random.default_rng(2), frame.drop(columns="risk")
    rate = np.exp(2 * X.debt - 0.3 * X.score_0 + 0.5 * (frame.risk == "bad") - 2)
    due, watched = rng.exponential(12 / rate), rng.uniform(1, 60, len(X))
    outcomes = {
        "months": np.ceil(np.minimum(due, watched)),
        "defaulted": due < watched,
        "years": (watched / 12).round(2),
        "claims": rng.poisson(rate * watched / 12),
    }
    return X.assign(**{name: outcomes[name] for name in names})


class Models:
    """Trained once on other rows, so that both sizes of table meet the same models."""

    def __init__(self):
        frame = draw_loans(20_000, seed=1)
        self.X, self.y = frame.drop(columns="risk"), frame["risk"]
        self.frame, self.estimator = frame, syllog.RuleClassifier().fit(self.X, self.y)
        self.rules = syllog.with_shares(self.estimator.rules_, self.X)
        self.smaller = syllog.RuleClassifier(10).fit(self.X, self.y).rules_
        self.knowledge = syllog.RuleSet.parse(KNOWLEDGE)

    @cached_property
    def neural(self):
        return syllog.NeuralRuleClassifier().fit(self.X[:5000], self.y[:5000])


class Case:
    """The table at one size, in memory and as files in `folder`."""

    def __init__(self, models, n_rows, folder):
        self.folder, self.frame = folder, draw_loans(n_rows)
        self.X, self.y = self.frame.drop(columns="risk"), self.frame["risk"]
        self.frame.to_csv(folder / "loans.csv", index=False)
        (folder / "model.toml").write_text(SPEC, "utf-8")
        self.frame.to_parquet(folder / "loans.parquet")
        self.frame[list(models.knowledge.columns_used)].to_csv(folder / "cases.csv", index=False)
        for name in ("rules", "smaller", "knowledge"):
            getattr(models, name).save(folder / f"{name}.rules")

    @cached_property
    def workbook(self):
        from openpyxl import Workbook

        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append(list(self.frame))
        first = self.frame[:SHEET_ROWS]
        for row in first.astype(object).where(first.notna(), None).to_numpy().tolist():
            sheet.append(row)
        book.save(short := BytesIO())
        path = self.folder / "loans.xlsx"
        with ZipFile(short) as source, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as target:
            for name in source.namelist():
                parts = [source.read(name).decode()]
                if name == "xl/worksheets/sheet1.xml":
                    parts = _with_rows(parts[0], len(self.frame))
                with target.open(name, "w") as file:
                    file.writelines(part.encode() for part in parts)
        return path


def _with_rows(sheet, n_rows):
    """The parts of a sheet's XML, in which the rows below the header repeat to this number."""
    start, end = sheet.index('<row r="2"'), sheet.index("</sheetData>")
    rows = re.findall("<row .*?</row>", re.sub(r'( r="[A-Z]*)\d+', r"\1#", sheet[start:end]))
    yield sheet[:start]
    for at in range(n_rows):
        yield rows[at % len(rows)].replace("#", str(at + 2))
    yield sheet[end:]
