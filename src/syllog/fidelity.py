"""How closely one model's predictions follow another's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def fidelity(original: NDArray[Any], imitation: NDArray[Any], classifies: bool) -> float:
    """The share of equal classes, or for numbers the R² of the imitation against the original."""
    if classifies:
        return float(np.mean(original == imitation))
    if not np.ptp(original):
        return float(np.allclose(original, imitation, rtol=1e-2))
    return float(1 - np.mean((original - imitation) ** 2) / np.var(original))
