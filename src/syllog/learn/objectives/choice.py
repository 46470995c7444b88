"""Which objective a model has."""

from syllog.errors import SyllogError
from syllog.learn.objectives.log_loss import LogLoss
from syllog.learn.objectives.protocol import Objective
from syllog.learn.objectives.squared_error import SquaredError
from syllog.learn.prepare.examples import Examples
from syllog.rules import Header, RuleSet

NAMED: dict[str, Objective] = {"squared": SquaredError()}  # what `RuleRegressor(loss=...)` takes


def objective_for(model: RuleSet | Header | Examples) -> Objective:
    """The objective that a model is judged by.

    Parameters
    ----------
    model : RuleSet or Header
        A model, or its header. A learner may also pass its examples.

    Returns
    -------
    Objective
        Log loss for classes, and squared error for a number.
    """
    return SquaredError() if model.classes is None else LogLoss()


def as_objective(loss: str | Objective) -> Objective:
    """The objective that the parameter `loss` stands for."""
    found = NAMED.get(loss) if isinstance(loss, str) else loss
    if not isinstance(found, Objective) or isinstance(found, type):
        names = ", ".join(map(repr, NAMED))
        raise SyllogError(f"loss is {loss!r}; give {names} or a syllog.learn.Objective object")
    return found
