"""From a table and checked options to an estimate."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sdrbinary.api.options import Options
from sdrbinary.core import checks
from sdrbinary.core.conditions import warn_of
from sdrbinary.core.progress import Report
from sdrbinary.core.threads import serial_blas
from sdrbinary.dask import PartitionedTable, partitioned_design
from sdrbinary.design import Design, Table, build_design
from sdrbinary.inference.estimates import Estimate, RefinedEstimate, unrefined_estimate
from sdrbinary.refine import bulk_scales, fit_refined
from sdrbinary.validation.parts import Fitter
from sdrbinary.working import competitors
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.published import fit_published
from sdrbinary.working.settings import Settings

_COMPETITORS: dict[str, Callable[..., WorkingFit]] = {
    "sir": competitors.fit_sir,
    "save": competitors.fit_save,
    "dr": competitors.fit_dr,
    "phd": competitors.fit_phd,
    "pre": competitors.fit_pre,
    "pwsvm": competitors.fit_pwsvm,
}


@serial_blas()
def _design(table: Table | PartitionedTable, options: Options) -> Design:
    how = {name: getattr(options, name) for name in ("standardize", "missing", "weight_type")}
    if isinstance(table, PartitionedTable):
        design: Design = partitioned_design(table, **how)
    else:
        terms = table.asked
        asked = {"adjust": terms.adjusting, "keep": terms.keep, "offset": terms.all_offsets}
        options.require_refinement([name for name, parts in asked.items() if parts])
        design = build_design(table, **how)
    if not (options.refine and options.standardize) or options.marginals == "monotone":
        return design
    # A few far cells must not inflate a column's scale, and with it the size of its loading.
    return design.rescaled(bulk_scales(design.source))


def prepare(table: Table | PartitionedTable, options: Options) -> Design:
    """The design, after a warning for each of its cautions."""
    design = _design(table, options)
    for caution in design.cautions:
        warn_of(caution)
    return design


@serial_blas()
def estimate_of(design: Design, options: Options, report: Report | None = None) -> Estimate:
    sample, own, seed = design.sample, options.own, options.run.seed
    d = None if options.d is None else checks.dimension(options.d, design.varies)
    if options.estimator == "wopg":
        theta = checks.penalty_factors(own.get("theta"), design.varies)
        settings = replace(Settings(**own), theta=theta, seed=seed)
        if options.refine:
            refinement = fit_refined(
                design.source,
                settings,
                d,
                select=options.select,
                standardized=options.standardize,
                monotone=options.marginals == "monotone",
                max_terms=options.max_terms,
                report=report,
            )
            return RefinedEstimate(sample, refinement, "evidence" if d is None else "given")
        working = fit_published(sample, settings, d)
    else:
        working = _COMPETITORS[options.estimator](
            sample, **own, **{"seed": seed} if options.estimator == "pre" else {}
        )
    if d is not None:
        d = checks.dimension(d, design.varies, working.max_dimension, working.name)
    return unrefined_estimate(sample, working, d, options.run)


def _estimate_of_part(options: Options, trained: Design) -> Estimate:
    """On one worker and with no bar, since the parts have those. A part may have fewer columns than d."""
    d = options.d and min(options.d, trained.sample.x.shape[1])
    return estimate_of(trained, replace(options, d=d, run=checks.Run(options.run.seed, 1, False)))


def refit_of(options: Options, name: str = "") -> Fitter:
    """How validation repeats a fit with these options."""
    estimate = partial(_estimate_of_part, options)
    return Fitter(name or options.estimator, options.standardize, options.missing, options.run.seed, estimate)
