"""What a fit says about itself in words. The wording serves Python and R alike."""

import numpy as np

from sdrbinary.core.wording import count, listing, quoted, show
from sdrbinary.formats.labels import pvalue_text
from sdrbinary.formats.page import MODEL
from sdrbinary.inference.margins import Test
from sdrbinary.reports.records import (
    INSUFFICIENT,
    DataRecord,
    Facts,
    FitRecord,
    LikelihoodRecord,
    RivalRecord,
)
from sdrbinary.working.ladle import ALWAYS_REACHED

_CLOSE_LADLE = 1.15
_CLOSE_EVIDENCE = 1.0
_MOST_RIVALS = 3
_STRONG_EVIDENCE = 3.0
"""A log Bayes factor, of about 20 to 1."""
_FEW_EVENTS = 10
_MANY_TERMS = 15
"""More are hard to read, and to measure in practice."""
_DECISIVE = 0.001
"""Of the smallest p-value, after Bonferroni's correction."""


def p_is(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {pvalue_text(value)}"


def _class_facts(data: DataRecord) -> Facts:
    total = sum(data.class_counts)
    # Sums of sampling weights count nothing.
    counted = data.reading.kind != "sampling"
    shares = [
        f"{label}: " + (f"{number:,.10g} ({number / total:.1%})" if counted else f"{number / total:.1%}")
        for label, number in zip(data.classes, data.class_counts, strict=True)
    ]
    if len(shares) > 2:
        return ((f"Classes ({len(shares)})", "; ".join(shares)),)
    return (("Event", shares[1]), ("Other class", shares[0]))


def _study_facts(data: DataRecord) -> Facts:
    reading, lines = data.reading, []
    if data.weighted or reading.kind != "frequency":
        how = "stated" if reading.stated else "inferred"
        lines.append(("Weights", f"{reading.kind} ({how})"))
        lines.append(("Effective size", f"{reading.effective_size:,.0f}"))
    if data.n_strata is not None:
        lines.append(("Strata", f"{data.n_strata:,}"))
    if data.n_clusters is not None:
        lines.append(("Clusters", f"{data.n_clusters:,}"))
    if data.imputed:
        lines.append(("Imputed cells", f"{sum(data.imputed.values()):,}"))
    if data.offset is not None:
        lines.append(("Offset", data.offset))
    return tuple(lines)


def _sufficiency(fit: FitRecord) -> Test | None:
    test = fit.inference and fit.inference.sufficiency
    return test if test and test.df > 0 else None


def model_line(data: DataRecord, likelihood: LikelihoodRecord) -> str:
    """Such as "log odds = link(index) + curve(age)"."""
    parts = [f"link({', '.join(likelihood.indices)})" if likelihood.indices else "constant"]
    parts += [part.label for part in likelihood.parts if part.column is not None]
    parts += ["additive terms"] * any(part.is_additive for part in likelihood.parts)
    parts += ["adjusting terms"] * bool(likelihood.adjusted.columns) + ["offset"] * (data.offset is not None)
    shape = f"; {'straight' if likelihood.is_straight else 'curved'} link" * bool(likelihood.indices)
    return f"log odds = {' + '.join(parts)}{shape}"


def facts_of(fit: FitRecord) -> Facts:
    """The head of the summary."""
    data, n_terms = fit.data, len(set(fit.data.terms))
    predictors = f"{n_terms:,}" + f" ({len(data.columns):,} columns)" * (len(data.columns) != n_terms)
    if len(fit.selected) < n_terms:
        predictors += f", {len(fit.selected):,} selected"
    if fit.max_terms is not None:
        predictors += f" (max_terms={fit.max_terms})"
    rule = {"given": "given", "evidence": "by evidence", "ladle": "by the ladle"}[fit.d_rule]
    lines = [(MODEL, model_line(data, fit.likelihood))] if fit.likelihood else []
    lines += [
        ("Rows used", f"{data.n_used:,}"),
        ("Rows dropped", f"{data.n_rows - data.n_used:,}"),
        ("Response", data.response),
        ("Predictors", predictors),
        *_class_facts(data),
        ("Dimension d", f"{fit.d} ({rule})"),
        ("Converged", "yes" if fit.converged else "NO"),
    ]
    if likelihood := fit.likelihood:
        lines.append(("Log-likelihood", f"{likelihood.llf:,.1f} ({likelihood.freedom:.1f} df)"))
        lines.append(("AIC", f"{likelihood.aic:,.1f}"))
    lines += _study_facts(data)
    if likelihood and likelihood.monotone:
        lines.append(("Marginals", "monotone"))
    if test := _sufficiency(fit):
        lines.append(("Sufficiency test", f"{p_is(test.pvalue)} ({test.statistic:.1f} on {test.df:.4g} df)"))
    return tuple(lines)


def convergence_note(optimality: float) -> str:
    return (
        f"A solver stopped at its iteration cap before it converged, with a relative gap (gradient norm or "
        f"duality gap) of {optimality:.2g}. Raise max_iter or loosen tol."
    )


def _no_direction(fit: FitRecord) -> str:
    data = fit.data
    cause = "d = 0 was asked for" if fit.d_rule == "given" else "d = 0: no direction was found"
    outside = ["the adjusting terms"] if fit.likelihood and fit.likelihood.adjusted.columns else []
    outside += [] if data.offset is None else ["the offset"]
    if outside:
        return f"{cause}, so predict uses only {' and '.join(outside)}."
    if len(data.classes) > 2:
        return f"{cause}, so predict gives each class its base rate."
    return f"{cause}, so predict gives the base rate, {data.class_counts[1] / sum(data.class_counts):.3f}."


def _dimension_cautions(fit: FitRecord) -> list[str]:
    found = [_no_direction(fit)] if fit.d == 0 else []
    if fit.d_rule == "evidence" and fit.likelihood and fit.d in fit.likelihood.evidence:
        rivals = dict(fit.likelihood.evidence)
        chosen = rivals.pop(fit.d)
        if rivals and max(rivals.values()) > chosen - _CLOSE_EVIDENCE:
            found.append(f"The evidence for d = {max(rivals, key=rivals.__getitem__)} is about as strong.")
    if fit.d_rule == "ladle" and (ladle := fit.working.ladle) is not None:
        ranked = np.argsort(ladle, kind="stable")
        if len(ladle) > 1 and ladle[ranked[1]] < _CLOSE_LADLE * ladle[ranked[0]]:
            found.append(f"The ladle was close to choosing d = {ranked[1]}; see its plot.")
        if ALWAYS_REACHED <= fit.d == len(ladle) - 1 < fit.working.most_directions:
            found.append(f"d = {fit.d} is the largest that the ladle tries here, so there may be more.")
    return found


def _test_cautions(fit: FitRecord) -> list[str]:
    """Where the tests contradict the fit."""
    found, test = [], _sufficiency(fit)
    if test and fit.inference and fit.inference.interacting:
        found.append(
            f"The effect of {quoted(fit.inference.interacting)} seems to depend on the predictors "
            f"(sufficiency test, {p_is(test.pvalue)}), which an adjusting term cannot show. Make it a "
            "predictor, and use contrast."
        )
    elif test and test.pvalue < INSUFFICIENT and fit.max_terms is not None:
        found.append(
            f"The predictors say more than this short model (sufficiency test, {p_is(test.pvalue)}). "
            "term_path() shows how much it keeps."
        )
    elif test and test.pvalue < INSUFFICIENT:
        held = {0: "the base rate", 1: "this direction"}.get(fit.d, f"these {fit.d} directions")
        found.append(
            f"The predictors say more than {held} (sufficiency test, {p_is(test.pvalue)}). "
            f"Look at the fit with d = {fit.d + 1}."
        )
    tests, selected = fit.inference.tests if fit.inference else {}, set(fit.selected)
    needed = [term for term, t in tests.items() if term not in selected and t.pvalue * len(tests) < _DECISIVE]
    if needed and fit.max_terms is None:
        found.append(f"Left out of the fit, though decisively related to the response: {quoted(needed)}.")
    return found


def _data_cautions(fit: FitRecord) -> list[str]:
    data, found = fit.data, []
    if min(data.class_sizes) < _FEW_EVENTS:
        rarest = "rarer" if len(data.classes) == 2 else "rarest"
        size = count(round(min(data.class_sizes)), "row")
        verb = "has" if data.reading.kind == "frequency" else "is worth"
        found.append(f"The {rarest} class {verb} only {size}: trust this fit little.")
    if data.wide and fit.d:
        found.append(
            "There are no more distinct rows than predictor columns, so the training scores overstate "
            "how well the classes separate. Judge the fit on held-out rows."
        )
    elif fit.separated:
        found.append(
            "The first direction separates the classes perfectly. Many directions would, so the loadings "
            "reflect the penalty as well as the data."
        )
    return found


def cautions_of(fit: FitRecord) -> tuple[str, ...]:
    """What a reader should know before trusting the numbers."""
    stopped = [] if fit.converged else [convergence_note(fit.optimality)]
    adjusted = fit.likelihood.adjusted.cautions if fit.likelihood else ()
    of_model = *stopped, *_dimension_cautions(fit), *_test_cautions(fit), *adjusted
    return *of_model, *fit.data.notes, *_data_cautions(fit)


def _weight_remarks(data: DataRecord) -> list[str]:
    found, reading = [], data.reading
    if weightless := data.n_rows - data.n_used - data.n_missing:
        found.append(f"Left out {count(weightless, 'row')} of weight zero.")
    if reading.kind == "copies":
        found.append(
            "Rows repeat as copies do, not as separate observations would, so each distinct row counts once. "
            'If they are separate, say weight_type="frequency".'
        )
    elif data.weighted and not reading.stated:
        other = "sampling" if reading.kind == "frequency" else "frequency"
        read = "counts of rows" if reading.kind == "frequency" else "sampling weights, whose scale is ignored"
        found.append(f'The weights were read as {read}. If that is wrong, say weight_type="{other}".')
    return found


def _rival_in_words(rival: RivalRecord, d: int) -> str:
    gained = [name for name in rival.gained if name not in rival.curved]
    changes = {
        "without": rival.lost,
        "with": gained,
        "with a curve in": rival.curved,
        "with no curve in": rival.straightened,
    }
    said = [f"{words} {listing(map(show, names), most=3)}" for words, names in changes.items() if names]
    return " and ".join([f"with d = {rival.d}"] * (rival.d != d) + said)


def _model_remarks(fit: FitRecord, likelihood: LikelihoodRecord) -> list[str]:
    close = [rival for rival in likelihood.rivals if rival.behind < _CLOSE_EVIDENCE][:_MOST_RIVALS]
    found = []
    if close:
        others = "; or ".join(_rival_in_words(rival, fit.d) for rival in close)
        found.append(f"Nearly as likely is the model {others}. stability() shows how firm the choice is.")
    if len(fit.selected) > _MANY_TERMS and fit.max_terms is None:
        found.append(
            f"The fit uses {len(fit.selected):,} terms. term_path() shows how much a few of them keep, and "
            "max_terms gives that shorter model."
        )
    if likelihood.monotone_evidence > _STRONG_EVIDENCE and not likelihood.monotone:
        found.append(
            'Transforms of the predictors would fit better, so marginals="monotone" is worth trying (log '
            f"Bayes factor about {likelihood.monotone_evidence:.0f})."
        )
    return found


def remarks_of(fit: FitRecord) -> tuple[str, ...]:
    """How the table was read, what was approximated, and what else to try."""
    found = _weight_remarks(fit.data)
    if fit.data.imputed:
        cells = listing((f"{name}: {number:,}" for name, number in fit.data.imputed.items()), most=6)
        found.append(f"Missing cells were imputed ({cells}).")
    if fit.data.ordered and len(fit.data.classes) > 2:
        found.append(
            "The response is ordered, but the fit ignores that order: it treats the classes as labels."
        )
    found += fit.notes
    if fit.likelihood:
        found += _model_remarks(fit, fit.likelihood)
    return tuple(dict.fromkeys(found))


def notes_of(fit: FitRecord) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*cautions_of(fit), *remarks_of(fit)]))


def inference_note(fit: FitRecord) -> str:
    """Where the standard errors come from, and what they are conditional on."""
    if fit.inference is None:
        source = "" if fit.likelihood else "bootstrap "
        return f"The summary's option tests adds {source}standard errors and tests."
    if fit.inference.n_boot is None:
        source, held = "Errors", "the selected predictors"
    else:
        source = f"Errors and tests are from {fit.inference.n_boot} bootstrap resamples, and"
        held = "the tuning"
    errors = f"{source} are conditional on d and on {held}. " if fit.combinations else ""
    if fit.combinations and fit.d == fit.loadings.any(axis=1).sum():
        errors += "They are zero, since the directions span every column in use. "
    counts = {"strata": fit.data.n_strata, "clusters": fit.data.n_clusters}
    groups = " and the ".join(name for name, number in counts.items() if number is not None)
    design = f" All allow for the {groups}." if groups else ""
    return f"{errors}Each test asks whether a predictor is needed, given the rest.{design}"
