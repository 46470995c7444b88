"""syllog and its peers behind one interface: fit a table, get a predictor and a size.

Other environments import this file, so each learner imports its library only when it fits.
"""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

SHORT = 10  # the size at which short models are compared
BEDSIDE = 5  # the terms of a bedside score, and the most points that one is worth
DECILES = np.arange(1, 10) / 10


class Fitted(NamedTuple):
    """A fitted model. Only syllog's have `column_sets`, the columns that each rule reads."""

    predict: Callable
    size: int
    column_sets: set[frozenset[str]] | None = None
    strategy: str | None = None


def rule_budget(data):
    """For RuleFit and FIGS: 30 rules, or 100 for a number or for more than 10 classes."""
    return 30 if data.y.nunique() <= 10 and data.task != "regression" else 100


def plain_names(X):
    """Some peers refuse or misread brackets and operators in a column's name."""
    return X.set_axis([f"x{j}" for j in range(X.shape[1])], axis="columns")


def one_hot(X):
    """Numbers only, for peers that take neither text nor missing values."""
    coded = plain_names(pd.get_dummies(X, dtype=float))
    return coded.fillna(coded.median())


def as_categories(X):
    return plain_names(X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")))


def predictor(model, task):
    return model.predict if task == "regression" else model.predict_proba


def column_sets(rules):
    from syllog.rules.formula import leaves

    return {frozenset(leaf.column for leaf in leaves(rule.condition)) for rule in rules.score_rules}


def fit_rules(X, y, task, **settings):
    from syllog import RuleClassifier, RuleRegressor

    return (RuleRegressor if task == "regression" else RuleClassifier)(**settings).fit(X, y)


def fit_syllog(X, y, task, budget, **settings):
    model = fit_rules(X, y, task, **settings)
    rules = model.rules_
    return Fitted(predictor(model, task), rules.size, column_sets(rules), model.strategy_)


def fit_by_strategy(X, y, task, budget, strategy):
    from benchmarks.strategies import only

    with only(strategy):
        return fit_syllog(X, y, task, budget)


def fit_release(X, y, task, budget):
    """syllog 0.1, which has no `RuleSet.size`. A set counts one for every four categories."""
    from syllog.rules.formula import leaves, values_of

    model = fit_rules(X, y, task)
    tests = [leaf for rule in model.rules_.score_rules for leaf in leaves(rule.condition)]
    size = sum(max(1, ceil(len(values_of(leaf)) / 4)) for leaf in tests)
    return Fitted(predictor(model, task), size, column_sets(model.rules_))


def fit_logistic(X, y, task, budget):
    """The default penalty, on standardised numbers and one-hot categories."""
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
        StandardScaler(),
    )
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", drop="if_binary"),
    )
    model = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(X, y)
    return Fitted(model.predict_proba, model[-1].coef_.size)


def decile_steps(X):
    """A function that codes rows as steps, each at a decile of `X` or on one category."""
    cuts = [
        (j, cut)
        for j, column in enumerate(X.to_numpy().T)
        for cut in ([0] if set(column) == {0, 1} else np.unique(np.quantile(column, DECILES)))
        if cut < column.max()
    ]
    columns, values = map(np.array, zip(*cuts, strict=True))
    return lambda rows: (rows.to_numpy()[:, columns] > values).astype(float)


def fit_fastsparsegams(X, y, task, budget):
    """The largest model of at most `SHORT` steps."""
    import fastsparsegams

    steps = decile_steps(X)
    path = fastsparsegams.fit(
        steps(X),
        2.0 * y - 1,
        loss="Logistic",
        penalty="L0L2",
        algorithm="CDPSI",
        max_support_size=SHORT,
        num_gamma=1,
        gamma_min=1e-5,
        gamma_max=1e-5,
    )
    models = path.coeff().toarray().T  # Each starts with its intercept.
    weights = [model for model in models if np.count_nonzero(model[1:]) <= SHORT][-1]

    def predict(rows):
        probability = expit(weights[0] + steps(rows) @ weights[1:])
        return np.column_stack([1 - probability, probability])

    return Fitted(predict, np.count_nonzero(weights[1:]))


def fit_scorecard(X, y, task, budget, **settings):
    """The size is the number of bins, or of terms for a bedside score."""
    from syllog import ScorecardClassifier

    model = ScorecardClassifier(n_jobs=1, **settings).fit(X, y)
    bins = (model.table_["count"] > 0).sum() - 1  # The base is no bin.
    return Fitted(model.predict_proba, model.rules_.size if settings else bins)


