"""Insurance claims in which two planted rules mark most of the fraud."""

import numpy as np
import pandas as pd


def planted(X):
    return ((X["amount"] > 8700) & (X["channel"] == "web")) | ((X["age"] <= 25) & X["night"])


def claims(n_rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": rng.uniform(0, 10_000, n_rows).round(2),
            "channel": rng.choice(["web", "phone", "agent", "post"], n_rows),
            "age": rng.integers(18, 80, n_rows),
            "night": rng.random(n_rows) < 0.3,
            "noise": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows)),
        }
    )
    is_fraud = rng.random(n_rows) < np.where(planted(X), 0.8, 0.02)
    return X, pd.Series(np.where(is_fraud, "fraud", "honest"), name="verdict")
