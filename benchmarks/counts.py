"""Claim counts and amounts: syllog against a GLM and LightGBM, on held-out policies.

Run as `python -m benchmarks.counts FOLDER`, where the folder holds belgian-motor.csv.gz and
swedish-motorcycle.csv.gz. Every learner has one thread, and its time is that of the processor.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import d2_tweedie_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from syllog import RuleRegressor

TABLES = ("belgian-motor", "swedish-motorcycle")
POWERS = {"claims": 1.0, "amount": 1.5}
SIZE = 25


def rules(X: pd.DataFrame, y: pd.Series, exposure: pd.Series, power: float) -> Any:
    model = RuleRegressor(loss="poisson" if power == 1 else "tweedie", max_size=SIZE, n_jobs=1)
    return model.fit(X, y, exposure=exposure)


def glm(X: pd.DataFrame, y: pd.Series, exposure: pd.Series, power: float) -> Any:
    """A straight line in each number, and a weight for each category."""
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=StandardScaler(),
        sparse_threshold=0,
    )
    line = TweedieRegressor(power=power, link="log", alpha=1e-4, solver="newton-cholesky")
    return make_pipeline(columns, line).fit(
        X, y / exposure, tweedieregressor__sample_weight=exposure
    )


def boosting(X: pd.DataFrame, y: pd.Series, exposure: pd.Series, power: float) -> Any:
    """Small trees and a low rate, as noisy claims need."""
    from lightgbm import LGBMRegressor

    model = LGBMRegressor(
        objective="poisson" if power == 1 else "tweedie",
        n_estimators=300,
        learning_rate=0.03,
        num_leaves=15,
        min_child_samples=200,
        n_jobs=1,
        verbose=-1,
    )
    return model.fit(X, y / exposure, sample_weight=exposure)


LEARNERS: dict[str, Callable[..., Any]] = {"syllog": rules, "GLM": glm, "LightGBM": boosting}


def measure(frame: pd.DataFrame, target: str, n_splits: int) -> Iterator[dict[str, Any]]:
    """Each learner's figures on each of the first few of five folds."""
    X, power = frame.drop(columns=["exposure", *POWERS]), POWERS[target]
    y, exposure = frame[target], frame["exposure"]
    for train, test in [*KFold(5, shuffle=True, random_state=0).split(X)][:n_splits]:
        for name, learn in LEARNERS.items():
            start = time.process_time()
            model = learn(X.iloc[train], y.iloc[train], exposure.iloc[train], power)
            seconds, rates = time.process_time() - start, model.predict(X)
            explained = d2_tweedie_score(
                (y / exposure).iloc[test],
                rates[test],
                sample_weight=exposure.iloc[test],
                power=power,
            )
            yield {
                "learner": name,
                "explained": explained,
                "total": rates[train] @ exposure.iloc[train] / y.iloc[train].sum(),
                "size": model.rules_.size if name == "syllog" else np.nan,
                "seconds": seconds,
            }


def read(path: Path) -> pd.DataFrame:
    """The policies that were in force for some time."""
    frame = pd.read_csv(path).query("exposure > 0")
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=5, choices=range(1, 6))
    arguments = parser.parse_args()
    for table in TABLES:
        frame = read(arguments.folder / f"{table}.csv.gz")
        few = frame.head(20_000)  # The first fit loads compiled code, and is not timed.
        rules(few.drop(columns=["exposure", *POWERS]), few["claims"], few["exposure"], 1)
        for target in POWERS:
            with threadpool_limits(1):
                found = pd.DataFrame(measure(frame, target, arguments.splits))
            means = found.groupby("learner", sort=False).mean().round(4)
            print(f"{table}, {target}\n{means}\n", flush=True)


if __name__ == "__main__":
    main()
