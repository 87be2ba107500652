"""Real tables fit as pandas reads them."""

import contextlib
from operator import attrgetter, methodcaller

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sdrbinary as sdr
from tests.tables import real_table

# The rows used, the number of terms, and the warning that is due.
TABLES = {
    "coimbra": (116, 9, None),
    "swiss_banknote": (200, 6, None),
    "saheart": (462, 9, None),
    "pima_na": (392, 8, "Dropped 376 of 768"),
    "ionosphere": (351, 34, "'V2'"),
    "sonar": (208, 60, None),
    "german_credit": (1000, 20, None),
    "phoneme": (5404, 5, None),
    "magic_gamma": (19020, 10, None),
    "mammography": (11183, 6, None),
    "colon_alon": (62, 2000, None),
}


@pytest.mark.filterwarnings("error::UserWarning", "ignore:Far outside")  # as a dropped row may be
@pytest.mark.parametrize(
    ("name", "refine"),
    [(name, True) for name in TABLES]
    + [(name, False) for name in ("coimbra", "swiss_banknote", "ionosphere", "mammography", "colon_alon")],
)
def test_it_fits_with_a_dot(name, refine):
    frame, (n_rows, n_terms, warning) = real_table(name), TABLES[name]
    response = frame.columns[-1]
    with pytest.warns(sdr.DataWarning, match=warning) if warning else contextlib.nullcontext():
        fit = sdr.wopg(f"{response} ~ .", frame, **({} if refine else {"refine": False, "d": 2}))
    probability = fit.predict(frame).dropna()
    assert (fit.nobs, len(probability), len(set(fit._design.terms))) == (n_rows, n_rows, n_terms)
    assert fit.d > 0
    assert roc_auc_score(frame[response][probability.index] == fit.classes[1], probability) > 0.7
    assert "nan" not in str(fit.summary()).split()
    if refine:
        assert np.array_equal(np.isfinite(fit.bse).all(axis=1), fit.params.any(axis=1))
        assert fit.coordinate_tests()["pvalue"].between(0, 1).all()


@pytest.mark.filterwarnings("ignore:Far outside")
def test_rare_events_are_ranked_better_than_by_logistic_regression():
    frame = real_table("mammography")
    train, test, y_train, y_test = train_test_split(
        frame.drop(columns="y"), frame["y"], test_size=0.5, stratify=frame["y"], random_state=0
    )
    ours, logistic = (
        roc_auc_score(y_test, model.fit(train, y_train).predict_proba(test)[:, 1])
        for model in (sdr.WOPG(), make_pipeline(StandardScaler(), LogisticRegression()))
    )
    assert ours > logistic


@pytest.mark.filterwarnings("ignore:Far outside")
def test_a_wide_table_is_classified_about_as_well_as_by_ridge_logistic_regression():
    frame = real_table("colon_alon")
    ridge = GridSearchCV(LogisticRegression(), {"C": np.logspace(-3, 1, 5)}, cv=3, scoring="neg_log_loss")
    splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    ours, theirs = (
        1
        - cross_val_score(
            model, frame.drop(columns="y").to_numpy(), frame["y"], cv=splits, scoring="accuracy"
        ).mean()
        for model in (sdr.WOPG(), make_pipeline(StandardScaler(), ridge))
    )
    assert ours <= theirs + 0.05


@pytest.mark.parametrize("name", ["saheart", "swiss_banknote", "german_credit", "phoneme"])
@pytest.mark.parametrize("refine", [True, False])
def test_other_units_print_the_same_answer(name, refine):
    """Other units round differently, as another processor does. These tables are full of ties."""
    table = real_table(name).sample(frac=1, random_state=0).iloc[:600]
    numbers, rng = table.drop(columns="y").select_dtypes("number"), np.random.default_rng(0)
    scales, shifts = 10 ** rng.uniform(-3, 3, numbers.shape[1]), rng.normal(size=numbers.shape[1])
    rescaled = table.assign(**((numbers + shifts * numbers.std()) * scales))
    fits = [sdr.wopg("y ~ .", each, refine=refine, d=None if refine else 1) for each in (table, rescaled)]
    figures = [attrgetter("loadings"), methodcaller("predict")]
    if refine:
        figures += [attrgetter("loadings_se"), lambda fit: fit.coordinate_tests()["pvalue"]]
    for figure in figures:
        np.testing.assert_allclose(*map(figure, fits), rtol=0, atol=5e-4)  # half of the last digit printed
