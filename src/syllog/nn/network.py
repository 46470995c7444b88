"""The shape that every model shares: columns -> facts -> layers of gated rules -> head."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from syllog.errors import SyllogError, require_counts
from syllog.nn.facts import Calibrators, ThresholdFacts
from syllog.nn.heads import Head, MixtureHead
from syllog.nn.landmarks import N_LANDMARKS, landmark_matrix
from syllog.nn.part import MAX_LAYERS, Part, evaluating
from syllog.nn.rule_kinds import Rules
from syllog.rules import Header

if TYPE_CHECKING:
    from syllog.nn.distil import DistilledRules

# This many rows are evaluated at a time, which bounds memory and stays in the cache.
CHUNK_ROWS = 1024


class ForwardPass(NamedTuple):
    """One pass: (rows, outputs) scores, (rows, rules) activations, and each layer's gate values."""

    scores: Tensor
    activations: Tensor
    gates: list[Tensor | None]


def _chunks(n_rows: int) -> list[slice]:
    """Slices that cover the rows. For no rows there is one, so that results keep their shape."""
    return [slice(at, at + CHUNK_ROWS) for at in range(0, max(n_rows, 1), CHUNK_ROWS)]


class RuleLayer(Part):
    """Some rules, and the gate that lets them through.

    Parameters
    ----------
    rules
        `LogitAndRules`, `PairRules` or `SoftRules`.
    gate
        A part that gives the factor for each activation, such as `TopKGate`. None lets all through.
    """

    def __init__(self, rules: Rules, gate: Part | None = None) -> None:
        super().__init__()
        self.rules, self.gate = rules, gate


