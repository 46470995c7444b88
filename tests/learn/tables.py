"""Small seeded tables whose true rules are known."""

import numpy as np
import pandas as pd
from scipy.special import expit


def loans(n=3000, seed=0):
    """Mixed columns and a label from three rules. Returns X, y and the true chance of "bad"."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10, 0.5, n).round(-1),
            "age": rng.integers(18, 80, n),
            "debt": np.where(rng.random(n) < 0.15, np.nan, rng.random(n).round(3)),
            "home": rng.choice(["own", "rent", "free", "other"], n, p=[0.4, 0.3, 0.2, 0.1]),
            "insured": rng.random(n) < 0.5,
            "noise": rng.normal(size=n),
        }
    )
    young_renter = (X.age <= 35) & (X.home == "rent")
    p = expit(-1.5 + 2.5 * young_renter + 2.0 * (X.debt > 0.6) - 1.5 * (X.income > 30_000))
    return X, pd.Series(np.where(rng.random(n) < p, "bad", "good"), name="risk"), p.to_numpy()


def smooth(n=400, seed=0, columns=8):
    """Many weak linear effects, which no few rules can prove. Returns X, y and the true logit."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, columns))).add_prefix("c")
    logit = X.to_numpy() @ np.resize([0.7, -0.6, 0.5], columns)
    return X, (rng.random(n) < expit(logit)).astype(int), logit
