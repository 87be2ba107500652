"""What a fit says about itself in words, for the summary in Python and in R."""

from typing import TYPE_CHECKING

import numpy as np

from sdrbinary.core.wording import count

if TYPE_CHECKING:
    from sdrbinary.api.results import Results

_CLOSE_LADLE = 1.15
_CLOSE_EVIDENCE = 1.0
_FEW_EVENTS = 10


def facts(fit: "Results") -> tuple[tuple[str, str], ...]:
    design, (other, event) = fit.design, fit.design.classes
    n_terms, total = len(set(design.terms)), design.sample.total
    shares = [f"{number:,.10g} ({number / total:.1%})" for number in design.class_counts]
    predictors = f"{n_terms:,}" + (
        f" ({len(design.names):,} columns)" if len(design.names) != n_terms else ""
    )
    rule = {"given": "given", "evidence": "by evidence", "ladle": "by the ladle"}[fit.d_rule]
    lines = [
        ("Response", design.response),
        ("Event", f"{event}: {shares[1]}"),
        ("Other class", f"{other}: {shares[0]}"),
        ("Rows used", f"{fit.nobs:,}" + (f" (total weight {total:,.10g})" if design.weighted else "")),
        ("Rows dropped", f"{design.n_rows - fit.nobs:,}"),
        (
            "Predictors",
            predictors + (f", {len(fit.selected):,} selected" if len(fit.selected) < n_terms else ""),
        ),
        ("Dimension d", f"{fit.d} ({rule})"),
        *fit.working.settings,
        ("Converged", "yes" if fit.converged else "NO"),
    ]
    return tuple(lines)


def convergence_note(fit: "Results") -> str:
    return (
        f"A solver stopped at its iteration cap before it converged, with a relative gap (gradient norm or "
        f"duality gap) of {fit.optimality:.2g}. Raise max_iter or loosen tol."
    )


def _dimension_notes(fit: "Results") -> list[str]:
    found = []
    if fit.d == 0:
        cause = "d = 0 was asked for" if fit.d_rule == "given" else "d = 0: no direction was found"
        found.append(
            f"{cause}, so the response is treated as unrelated to the predictors, and predict gives the base "
            f"rate, {fit.design.sample.event_rate:.3f}."
        )
    if fit.d_rule == "evidence" and fit.evidence is not None and fit.d in fit.evidence.index:
        rivals = fit.evidence.drop(fit.d)
        if (rivals > fit.evidence[fit.d] - _CLOSE_EVIDENCE).any():
            found.append(f"The evidence for d = {rivals.idxmax()} is about as strong.")
    if fit.d_rule == "ladle" and fit.deciding_ladle is not None:
        ranked = fit.deciding_ladle.table["ladle"].sort_values(kind="stable")
        if len(ranked) > 1 and ranked.iloc[1] < _CLOSE_LADLE * ranked.iloc[0]:
            found.append(f"The ladle was close to choosing d = {ranked.index[1]}; see plot('ladle').")
        if (
            fit.d == len(ranked) - 1 < min(fit.design.sample.x.shape[1], fit.working.max_dimension or np.inf)
            and fit.d
        ):
            found.append(f"d = {fit.d} is the largest that the ladle tries here, so there may be more.")
    return found


def _data_notes(fit: "Results") -> list[str]:
    design, found = fit.design, []
    unweighted = design.n_rows - fit.nobs - design.n_missing
    if unweighted:
        found.append(f"Left out {count(unweighted, 'row')} of weight zero.")
    if min(design.class_counts) < _FEW_EVENTS:
        found.append(
            f"The rarer class has only {count(min(design.class_counts), 'row')}: trust this fit little."
        )
    if design.sample.x.shape[1] >= len(design.sample.y):
        found.append(
            "There are no more distinct rows than predictor columns, so the training scores overstate "
            "how well the classes separate. Judge the fit on held-out rows."
        )
    elif fit.d > 0:
        scores, y = design.sample.x @ fit._basis[:, 0], design.sample.y
        low, high = sorted((scores[y > 0], scores[y < 0]), key=np.min)
        if low.max() < high.min():
            found.append(
                "The first direction separates the classes perfectly. Many directions would, so the loadings "
                "reflect the penalty as well as the data."
            )
    return found


def notes(fit: "Results") -> tuple[str, ...]:
    found = [] if fit.converged else [convergence_note(fit)]
    found += [*_dimension_notes(fit), *fit.design.notes, *_data_notes(fit), *fit.working.notes]
    return tuple(dict.fromkeys([*found, *(fit.refinement.notes if fit.refinement else ())]))


def inference_note(fit: "Results", tests: bool) -> str:
    """Where the standard errors come from, and what they are conditional on."""
    if not tests:
        source = "" if fit.refinement else "bootstrap "
        return f"summary(tests=True) adds {source}standard errors and tests."
    if fit.refinement is None:
        source, held = f"{fit._default_bootstrap.n_boot} bootstrap resamples", "the tuning"
    else:
        source, held = "the likelihood", "the selected predictors"
    return (
        f"Standard errors and tests are from {source}; errors and intervals are conditional on d and on "
        f"{held}. Each test asks whether a predictor is needed, given the rest."
    )
