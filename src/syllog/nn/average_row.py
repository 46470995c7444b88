"""What a network's rules do in the average row, and its scores with some rules held there."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from syllog.nn.heads import MixtureHead
from syllog.nn.network import RuleNetwork
from syllog.nn.part import evaluating

AVERAGED_ROWS = 2048  # A mean activation is then within about 0.01 of that of all rows.


def usual_outputs(network: RuleNetwork, rows: NDArray[Any] | None = None) -> NDArray[np.float64]:
    """A row for each rule: its mean activation, and in a mixture the mean scores that it adds.

    Parameters
    ----------
    network
        The network.
    rows
        Scaled rows. By default each column is drawn on its own from its recorded quantiles, or
        from a standard normal distribution if it has none.
    """
    if rows is None:
        rng = np.random.default_rng(0)
        known = [marks[~np.isnan(marks)] for marks in network.landmarks.cpu().numpy().T]
        size = AVERAGED_ROWS
        rows = np.stack(
            [rng.choice(x, size) if len(x) else rng.normal(size=size) for x in known], 1
        )
    with evaluating(network):
        return _outputs(network, evenly(rows)).mean(dim=0).double().cpu().numpy()


def scores_against(
    network: RuleNetwork, row: NDArray[Any], keep: NDArray[np.bool_], usual: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The scores with the kept rules as they are in one row, and the others as they usually are.

    Parameters
    ----------
    network
        The network.
    row
        One scaled row, shaped (1, input_dim).
    keep
        Booleans shaped (trials, rules).
    usual
        What `usual_outputs` gave.
    """
    head = network.head
    with evaluating(network):
        own = _outputs(network, row)
        kept = torch.tensor(keep, device=own.device)[..., None]
        mixed = torch.where(kept, own, own.new_tensor(usual))
        is_mixture = isinstance(head, MixtureHead)
        scores = mixed[..., 1:].sum(dim=1) + head.bias if is_mixture else head(mixed[..., 0])
        return scores.double().cpu().numpy()


def evenly(rows: NDArray[Any]) -> NDArray[Any]:
    """At most `AVERAGED_ROWS` of the rows, spread over all of them."""
    return rows[:: -(-len(rows) // AVERAGED_ROWS)]


def _outputs(network: RuleNetwork, rows: NDArray[Any]) -> Tensor:
    """(rows, rules, 1) activations. In a mixture, each is followed by the scores that it adds."""
    x = network.head.bias.new_tensor(np.ascontiguousarray(rows))
    outputs = network.trace(x).activations[..., None]
    if isinstance(network.head, MixtureHead):
        return torch.cat([outputs, outputs * network.head.experts(network.facts(x))], dim=2)
    return outputs
