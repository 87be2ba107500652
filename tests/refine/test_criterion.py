"""The criterion stands alone: the search changes which model is found, and never what a model is worth."""

from pathlib import Path

import numpy as np
import pytest

import sdrbinary as sdr
from sdrbinary.refine import control
from sdrbinary.refine.model.fitting import Model, expansions
from sdrbinary.refine.model.problem import Problem
from tests.tables import varying_slope_and_wave


def criterion_afresh(refinement):
    """Of the fitted parameters and variances, from the rows up."""
    model, source = refinement.model, refinement.source
    problem = Problem.of(source, select=True, standardized=True, monotone=model.form.transforms is not None)
    rows = problem.rows(source)
    return Model.at(expansions(rows, [model.point])[0], model.prior, rows.total, problem.criterion).criterion


@pytest.fixture(scope="module", params=["linear", "monotone"])
def refinement(request):
    return sdr.wopg("y ~ .", varying_slope_and_wave(n=800), marginals=request.param)._estimate.refinement


def test_a_models_criterion_does_not_depend_on_the_search_that_found_it(refinement):
    assert criterion_afresh(refinement) == pytest.approx(refinement.model.criterion, abs=1e-8)


def test_each_dimension_after_the_first_has_its_price(refinement, monkeypatch):
    monkeypatch.setattr(control, "DIMENSION_PRICE", control.DIMENSION_PRICE + 1)
    assert refinement.d > 1
    assert criterion_afresh(refinement) == pytest.approx(refinement.model.criterion - (refinement.d - 1))


def test_the_pace_holds_back_every_variance_so_that_none_can_swing_for_ever(refinement):
    model = refinement.model
    elsewhere = model.point.moved(np.random.default_rng(0).normal(0, 0.1, model.point.size))

    def changes(pace):
        old, new = model.prior, model.laplace.updated_prior(elsewhere, pace)
        parts = ("counts", "relevance", "power")
        return np.r_[
            new.coefficients.logs - old.coefficients.logs,
            np.hstack([getattr(new.loadings, part) - getattr(old.loadings, part) for part in parts]),
        ]

    assert np.abs(changes(1.0)).max() > 0.01
    np.testing.assert_allclose(changes(0.0), 0, atol=1e-10)


def test_the_model_imports_nothing_of_the_search():
    sources = [path.read_text() for path in (Path(control.__file__).parent / "model").glob("*.py")]
    assert sources and not any("refine.search" in source for source in sources)
