"""Whether an alert rule, and each part of it, picks out riskier rows beyond chance.

Among so many rules, some look good on noise. So telling the chosen rows from the others must save
more nats, in describing the labels, than it takes to write the choice down.
"""

import math
from collections.abc import Callable, Iterator

from scipy.special import entr

from syllog.learn.alerts.scan import Mask
from syllog.learn.constraints.space import Space
from syllog.learn.search.conditions import NO_TOP, Interval, Piece, Rule, conjoin, without
from syllog.rules import Floats

# At its bare cost, some part still passes by luck now and then. Where a least precision rests on
# the parts, such luck must be ten times rarer.
SPARE_NATS = math.log(10)


class Proof:
    """Tests rules on the `free` rows, which no other rule flags. `cover` gives a rule's rows.

    `evidence` is shaped (2, rows): how much each row counts as a case, and as none. With `borrow`,
    a condition may also take its proof from the rows outside its rule. That ranks rows better, but
    it does not show that the condition raises this rule's precision.
    """

    def __init__(
        self, space: Space, evidence: Floats, cover: Callable[[Rule], Mask], borrow: bool
    ) -> None:
        self._space, self._evidence, self._cover, self._borrow = space, evidence, cover, borrow

    def holds_for(self, rule: Rule, free: Mask) -> bool:
        """Whether the rule as a whole beats chance. The order of its conditions costs nothing."""
        cost = sum(map(self._cost, rule)) - math.lgamma(len(rule) + 1)
        saved = _saved(self._counts(rule, free), self._counts((), free))
        return saved > self._space.discount(rule) * cost

    def core(self, rule: Rule, free: Mask) -> Rule:
        """The rule without the parts that chance could explain. The weakest part goes first.

        A strong rule proves itself even with a needless part, so each part has a test of its own:
        the rows that it alone shuts out must be less risky than those of the rule.
        """
        own, margins = self._counts(rule, free), {}
        for test, cost, looser in self._parts(rule):
            wider = self._counts(looser, free)
            saved, cost = _saved(own, wider), self._space.discount((test,)) * cost
            if not self._borrow:
                cost += SPARE_NATS
            elif (
                len(looser) < len(rule) and 0 < saved <= cost
            ):  # An end of a range borrows nothing.
                saved += _saved(self._counts((test,), free) - own, self._counts((), free) - wider)
            margins[looser] = saved - cost
        if min(margins.values(), default=1) > 0:
            return rule
        return self.core(min(margins, key=margins.__getitem__), free)

    def _counts(self, rule: Rule, free: Mask) -> Floats:
        return self._evidence.compress(free & self._cover(rule), axis=1).sum(axis=1)

    def _cost(self, test: Piece) -> float:
        data = self._space.data
        return math.log(len(data.columns)) + test.nats(data) + test.listing(data)

    def _parts(self, rule: Rule) -> Iterator[tuple[Piece, float, Rule]]:
        """For each condition, or end of a range: the condition, a cost, and the rule that is left.

        An end costs all that a range does beyond one cut, since any run of lucky rows is a range.
        """
        data = self._space.data
        for test in rule:
            others = without(rule, test.column)
            if isinstance(test, Interval) and test.is_range():
                for cut in (test._replace(low=0), test._replace(high=NO_TOP)):
                    yield test, test.nats(data) - cut.nats(data), conjoin(others, cut)
            else:
                yield test, self._cost(test), others


def _saved(inside: Floats, both: Floats) -> float:
    """The nats saved by telling the inner rows from the rest, or 0 unless they are riskier."""
    inside, outside = inside.clip(0), (both - inside).clip(0)  # A difference may round to below 0.
    if inside[0] * outside[1] <= inside[1] * outside[0]:
        return 0.0
    return _nats(inside + outside) - _nats(inside) - _nats(outside)


def _nats(counts: Floats) -> float:
    """What it takes to write down labels with these counts, knowing only their shares."""
    return float(entr(counts).sum() - entr(counts.sum()))
