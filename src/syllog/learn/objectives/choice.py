"""Which objective a model has."""

from syllog.errors import SyllogError
from syllog.learn.objectives.hazards import ProportionalHazards
from syllog.learn.objectives.log_loss import LogLoss
from syllog.learn.objectives.protocol import Objective
from syllog.learn.objectives.squared_error import SquaredError
from syllog.learn.objectives.tweedie import Tweedie
from syllog.learn.prepare.examples import Examples
from syllog.rules import Header, RuleSet

# What `RuleRegressor(loss=...)` takes.
NAMED: dict[str, Objective] = {
    "squared": SquaredError(),
    "poisson": Tweedie(1),
    "gamma": Tweedie(2),
    "tweedie": Tweedie(),
}


def objective_for(model: RuleSet | Header | Examples) -> Objective:
    """The objective that a model is judged by.

    Parameters
    ----------
    model : RuleSet or Header
        A model, or its header. A learner may also pass its examples.

    Returns
    -------
    Objective
        Log loss for classes, and squared error for rules that add up to a number. Rules that
        multiply have the loss that their header names, or else the Poisson loss. Those with a
        baseline of survival have Cox's.
    """
    header = model.header if isinstance(model, RuleSet) else model
    if isinstance(header, Header) and header.baseline:
        return ProportionalHazards()
    if isinstance(header, Header) and header.multiplied:
        return Tweedie(header.power) if header.power else NAMED.get(header.loss or "", Tweedie(1))
    return SquaredError() if model.classes is None else LogLoss()


def as_objective(loss: str | Objective) -> Objective | None:
    """The objective that the parameter `loss` stands for, or None if the fit is to choose it."""
    if loss == "auto":
        return None
    found = NAMED.get(loss) if isinstance(loss, str) else loss
    if not isinstance(found, Objective) or isinstance(found, type):
        names = ", ".join(map(repr, ["auto", *NAMED]))
        raise SyllogError(f"loss is {loss!r}; give {names} or a syllog.learn.Objective object")
    return found