def fit_optbinning(X, y, task, budget):
    """Its default bins and a logistic regression. The size counts the bins that hold rows."""
    from optbinning import BinningProcess, Scorecard

    binning = BinningProcess(list(X), categorical_variables=list(X.select_dtypes(exclude="number")))
    model = Scorecard(binning, LogisticRegression(max_iter=1000)).fit(X, y)
    bins = model.table(style="detailed").query("Count > 0").groupby("Variable").size()
    return Fitted(model.predict_proba, bins[bins > 1].sum())


def fit_fasterrisk(X, y, task, budget):
    """The best of its scores of `BEDSIDE` steps."""
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    steps = decile_steps(X)
    search = RiskScoreOptimizer(steps(X), 2.0 * y - 1, k=BEDSIDE, lb=-BEDSIDE, ub=BEDSIDE)
    search.optimize()
    multiplier, base, points = search.get_models(model_index=0)

    def predict(rows):
        probability = expit((base + steps(rows) @ points) / multiplier)
        return np.column_stack([1 - probability, probability])

    return Fitted(predict, np.count_nonzero(points))


def fit_ebm(X, y, task, budget):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingRegressor if task == "regression" else ExplainableBoostingClassifier
    with joblib.parallel_config(backend="threading"):  # so that the process clock sees all work
        model = kind().fit(X, y)
    return Fitted(predictor(model, task), sum(scores.size for scores in model.term_scores_))


def fit_xgboost(X, y, task, budget):
    from xgboost import XGBClassifier, XGBRegressor

    held = train_test_split(np.arange(len(y)), test_size=0.15, random_state=0)[1]
    if task != "regression":  # XGBoost must see every class in training
        held = np.setdiff1d(held, np.unique(y, return_index=True)[1])
    kept = np.setdiff1d(np.arange(len(y)), held)
    kind = XGBRegressor if task == "regression" else XGBClassifier
    model = kind(
        n_estimators=2000, learning_rate=0.1, early_stopping_rounds=30, enable_categorical=True
    )
    model.fit(X.iloc[kept], y[kept], eval_set=[(X.iloc[held], y[held])], verbose=False)
    trees = model.get_booster()[: model.best_iteration + 1].get_dump()
    return Fitted(predictor(model, task), sum(tree.count("leaf=") for tree in trees))


def fit_rulefit(X, y, task, budget):
    from imodels import RuleFitClassifier

    model = RuleFitClassifier(max_rules=budget, random_state=0).fit(X, y)
    return Fitted(predictor(model, task), int(np.count_nonzero(model.coef)))


def fit_figs(X, y, task, budget):
    from imodels import FIGSClassifier, FIGSRegressor

    kind = FIGSRegressor if task == "regression" else FIGSClassifier
    model = kind(max_rules=budget, random_state=0).fit(X, y)
    return Fitted(predictor(model, task), model.complexity_)


# name: (how the columns are prepared, untimed; the fit; the tasks that it takes)
ALL_TASKS = ("binary", "multiclass", "regression")
LEARNERS = {
    "syllog": (pd.DataFrame, fit_syllog, ALL_TASKS),
    "max_size=10": (pd.DataFrame, partial(fit_syllog, max_size=SHORT), ALL_TASKS),
    "ramps=False": (pd.DataFrame, partial(fit_syllog, ramps=False), ALL_TASKS),
    "max_conditions=1": (pd.DataFrame, partial(fit_syllog, max_conditions=1), ALL_TASKS),
    "proved only": (pd.DataFrame, partial(fit_by_strategy, strategy="proved"), ALL_TASKS),
    "taught only": (pd.DataFrame, partial(fit_by_strategy, strategy="taught"), ALL_TASKS),
    "release": (pd.DataFrame, fit_release, ALL_TASKS),
    "logistic": (pd.DataFrame, fit_logistic, ("binary",)),
    "fastsparsegams": (one_hot, fit_fastsparsegams, ("binary",)),
    "scorecard": (pd.DataFrame, fit_scorecard, ("binary",)),
    "optbinning": (plain_names, fit_optbinning, ("binary",)),
    "bedside": (
        pd.DataFrame,
        partial(fit_scorecard, max_points=BEDSIDE, max_size=BEDSIDE),
        ("binary",),
    ),
    "fasterrisk": (one_hot, fit_fasterrisk, ("binary",)),
    "EBM": (pd.DataFrame, fit_ebm, ("binary", "multiclass")),
    "XGBoost": (as_categories, fit_xgboost, ALL_TASKS),
    "RuleFit": (one_hot, fit_rulefit, ("binary",)),
    "FIGS": (one_hot, fit_figs, ALL_TASKS),
}
