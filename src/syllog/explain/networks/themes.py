"""What a layer of votes is about, over many rows: themes of like rules, and column importance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_themes(activations: NDArray[Any], count: int) -> NDArray[np.intp]:
    """A theme for each rule, from 0, by average linkage on the correlation of their activations."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if activations.shape[1] == 1:
        return np.zeros(1, dtype=np.intp)
    centred = activations - activations.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    distances = squareform((1 - centred.T @ centred).clip(0), checks=False)
    return fcluster(linkage(distances, "average"), count, "maxclust").astype(np.intp) - 1


def column_mass(weights: NDArray[Any], logits: NDArray[Any]) -> NDArray[Any]:
    """(rules, columns): each column's share in how much a rule's vote varies over the rows.

    `weights` is (rules, thresholds, columns) and `logits` is (rows, thresholds, columns). Weights
    that cancel, or sit on facts that never change, carry no mass.
    """
    centred = np.ascontiguousarray((logits - logits.mean(axis=0)).T)
    covariances = centred @ centred.transpose(0, 2, 1)
    spread = np.sqrt(((covariances @ weights.T) * weights.T).sum(axis=1).clip(0)).T
    return spread / np.maximum(spread.sum(axis=1, keepdims=True), 1e-12)
