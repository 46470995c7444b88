"""The moves that choose rules: add the best, revise or drop, trade the weakest, and untangle."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from syllog.learn.search.conditions import Conjunction, joinings, relatives, simpler
from syllog.learn.search.draft import Draft
from syllog.learn.search.proposals import Search
from syllog.learn.search.weights import Fit

Report = Callable[[float], None]

FAILED_TRADES = 2
MERGERS_TRIED = 3
FEW = 14  # rules
NEARLY = 0.1  # of a rule's worth
IMPURE = 0.05  # of a rule's rows
CELLS_AT_ONCE = 2**21
ROUNDING = 1e-4  # estimated gains this close are equal, and the shorter rule gets the refit


def _silent(share: float) -> None:
    pass


def grow(
    draft: Draft, report: Report = _silent, singles: bool = False, pure: int | None = None
) -> int:
    """Add rules while they pay, each time to the output whose last rule paid best.

    With `singles`, only rules of one condition, in at most a third of the room. With `pure`,
    only rules on nearly all of whose rows the target has that value.
    """
    room = draft.max_rules // 3 if singles else draft.max_rules
    promise = [fit.value for fit in draft.fits]
    added, misfit = 0, draft.misfit()
    while max(promise) > 0:
        output = int(np.argmax(promise))
        fit = draft.current(output)
        fresh = draft.search.fresh(fit, singles) if len(draft.rules) < room else []
        if pure is not None:
            others = draft.task.targets[output] != pure
            fresh = [rule for rule in fresh if others[draft.search.cover(rule)].mean() <= IMPURE]
        promise[output] = draft.offer(output, _best(draft, output, [*draft.rules, *fresh], None))
        if promise[output]:
            added += 1
            report(len(draft.rules) / draft.max_rules)
        # Flaws that noise used to hide now show. Mend them, or new rules would patch them.
        if draft.search.exact and draft.misfit() < misfit / 2:
            _revise_all(draft)
            misfit = draft.misfit()
    return added


def polish(draft: Draft, sweeps: int, report: Report = _silent) -> None:
    """Revise every rule and refill, up to `sweeps` times, or until nothing changes."""
    for sweep in range(sweeps):
        moves = _revise_all(draft)
        moves += grow(draft) if moves else 0
        moves += sum(_trade(draft, k) for k in range(len(draft.fits)) if not draft.has_room())
        if not moves:
            break
        report((sweep + 1) / sweeps)


def untangle(draft: Draft) -> int:
    """Replace several rules by one, where greedy growth built a narrow rule and its patches."""
    moves = 0
    for output in range(len(draft.fits)):
        while any(draft.offer(output, trial) for trial in _mergers(draft, output)):
            moves += 1
    return moves


def finish(draft: Draft, n_real: int) -> None:
    """Drop what makes no difference on the first `n_real` rows, and converge the weights."""
    search = draft.search
    seen: dict[bytes, Conjunction] = {bytes(n_real): ()}
    for rule in sorted(draft.rules, key=search.cost):
        rows = search.cover(rule)[:n_real]
        split = (rows ^ rows[0]).tobytes()  # a rule and its opposite make the same split
        plain = seen.setdefault(split, _plainest(search, rule, n_real))
        for output, fit in enumerate(draft.fits):
            if plain != rule and rule in fit.rules:
                new = None if plain in ((), *fit.rules) else (plain, search.cover(plain))
                draft.accept(output, fit.changed(fit.rules.index(rule), new))
    for rule in list(draft.rules):
        for opposite in _plainer_opposite(search, rule, n_real):
            for output, fit in enumerate(draft.fits):
                if rule in fit.rules:
                    draft.accept(output, fit.turned(fit.rules.index(rule), opposite))
    for _ in range(1 if len(draft.fits) == 1 else 6):
        for output in range(len(draft.fits)):
            draft.refit(output, tolerance=1e-4)


def _plainer_opposite(search: Search, rule: Conjunction, n_real: int) -> Iterator[Conjunction]:
    """A lone condition names the side that needs no `~`, or else the smaller side.

    A value that turns up missing only after training then scores like the majority.
    """
    for opposite in rule[0].opposite(search.data) if len(rule) == 1 else ():
        rows, others = search.cover(rule), search.cover((opposite,))
        ours = (rule[0].needs_negation(), np.count_nonzero(rows[:n_real]))
        theirs = (opposite.needs_negation(), np.count_nonzero(others[:n_real]))
        if theirs < ours and (rows != others).all() and search.admits((opposite,)):
            yield (opposite,)


def _plainest(search: Search, rule: Conjunction, n_real: int) -> Conjunction:
    count = np.count_nonzero(search.cover(rule)[:n_real])
    for shorter in simpler(rule):
        if np.count_nonzero(search.cover(shorter)[:n_real]) == count and search.admits(shorter):
            return _plainest(search, shorter, n_real)
    return rule


def _revise_all(draft: Draft) -> int:
    return sum(_revise(draft, k, rule) for k, fit in enumerate(draft.fits) for rule in fit.rules)


def _revise(draft: Draft, output: int, rule: Conjunction) -> bool:
    """Give a rule the chance to go, to change a condition, or to move a threshold."""
    fit = draft.current(output)
    if rule not in fit.rules:  # a constraint has removed it meanwhile
        return False
    at = fit.rules.index(rule)
    weak = fit.worth()[at] < draft.costs(output, [rule])[0]
    if weak and draft.offer(output, fit.changed(at, None)):
        return True
    if draft.rules[rule] > 1 and not draft.has_room():
        return False
    changed = _best(draft, output, draft.search.near(fit, at), at)
    return bool(
        draft.offer(output, changed) or draft.offer(output, _sharpened(draft.search, fit, at))
    )


def _trade(draft: Draft, output: int) -> int:
    """With no room left, put a new rule in the place of the weakest while that pays."""
    moves = 0
    failed: list[Conjunction] = []
    while len(failed) < FAILED_TRADES and moves < len(draft.fits[output].rules):
        fresh = draft.search.fresh(draft.current(output))
        larger = _best(draft, output, [rule for rule in fresh if rule not in failed], None)
        if larger is None:
            break
        net = larger.worth() - draft.costs(output, larger.rules)
        net[[draft.rules[rule] > 1 for rule in larger.rules]] = np.inf
        weakest = int(net.argmin())
        if weakest < len(net) - 1 and draft.offer(output, larger.changed(weakest, None)):
            moves += 1
        else:
            failed.append(larger.rules[-1])
    return moves


def _mergers(draft: Draft, output: int) -> Iterator[Fit]:
    fit, search = draft.current(output), draft.search
    kin = dict.fromkeys(other for rule in fit.rules for other in relatives(rule, search.data))
    if len(fit.rules) <= FEW:  # two large weights can stand in for `a & b`, where there is no noise
        kin |= dict.fromkeys(joinings(fit.rules, search.data))
    candidates = [rule for rule in kin if rule not in fit.rules and search.admits(rule)]
    if not candidates:
        return
    costs = draft.costs(output, fit.rules)
    # A candidate's thresholds are borrowed and a little off, so it need only nearly suffice.
    bars = costs + NEARLY * fit.worth()
    size = max(CELLS_AT_ONCE // search.data.n_rows, 8)
    parts = [
        fit.displaced(np.array([*map(search.cover, candidates[at : at + size])]), bars)
        for at in range(0, len(candidates), size)
    ]
    gain, dropped = (np.concatenate(part) for part in zip(*parts, strict=True))
    saved = dropped @ costs - draft.costs(output, candidates)
    shorter = np.flatnonzero(saved > search.price)
    for best in shorter[np.argsort(-(gain + saved)[shorter], kind="stable")][:MERGERS_TRIED]:
        trial = fit.changed(None, (candidates[best], search.cover(candidates[best])))
        for at in reversed(np.flatnonzero(dropped[best]).tolist()):
            trial = trial.changed(at, None)
        yield _sharpened(search, trial, len(trial.rules) - 1) or trial


def _best(
    draft: Draft, output: int, candidates: Sequence[Conjunction], instead_of: int | None
) -> Fit | None:
    """The refit with the most promising candidate, unless none is worth a refit."""
    fit, search = draft.fits[output], draft.search
    present = set(fit.rules)
    candidates = [rule for rule in candidates if rule not in present]
    if not candidates:
        return None
    covers = np.array([search.cover(rule) for rule in candidates])
    gains = fit.gains(covers, [search.space.sign(rule) for rule in candidates], instead_of)
    gains[gains > gains.max() * (1 - ROUNDING)] = gains.max() * (1 + ROUNDING)
    costs = draft.costs(output, candidates)
    best = int(np.argmax(gains - costs))
    if instead_of is None:
        bar = -costs[best] / 2  # an estimate can fall short of the true gain
    else:
        bar = fit.worth()[instead_of] - draft.costs(output, [fit.rules[instead_of]])[0]
    if gains[best] - costs[best] <= bar:
        return None
    trial = fit.changed(instead_of, (candidates[best], covers[best]))
    if candidates[best] in draft.rules:
        return trial
    return _sharpened(search, trial, len(trial.rules) - 1) or trial


def _sharpened(search: Search, fit: Fit, at: int) -> Fit | None:
    rule = search.sharpen(fit, at)
    if rule in fit.rules or not search.admits(rule):
        return None
    return fit.changed(at, (rule, search.cover(rule)))
