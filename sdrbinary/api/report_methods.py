"""The methods of a fit that print it and draw it."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from sdrbinary.api.effect_methods import EffectMethods
from sdrbinary.api.scoring_methods import ScoringMethods
from sdrbinary.api.uncertainty_methods import UncertaintyMethods
from sdrbinary.core import checks
from sdrbinary.core.threads import serial_blas
from sdrbinary.formats.printed import as_summary
from sdrbinary.reports import description
from sdrbinary.reports.annotations import Annotations
from sdrbinary.reports.equation import Equation
from sdrbinary.reports.equation_tables import equation_record
from sdrbinary.reports.nomogram import nomogram
from sdrbinary.reports.notes import notes_of
from sdrbinary.reports.parts import ModelParts
from sdrbinary.reports.plots.choices import CrossValidation, Evidence, Scree, TermPath
from sdrbinary.reports.plots.directions import Loadings, TransformCurves
from sdrbinary.reports.plots.risks import EffectCurve
from sdrbinary.reports.plots.style import NO_DIRECTION
from sdrbinary.reports.records import FitRecord
from sdrbinary.reports.row_plots import RowPlots
from sdrbinary.reports.summary import summary_of
from sdrbinary.reports.term_panels import term_panels

if TYPE_CHECKING:
    from sdrbinary.formats.statsmodels import PageSummary


_OF_ROWS = ("scores", "link", "biplot")
_OF_MODEL: dict[str, Callable[[Any], Any]] = {
    "terms": lambda fit: term_panels(fit._design, fit._estimate),
    "nomogram": lambda fit: nomogram(fit._design, fit._estimate),
    "loadings": lambda fit: Loadings.of(fit._design, fit._estimate),
    "transforms": lambda fit: TransformCurves.of(fit._design, fit._estimate),
    "path": lambda fit: TermPath.of(fit.term_path()),
    "scree": lambda fit: Scree.of(fit._design, fit._estimate),
    "cv": lambda fit: CrossValidation.of(fit._design, fit._estimate),
    "dimension": lambda fit: Evidence.of(fit._estimate) or fit.ladle(),
    "ladle": lambda fit: fit.ladle(),
}
"""The record of each plot that takes no options."""
PLOT_KINDS = (*_OF_ROWS, "effect", *_OF_MODEL)


def _check_plot_options(kind: str, term: Hashable | None, held_out: bool, **of_rows: Any) -> None:
    if (checks.choice("kind", kind, PLOT_KINDS) == "effect") != (term is not None):
        raise ValueError('plot("effect") needs the name of a variable as term, and no other kind takes one.')
    given = [name for name, value in of_rows.items() if value is not None]
    given += ["held_out"] * (not checks.flag("held_out", held_out))
    if given and kind not in _OF_ROWS:
        raise ValueError(
            f'{given[0]} is for the plots of the rows, "scores", "link" and "biplot"; not for "{kind}".'
        )


class ReportMethods(EffectMethods, UncertaintyMethods, ScoringMethods):
    @serial_blas()
    def record(self, tests: bool | None = None) -> FitRecord:
        """Give the text, numbers and arrays that the summary is written from.

        Parameters
        ----------
        tests : bool, optional
            Whether it has errors and tests. By default it does, unless they need a bootstrap.

        Returns
        -------
        FitRecord
            Frozen dataclasses that hold no row of the table.
        """
        has_tests = self._estimate.n_boot is None if tests is None else checks.flag("tests", tests)
        max_terms = self._options.max_terms
        return description.fit_record(self._design, self._estimate, has_tests, self._correlations, max_terms)

    @property
    def notes(self) -> tuple[str, ...]:
        """The summary's cautions, and then what was set aside or approximated."""
        return notes_of(self.record())

    def summary(self, *, tests: bool | None = None, max_rows: int | None = 60) -> "PageSummary":
        """Describe the fit: its model, its loadings and correlations, its tests, and what calls for care.

        Parameters
        ----------
        tests : bool, optional
            Whether to add standard errors and tests. By default a refined fit has them, and another does not,
            since it needs a bootstrap.
        max_rows : int or None, default 60
            Past so many columns, only the 20 with the largest loadings are shown, and past so many levels the
            factors' tables are cut. None shows all.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            It has ``as_text()``, ``as_html()``, ``as_latex()`` and ``as_csv()``.

        Examples
        --------
        >>> y, X, _ = sdr.datasets.make_model("I", 200, 5, random_state=0)
        >>> "Loadings" in sdr.wopg(y, X, d=1).summary().as_text()
        True
        """
        max_rows = checks.whole_or_none("max_rows", max_rows, 1)
        return as_summary(summary_of(self.record(tests), max_rows))

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    @serial_blas()
    def equation(self) -> Equation:
        """Give the model as tables in the original units, from which a reader can work out a row's risk.

        Returns
        -------
        Equation
            It prints the tables with instructions, and its ``predict`` uses them alone.

        Raises
        ------
        ValueError
            If the fit is not refined, or has a curved link of more than two indices.

        Examples
        --------
        >>> y, X, _ = sdr.datasets.make_model("I", 200, 5, random_state=0)
        >>> fit = sdr.wopg(y, X, d=1)
        >>> bool(abs(fit.equation().predict() - fit.predict()).max() < 0.02)
        True
        """
        parts = ModelParts(self._design, self._estimate.refined("equation"))
        return Equation(equation_record(parts), self._design)

    @serial_blas()
    def plot_data(
        self,
        kind: str = "scores",
        *,
        term: Hashable | None = None,
        data: Any = None,
        color: Any = None,
        labels: Any = None,
        held_out: bool = True,
    ) -> Any:
        """Give the numbers that `plot` draws.

        Parameters
        ----------
        kind, term, data, color, labels, held_out
            As for `plot`.

        Returns
        -------
        object
            A frozen record of arrays and text, from a module of `sdrbinary.reports.plots`.
        """
        _check_plot_options(kind, term, data=data, color=color, labels=labels, held_out=held_out)
        if kind in _OF_MODEL:
            return _OF_MODEL[kind](self)
        if kind == "effect":
            return EffectCurve.of(self._scenarios(), term)
        if not self._estimate.d:
            return NO_DIRECTION
        rows = RowPlots(self._held_out, Annotations(self._design, data, color, labels), is_held_out=held_out)
        return rows.biplot(self._correlations) if kind == "biplot" else getattr(rows, kind)()

    def plot(
        self,
        kind: str = "scores",
        ax: Any = None,
        *,
        term: Hashable | None = None,
        data: Any = None,
        color: Any = None,
        labels: Any = None,
        held_out: bool = True,
    ) -> Any:
        """Draw a plot.

        Parameters
        ----------
        kind : str, default "scores"
            Of the rows: "scores", "biplot" (with arrows for the most correlated columns) or "link" (with the
            fitted risk). Of the model: "terms", "nomogram", "loadings", "effect" or "transforms". Of its
            choices: "path", "dimension", "ladle", "scree" or "cv".
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, on a new figure. "terms" has several panels, so it takes as many axes,
            or one to be divided.
        term : str, optional
            The variable of "effect".
        data : table, optional
            New rows to add to a plot of the rows, as stars. If they hold the response, it colours them.
        color : str or array_like, optional
            Colours a plot of the rows by a column of the table, or by a value for each row.
        labels : bool, str or array_like, optional
            Names the rows of such a plot: True for their index, a column, a value or a flag for each row, or
            a list of some rows' index labels. A name that would cover another is left out.
        held_out : bool, default True
            Whether a plot of the rows shows ``transform(held_out=True)``. The training scores need no refits,
            but they separate the classes better than new rows would.

        Returns
        -------
        matplotlib.axes.Axes
            For "terms", an array of them.

        Examples
        --------
        >>> y, X, _ = sdr.datasets.make_model("I", 200, 5, random_state=0)
        >>> ax = sdr.wopg(y, X, d=1).plot("biplot")
        >>> "held-out" in ax.get_xlabel()
        True
        """
        return self.plot_data(kind, term=term, data=data, color=color, labels=labels, held_out=held_out).plot(
            ax
        )
