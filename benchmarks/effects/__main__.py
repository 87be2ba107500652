"""The coverage of effects and the level of tests, where selection, shrinkage or the model could mislead.

python -m benchmarks.effects

The designs on real predictors need SDRBINARY_DATA.
"""

import warnings
from collections.abc import Callable
from functools import partial

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, Trials, data_folder, run_trials
from benchmarks.effects import confounding, levels, populations, precision, shapes, surveys


def quietly(trial: Callable[[Generator], Figures], rng: Generator) -> Figures:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        return trial(rng)


_REAL = ("saheart", "german_credit", "ionosphere") if data_folder() else ()
_DESIGNS: dict[str, Callable[[Generator], Figures]] = {
    "plain logistic": partial(precision.plain, 0.7),
    "plain logistic, strongly confounded": partial(precision.plain, 1.3),
    "a rare marker": shapes.rare_marker,
    "a needless factor with rare levels": shapes.rare_levels,
    **{f"a faint curve, {size}": partial(shapes.faint_curve, size) for size in (0.1, 0.2)},
    "a modified effect": populations.modified,
    "a product confounds": confounding.product_confounds,
    **{
        f"30 confounders in {n} × {p}": partial(confounding.many_confounders, n, p)
        for n, p in ((400, 100), (300, 200), (300, 400))
    },
    **{
        f"{count} of 20 clusters exposed": partial(surveys.exposed_clusters, count) for count in (1, 2, 3, 10)
    },
    "a survey of 15 strata": partial(surveys.survey, 15),
    "a survey of 15 uneven clusters": surveys.uneven_survey,
    "subgroups alike": partial(populations.subgroups, 0),
    "subgroups that differ": partial(populations.subgroups, 0.8),
    **{f"link: {link}": partial(shapes.curved, link) for link in shapes.LINKS},
    "three classes": shapes.three_classes,
    **{f"planted in {name}": partial(confounding.planted, name) for name in _REAL},
    **{f"needless in {name}": partial(levels.needless_on_real, name) for name in _REAL},
    **{f"a proxy by its {kind}": partial(levels.proxy, kind) for kind in ("mean", "spread")},
    **{f"level on model {model}": partial(levels.paper_level, model) for model in ("I", "III", "V")},
    "power": precision.power,
    **{
        f"a number follows {shape}": partial(confounding.confounded_number, shape, 600)
        for shape in confounding.CONFOUNDERS
    },
    **{f"shape: {shape}": partial(shapes.missed_shape, shape) for shape in shapes.SHAPES},
    "an exposure with gaps": confounding.exposure_with_gaps,
    "five new rows": partial(populations.new_rows, 5, 0),
    "500 new rows, with another effect": partial(populations.new_rows, 500, 0.25),
    "groups outside the fit": populations.outside_groups,
    "a population's risk": surveys.population_risk,
    "max_terms": confounding.few_terms,
    "additive factors": confounding.additive_factors,
    **{f"ratio if lognormal, {spread}": partial(precision.skewed, spread) for spread in (0.5, 1)},
    **{
        f"cost at {n} × {p}": partial(precision.cost, n, p) for n, p in ((500, 10), (5000, 20), (100_000, 10))
    },
}
TRIALS: Trials = {
    name: (partial(quietly, trial), {"cost": 0.025, "ratio": 0.1}.get(name.split()[0], 1))
    for name, trial in _DESIGNS.items()
}

if __name__ == "__main__":
    run_trials(__doc__, "Effects and tests", TRIALS, first_key=900, replicates=200)
