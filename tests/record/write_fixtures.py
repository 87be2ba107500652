"""Writes the fixtures of the record's current version: ``python -m tests.record.write_fixtures``.

It needs R and rpy2. Run it again whenever the fields of a version change before its release, and never after:
the fixtures of a released version show that its files stay readable.
"""

import warnings

import numpy as np
import pandas as pd

import sdrbinary as sdr
from sdrbinary.r_compat import R_PACKAGE
from sdrbinary.record.fields import FORMAT_VERSION

FIT = R_PACKAGE / "inst" / "extdata" / f"version-{FORMAT_VERSION}"
ANSWERS = R_PACKAGE / "tests" / "testthat" / f"version-{FORMAT_VERSION}.csv"


def table(n=2500):
    """A product, a wave in a skewed column, a factor that adds, a dose with gaps, and a code among the a."""
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.standard_normal((n, 4)), columns=["a", "b", "wavy", "idle"]).assign(
        dose=rng.uniform(0, 4, n),
        site=rng.choice(["north", "south", "west"], n),
        treated=rng.integers(0, 2, n),
        years=rng.uniform(0.5, 2, n),
    )
    log_odds = frame.eval("2 * a * b + 2 * sin(3 * wavy) + 0.5 * (dose - 2) + treated + log(years) - 1")
    log_odds += 1.5 * (frame["site"] == "south")
    frame["y"] = np.where(log_odds + rng.logistic(size=n) > 0, "relapse", "well")
    frame["wavy"] = np.exp(frame["wavy"] / 2)
    frame.loc[1:100, "dose"], frame.loc[7:30, "a"] = np.nan, 99.0
    return frame


if __name__ == "__main__":
    warnings.simplefilter("ignore", sdr.DataWarning)
    formula = "y ~ a + b + wavy + idle + bs(dose, df=4) + site + offset(log(years))"
    fit = sdr.wopg(formula, table(), adjust="treated", missing="impute", event="relapse")
    risk = fit._estimate.risk
    assert fit.smooths and risk.additive.any() and risk.recoding.tails and "bs(dose, df=4)" in fit.selected
    fit.save(FIT.with_suffix(".json"))
    fit.to_rds(FIT.with_suffix(".rds"), rows=False)
    rows = table().iloc[[0, 1, 7, 200, 300, 400, 500, 600]].drop(columns=["y", "idle"])
    lower, upper = fit.get_prediction(rows).conf_int().T
    answers = rows.join(fit.transform(rows)).assign(fit=fit.predict(rows), lwr=lower, upr=upper)
    answers.to_csv(ANSWERS, float_format="%.17g")
