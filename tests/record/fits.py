"""Fits with every kind of part that a record holds."""

from functools import cache

import numpy as np
import pandas as pd

import sdrbinary as sdr
from tests.r_tools import PREDICTORS, study
from tests.tables import varying_slope_and_wave

UNREFINED = ("sir", "save", "phd", "dr", "pre", "pwsvm")


def with_added_factors(n=1500, seed=0, classes=2):
    """A product of two numbers, and two factors that only add to the log odds."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, 2)), columns=["a", "b"])
    first, second = rng.integers(0, 4, n), rng.integers(0, 6, n)
    latent = 2.5 * frame["a"] * frame["b"] + 0.8 * (first - 1.5) + 1.5 * (second % 2) + rng.logistic(size=n)
    labels = np.array(list("uvwxyz"))
    return frame.assign(g=labels[first], h=labels[second], y=np.digitize(latent, [0.7, 2.5][: classes - 1]))


def wide(n, p=90, seed=0, classes=2):
    """Skewed columns with a common factor, which is all that the response depends on."""
    rng = np.random.default_rng(seed)
    common = rng.standard_normal(n)
    frame = pd.DataFrame(np.exp((rng.standard_normal((n, p)) + common[:, None]) / 3)).add_prefix("x")
    return frame.assign(y=np.digitize(3 * common + rng.logistic(size=n), [-1, 1.5][: classes - 1]))


def _of_wide(n, classes=2, **options):
    return lambda: (sdr.wopg("y ~ .", wide(n, classes=classes), **options), wide(20, seed=1))


def _of_study(formula=f"y ~ {PREDICTORS}", estimator="wopg", **options):
    return lambda: (getattr(sdr, estimator)(formula, study(), **options), study(60, seed=1))


def _of_table(table, formula="y ~ .", **options):
    return lambda: (sdr.wopg(formula, table(), **options), table().iloc[::25])


_CASES = {
    "default": _of_study(),
    "no direction": _of_study(d=0, adjust="treated"),
    "study": _of_study(cluster="patient", weights="w", adjust="~ treated * c", offset="time", keep="g"),
    "imputed": _of_study(missing="impute", adjust=["g"], d=1),
    "monotone": _of_study(marginals="monotone", d=1),
    "splines": _of_study("y ~ bs(a, df=5) + cr(b, df=4) + poly(c, 2) + np.log(size):g", d=1, select=False),
    "classes": _of_study(f"grade ~ {PREDICTORS}", adjust=["treated"], d=2, missing="impute"),
    "few terms": _of_study(max_terms=2, event=0),
    "smooth": _of_table(varying_slope_and_wave),
    "additive": _of_table(with_added_factors),
    "additive classes": _of_table(lambda: with_added_factors(classes=3)),
    "wide": _of_wide(50),
    "nearly wide classes": _of_wide(110, 3, d=2, select=False, marginals="monotone", adjust="x0"),
    "paper": _of_study(refine=False, d=1),
    **{name: _of_study(estimator=name, d=1) for name in UNREFINED},
}
CASES = list(_CASES)


@cache
def case(name):
    """The fit, and new rows for it, of which some have gaps."""
    return _CASES[name]()


def numbers_of(fit, rows):
    """Scores, risks, and for a refined fit their errors and limits."""
    found = [fit.transform(rows), fit.predict(rows)]
    if fit.evidence is not None:
        prediction = fit.get_prediction(rows)
        found += [prediction.se, prediction.conf_int()[:, 0], prediction.conf_int()[:, 1]]
    return np.concatenate([np.asarray(part, dtype=float).ravel(order="F") for part in found])


def assert_alike(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-12, rtol=1e-12)
