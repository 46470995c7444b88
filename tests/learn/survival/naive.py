"""Cox's model as a textbook writes it, and a table with known hazard ratios."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq


def partial_loss(time, event, scores, weight):
    hazards = weight * np.exp(scores)
    return sum(
        weight[i] * (np.log(hazards @ (time >= time[i])) - scores[i]) for i in np.flatnonzero(event)
    )


def cumulative_hazard(time, event, scores, weight, at):
    hazards = weight * np.exp(scores)
    return sum(
        weight[i] / (hazards @ (time >= time[i])) for i in np.flatnonzero(event & (time <= at))
    )


def patients(n=3000, seed=0):
    """The columns, the outcome, and each row's true chance of surviving 24 months."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(40, 90, n),
            "smokes": rng.random(n) < 0.3,
            "drug": rng.choice(["new", "old"], n),
            "noise": rng.normal(size=n).round(1),
        }
    )
    hazard = 3.0 ** (X.age > 70) * 2.0**X.smokes * 0.5 ** (X.drug == "new")
    months = np.ceil(50 * rng.weibull(1.5, n) / hazard ** (1 / 1.5))
    left = rng.integers(1, 80, n)
    y = pd.DataFrame({"months": np.minimum(months, left), "died": months <= left})
    return X, y, np.exp(-hazard * (24 / 50) ** 1.5).to_numpy()


def product_limit(time, event, scores, horizons):
    """Kalbfleisch and Prentice's equation, solved for the chance of getting past each event."""
    hazards, moments = np.exp(scores), np.unique(time[event & (time <= max(horizons))])

    def excess(chance, at):
        own = hazards[event & (time == at)]
        return (own / (1 - chance**own)).sum() - hazards[time >= at].sum()

    steps = -np.log([brentq(excess, 0, 1 - 1e-12, args=(at,)) for at in moments])
    return [steps[moments <= at].sum() for at in horizons]