class RuleNetwork(Part):
    """Facts, then layers of rules that each read the one before, then a head on all the rules.

    Calling it maps (rows, input_dim) scaled numbers, with NaN for missing, to (rows, outputs)
    scores, or to (rows,) where there is one output. Rules are numbered from 0, layer after layer.

    Parameters
    ----------
    input_dim
        The number of input columns. They should be scaled, with NaN for a missing value.
    facts
        The parts that turn the columns into facts, in the order in which they are applied.
    layers
        The layers of rules. The first reads the facts.
    head
        The part that turns the activations of all the layers into scores.
    task_type
        "classification", where the outputs are logits, or "regression".
    feature_names
        A distinct name for each column, for explanations and for matching data frames. The default
        is x0, x1 and so on.

    Attributes
    ----------
    landmarks
        Rounded quantiles of each column, for counterfactuals. They are NaN until recorded.

    Examples
    --------
    >>> from syllog.nn import LinearHead, PairRules, TopKGate
    >>> facts = ThresholdFacts(n_columns=4, per_column=3)
    >>> layer = RuleLayer(PairRules(8, facts.n_facts), TopKGate(3))
    >>> network = RuleNetwork(4, [facts], [layer], LinearHead(8, n_outputs=3))
    >>> network(torch.zeros(5, 4)).shape
    torch.Size([5, 3])
    """

    landmarks: Tensor

    def __init__(
        self,
        input_dim: int,
        facts: Sequence[Part],
        layers: Sequence[RuleLayer],
        head: Head,
        task_type: str = "classification",
        feature_names: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        require_counts(input_dim=input_dim)
        require_counts(MAX_LAYERS, layers=len(layers))
        if task_type not in ("classification", "regression"):
            raise SyllogError(f"task_type is 'classification' or 'regression', not {task_type!r}")
        if task_type == "regression" and len(head.bias) != 1:
            raise SyllogError("regression has one output: set num_outputs=1")
        self.input_dim, self.task_type = input_dim, task_type
        self.feature_names = [f"x{at}" for at in range(input_dim)]
        self.feature_names = self.column_names(feature_names)
        self.facts, self.layers, self.head = nn.Sequential(*facts), nn.ModuleList(layers), head
        self.layer_sizes = [layer.rules.n_rules for layer in layers]
        unknown = torch.full((N_LANDMARKS, input_dim), torch.nan, dtype=torch.float64)
        self.register_buffer("landmarks", unknown)

    @cached_property
    def header(self) -> Header:
        """What the network predicts, in a rule set's terms. Its classes are 0, 1 and so on."""
        classes = tuple(range(max(len(self.head.bias), 2)))
        return Header("target", classes if self.task_type == "classification" else None)

    def widen(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """The scores with a column for each of the header's outputs, as a rule set has them.

        For two classes, the network's one score stands for the two logits (0, score).

        Parameters
        ----------
        scores
            The network's scores, shaped (rows, outputs).
        """
        n_absent = len(self.header.outputs) - scores.shape[1]
        return np.hstack([np.zeros((len(scores), n_absent)), scores])

    def forward(self, x: Tensor) -> Tensor:
        return self.trace(x).scores.squeeze(1)

    def trace(
        self,
        x: Tensor,
        keep: Tensor | None = None,
        gates: Sequence[Tensor | None] | None = None,
        prune: float = 0.0,
    ) -> ForwardPass:
        """A forward pass that also gives the activations and gates, under an optional intervention.

        Parameters
        ----------
        x
            Scaled numbers shaped (rows, input_dim).
        keep
            Booleans shaped (rows, rules). A rule that is not kept is 0 before its gate. With one
            row of `x`, each row of `keep` is a separate intervention on it.
        gates
            The gate values of another pass, to use in place of new ones.
        prune
            Gated activations below this become 0.
        """
        self._check_shape(x.shape)
        truth = facts = self.facts(x.to(self.head.bias.dtype))
        kept = None if keep is None else keep.split(self.layer_sizes, dim=1)
        outputs, used = [], []
        layer: Any
        for at, layer in enumerate(self.layers):
            truth = layer.rules(truth)
            if kept is not None:
                truth = truth * kept[at]
            gate = None
            if layer.gate is not None:
                gate = layer.gate(truth) if gates is None else gates[at]
                truth = truth * gate
            if prune:
                truth = truth * (truth >= prune)
            outputs.append(truth)
            used.append(gate)
        activations = torch.cat(outputs, dim=1) if len(outputs) > 1 else truth
        context = (facts,) if isinstance(self.head, MixtureHead) else ()
        return ForwardPass(self.head(activations, *context), activations, used)

    def penalty(self) -> Tensor:
        """The L0 penalties of all parts, to add to the training loss."""
        parts: list[Any] = [part for part in self.layers.modules() if hasattr(part, "penalty")]
        return sum((part.penalty() for part in parts), self.head.bias.new_zeros(()))

    def init_from_data(self, X: Any) -> None:
        """Record each column's quantiles, and start thresholds and calibrators at them.

        Parameters
        ----------
        X
            The training rows, scaled, as a tensor, an array or a data frame.
        """
        self.record(X)
        self.start_at(self.landmarks.cpu().numpy())

    def start_at(self, marks: NDArray[np.float64]) -> None:
        """Do what `init_from_data` does, with quantiles that are already known.

        Parameters
        ----------
        marks
            Each column's quantiles, rising, shaped (N_LANDMARKS, columns) and padded with NaN.
        """
        self.landmarks.copy_(torch.tensor(marks))
        if isinstance(first := self.facts[0], ThresholdFacts | Calibrators):
            first.start_at(self.landmarks.cpu().numpy())

    def record(self, X: Any) -> None:
        """Record each column's range and quantiles, rounded, without changing any weight.

        Parameters
        ----------
        X
            The training rows, scaled, as a tensor, an array or a data frame.
        """
        rows = self.as_rows(X)
        if not len(rows):
            raise SyllogError("X has no rows: give the training rows")
        self.landmarks.copy_(torch.from_numpy(landmark_matrix(rows)))

    def to_rules(
        self,
        X: Any,
        feature_names: Sequence[str] | None = None,
        *,
        transform: Callable[[Any], Any] | None = None,
        max_rules: int = 50,
        max_conditions: int = 4,
        random_state: int | None = 0,
    ) -> "DistilledRules":
        """Search for short rules that imitate this network.

        Parameters
        ----------
        X
            The rows on which to imitate it. A fifth of them is held out.
        feature_names
            The columns' names in the rules. The default is a data frame's own, or else the
            network's.
        transform
            A function from `X` to the network's inputs. For rules in raw units, give raw rows and
            `scaler.transform`.
        max_rules
            The most rules in the result.
        max_conditions
            The most conditions in one rule. Unless it is 1, an `at_least` may count up to nine.
        random_state
            The seed for the choice of held-out rows and for the search.

        Returns
        -------
        RuleSet
            Its `fidelity` is the share of the network's held-out decisions that it repeats, or for
            regression its R² against them.
        """
        from syllog.learn import Settings, to_seed
        from syllog.nn.distil import distil, name_columns

        scores = self.widen(self.evaluate(X if transform is None else transform(X)))
        table, names = name_columns(self, X, feature_names)
        settings = Settings(max_rules, max_conditions, to_seed(random_state))
        return distil(table, names, scores, self.header, settings)

    def evaluate(self, X: Any) -> NDArray[np.float64]:
        """The scores of any number of rows, in evaluation mode, as a (rows, outputs) array.

        Parameters
        ----------
        X
            Scaled numbers shaped (rows, input_dim), as a tensor, an array or a data frame.
        """
        rows = self.as_rows(X)
        return self.evaluate_chunks(len(rows), rows.__getitem__)

    def evaluate_chunks(
        self, n_rows: int, read: Callable[[slice], NDArray[Any]]
    ) -> NDArray[np.float64]:
        """Do what `evaluate` does, for rows that are made a slice at a time.

        Parameters
        ----------
        n_rows
            The number of rows.
        read
            A function from a slice of the rows to their inputs.
        """
        # One array: many small ones, kept between the large temporaries, fragment the heap.
        scores = np.empty((n_rows, len(self.head.bias)))
        for chunk in _chunks(n_rows):
            scores[chunk] = self.recompute(read(chunk))[0]
        return scores

    def recompute(
        self,
        rows: NDArray[Any],
        keep: NDArray[np.bool_] | None = None,
        freeze: bool = False,
        prune: float = 0.0,
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Run `trace` on arrays, in evaluation mode, and return the scores and the activations.

        Parameters
        ----------
        rows
            Scaled numbers shaped (rows, input_dim).
        keep, prune
            As in `trace`.
        freeze
            Whether the gates keep the values that they have without the intervention.
        """
        like = self.head.bias
        scores, activations = [], []
        with evaluating(self):
            for chunk in _chunks(len(rows if keep is None else keep)):
                x = like.new_tensor(np.ascontiguousarray(rows if len(rows) == 1 else rows[chunk]))
                mask = None if keep is None else like.new_tensor(np.ascontiguousarray(keep[chunk]))
                found = self.trace(x, mask, self.trace(x).gates if freeze else None, prune)
                scores.append(found.scores.cpu().numpy())
                activations.append(found.activations.cpu().numpy())
        return np.concatenate(scores, dtype=np.float64), np.concatenate(activations)

    def as_rows(self, X: Any) -> NDArray[Any]:
        """The input as a (rows, input_dim) array of floats.

        Parameters
        ----------
        X
            A tensor, an array, a data frame or a single row. A frame that has all of
            `feature_names` is matched by name, and any other by position.
        """
        if isinstance(X, Tensor):
            X = X.detach().cpu()
        elif set(map(str, getattr(X, "columns", ()))) >= set(self.feature_names):
            labels = {str(label): label for label in X.columns}
            X = X[[labels[name] for name in self.feature_names]]
        try:
            rows = np.atleast_2d(np.asarray(X))
            rows = rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            raise SyllogError(
                f"a network takes only numbers ({error}): "
                "encode them, or use NeuralRuleClassifier or NeuralRuleRegressor"
            ) from error
        self._check_shape(rows.shape)
        return rows

    def column_names(self, names: Sequence[str] | None) -> list[str]:
        """A checked list with a distinct name for each column.

        Parameters
        ----------
        names
            The names to check, or None for the network's own.
        """
        given = self.feature_names if names is None else [str(name) for name in names]
        if len(given) != self.input_dim or len(set(given)) != len(given):
            raise SyllogError(
                f"feature_names has {len(set(given))} distinct names: "
                f"give one for each of the {self.input_dim} columns"
            )
        return given

    def _try_out(self) -> Tensor:
        scores = self.trace(torch.tensor([[0.0], [torch.nan]]).expand(2, self.input_dim)).scores
        return scores.view(2, len(self.head.bias))

    def _check_shape(self, shape: Sequence[int]) -> None:
        if len(shape) != 2 or shape[1] != self.input_dim:
            raise SyllogError(
                f"the network takes (rows, {self.input_dim}) numbers, not the shape {tuple(shape)}"
            )
