"""Each learner as a function from training rows and test rows to predictions."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from benchmarks.learners import one_hot
from syllog import RuleClassifier, ZeroShotRuleClassifier


def zero_shot(X, y, X_test, **settings):
    return ZeroShotRuleClassifier(**settings).fit(X, y).predict(X_test)


def rule_classifier(X, y, X_test):
    return RuleClassifier(n_jobs=1).fit(X, y).predict(X_test)


def tree(X, y, X_test):
    coded = one_hot(pd.concat([pd.DataFrame(X), pd.DataFrame(X_test)])).fillna(0)
    return DecisionTreeClassifier(random_state=0).fit(coded[: len(X)], y).predict(coded[len(X) :])


def logistic(X, y, X_test):
    """Categories are one-hot, and numbers are standardised by the training rows."""
    coded = pd.get_dummies(pd.concat([pd.DataFrame(X), pd.DataFrame(X_test)]).rename(columns=str))
    numbers = coded.select_dtypes("number").columns
    given = coded[numbers].iloc[: len(X)]
    coded[numbers] = (coded[numbers] - given.mean()) / given.std().replace(0, 1)
    coded = coded.astype(float).fillna(0).to_numpy()
    return LogisticRegression(max_iter=1000).fit(coded[: len(X)], y).predict(coded[len(X) :])


def ripper(X, y, X_test):
    """As RIPPER prescribes: rules for each class from the rarest up, the commonest by default."""
    from wittgenstein import RIPPER

    both = pd.concat([pd.DataFrame(X), pd.DataFrame(X_test)], ignore_index=True).rename(columns=str)
    numbers = both.select_dtypes("number").columns
    both = both.fillna(both[numbers].iloc[: len(X)].median().fillna(0))
    both = both.astype(dict.fromkeys(both.columns.difference(numbers), object)).fillna("missing")
    X, X_test = both[: len(X)], both[len(X) :]
    *rarer, commonest = pd.Series(y).value_counts().index[::-1]
    predicted, undecided = (
        np.full(len(X_test), commonest, dtype=y.dtype),
        np.ones(len(X_test), bool),
    )
    for label in rarer:
        model = RIPPER(random_state=0)
        model.fit(X, (y == label).astype(int), pos_class=1)
        fired = undecided & np.array(model.predict(X_test), dtype=bool)
        predicted[fired], undecided = label, undecided & ~fired
        X, y = X[y != label], y[y != label]
    return predicted


ONE_PASS = {"refine=False": partial(zero_shot, refine=False)}
OURS = {**ONE_PASS, "default": zero_shot}
MEDIAN_ONLY = {"refine=False, median": partial(zero_shot, refine=False, thresholds="median")}
PEERS = {
    "RuleClassifier": rule_classifier,
    "logistic regression": logistic,
    "RIPPER": ripper,
    "decision tree": tree,
}
# The results of other libraries are kept between runs. Ours are always measured anew.
CACHED = ("logistic regression", "RIPPER", "decision tree")
WITH_ENVIRONMENTS = {
    "default": ZeroShotRuleClassifier,
    "RuleClassifier": partial(RuleClassifier, n_jobs=1),
}
