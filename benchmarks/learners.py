"""syllog and its peers behind one interface: fit a table, get a predictor and a size."""

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split


def rule_budget(data):
    """30 rules, or 100 for a number or for more than 10 classes."""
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


def fit_syllog(X, y, task, budget):
    from syllog import RuleClassifier, RuleRegressor

    model = (RuleRegressor if task == "regression" else RuleClassifier)(max_rules=budget).fit(X, y)
    return predictor(model, task), len(model.rules_)


def fit_ebm(X, y, task, budget):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingRegressor if task == "regression" else ExplainableBoostingClassifier
    with joblib.parallel_config(backend="threading"):  # so that the process clock sees all work
        model = kind().fit(X, y)
    return predictor(model, task), sum(scores.size for scores in model.term_scores_)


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
    return predictor(model, task), sum(tree.count("leaf=") for tree in trees)


def fit_rulefit(X, y, task, budget):
    from imodels import RuleFitClassifier

    model = RuleFitClassifier(max_rules=budget, random_state=0).fit(X, y)
    return predictor(model, task), int(np.count_nonzero(model.coef))


def fit_figs(X, y, task, budget):
    from imodels import FIGSClassifier, FIGSRegressor

    kind = FIGSRegressor if task == "regression" else FIGSClassifier
    model = kind(max_rules=budget, random_state=0).fit(X, y)
    return predictor(model, task), model.complexity_


# name: (how the columns are prepared, untimed; the fit; the tasks that it takes)
ALL_TASKS = ("binary", "multiclass", "regression")
LEARNERS = {
    "syllog": (pd.DataFrame, fit_syllog, ALL_TASKS),
    "EBM": (pd.DataFrame, fit_ebm, ("binary", "multiclass")),
    "XGBoost": (as_categories, fit_xgboost, ALL_TASKS),
    "RuleFit": (one_hot, fit_rulefit, ("binary",)),
    "FIGS": (one_hot, fit_figs, ALL_TASKS),
}
