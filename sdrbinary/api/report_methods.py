"""The methods of a fit that print it and draw it."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from sdrbinary.api.effect_methods import EffectMethods
from sdrbinary.api.equation import Equation
from sdrbinary.api.uncertainty_methods import UncertaintyMethods
from sdrbinary.core import checks
from sdrbinary.core.threads import serial_blas
from sdrbinary.reports import account, description
from sdrbinary.reports.effect_curve import effect_curve
from sdrbinary.reports.plot_data import PlotData
from sdrbinary.reports.plots import draw
from sdrbinary.reports.records import Facts, FitRecord
from sdrbinary.reports.summary import summary_of

if TYPE_CHECKING:
    from sdrbinary.formats.statsmodels import PageSummary


class ReportMethods(EffectMethods, UncertaintyMethods):
    @serial_blas()
    def record(self, tests: bool | None = None) -> FitRecord:
        """What the summary is written from. By default it has tests unless they need a bootstrap."""
        has_tests = self._estimate.n_boot is None if tests is None else checks.flag("tests", tests)
        return description.fit_record(self._design, self._estimate, has_tests)

    @property
    def _facts(self) -> Facts:
        """The (label, value) lines at the head of the summary."""
        return account.facts(self.record())

    @property
    def notes(self) -> tuple[str, ...]:
        """Anything that calls for doubt, and then what was set aside or approximated."""
        return account.notes(self.record())

    def summary(self, *, tests: bool | None = None, max_rows: int | None = 60) -> "PageSummary":
        """A statsmodels summary, with ``as_text()``, ``as_html()``, ``as_latex()`` and ``as_csv()``.

        `tests` adds standard errors and tests. By default a refined fit has them, and another does not, since
        it needs a bootstrap. Past `max_rows` predictors, only the 20 with the largest loadings are shown.
        """
        from sdrbinary.formats.statsmodels import PageSummary

        max_rows = checks.whole_or_none("max_rows", max_rows, 1)
        return PageSummary(summary_of(self.record(tests), max_rows))

    @serial_blas()
    def equation(self) -> Equation:
        """The model as tables in the original units, from which a reader can work out a row's risk."""
        return Equation.of(description.parts_of(self._design, self._estimate.refined("equation")))

    @serial_blas()
    def plot_data(self, kind: str = "scores", *, term: Hashable | None = None) -> Any:
        """What `plot` draws, as a record of `sdrbinary.reports.plots.data`."""
        data = PlotData(self._design, self._estimate, self._run.seed)
        kinds = {
            "scores": data.scores,
            "link": data.link,
            "terms": data.terms,
            "nomogram": data.nomogram,
            "loadings": data.loadings,
            "effect": lambda: effect_curve(self._scenarios(), term),
            "transforms": data.transforms,
            "scree": data.scree,
            "cv": data.cv,
            "dimension": lambda: data.evidence() or self.ladle(),
            "ladle": lambda: self.ladle(),
        }
        if (checks.choice("kind", kind, list(kinds)) == "effect") != (term is not None):
            raise ValueError(
                'plot("effect") needs the name of a variable as term, and no other kind takes one.'
            )
        return kinds[kind]()

    def plot(self, kind: str = "scores", ax: Any = None, *, term: Hashable | None = None) -> Any:
        """Draw a plot, and return the axes.

        The kinds are "scores", "link", "terms", "nomogram", "loadings", "effect" (of the variable `term`),
        "transforms", "scree", "cv", "dimension" and "ladle". "terms" has a panel for each index and each
        curve, so it takes and returns an array of axes.
        """
        return draw(self.plot_data(kind, term=term), ax)
