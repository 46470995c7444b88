"""One outcome in rows from several environments, and the fits that its tests share."""

from collections.abc import Callable

from syllog.learn.prepare.column_terms import ROWS_PER_TERM
from syllog.learn.prepare.effect_models import Bands, EffectTest, Floats, Link, Model, Rows

# Only the strongest columns are allowed for, which bounds the time on wide tables.
MOST_COVARIATES = 12


class Outcome:
    """A number, or one class against the rest, to be tested at the significance `level`.

    `bands` gives each row's band for the column of a name.
    """

    def __init__(
        self, rows: Rows, y: Floats, link: Link, level: float, bands: Callable[[str], Bands]
    ) -> None:
        self.rows, self.y, self.link, self.level, self.bands = rows, y, link, level, bands

    def fit(self, *terms: Floats, bands: Bands | None = None) -> Model:
        return Model(self.rows, self.y, self.link, terms, bands)

    def unfitted(self, terms: dict[str, Floats]) -> dict[str, EffectTest]:
        """The test of each column before any is fitted."""
        empty = self.fit()
        return {name: empty.test(term) for name, term in terms.items()}

    def clear_effects(self, tests: dict[str, EffectTest]) -> list[str]:
        """The columns whose shared effect is beyond chance, the strongest first."""
        clear = [name for name, test in tests.items() if test.is_shared(self.level)]
        return sorted(clear, key=lambda name: -tests[name].strength)

    def covariates(self, terms: list[Floats]) -> list[Floats]:
        """As many of the first terms as the rows can bear."""
        return terms[: min(MOST_COVARIATES, max(1, len(self.y) // (4 * ROWS_PER_TERM)))]
