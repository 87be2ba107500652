"""The criterion stands alone: the search changes which model is found, and never what a model is worth."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import sdrbinary as sdr
from sdrbinary.refine import control
from sdrbinary.refine.model.fitting import Model, expansions
from sdrbinary.refine.model.problem import Problem
from tests.tables import varying_slope_and_wave

SOURCE = Path(control.__file__)
SECTIONS = {
    section.split()[0].rstrip(".") + " " + section.split()[1].rstrip("."): re.findall(
        r"^([A-Z_]+) =", section, re.M
    )
    for section in SOURCE.read_text().split("\n# ")[1:]
}


def criterion_afresh(refinement):
    """Of the fitted parameters and variances, from the rows up."""
    model, source = refinement.model, refinement.source
    problem = Problem.of(source, select=True, standardized=True, monotone=model.form.transforms is not None)
    rows = problem.rows(source)
    return Model.at(expansions(rows, [model.point])[0], model.prior, rows.total, problem.criterion).criterion


@pytest.fixture(scope="module", params=["linear", "monotone"])
def refinement(request):
    return sdr.wopg("y ~ .", varying_slope_and_wave(n=800), marginals=request.param)._estimate.refinement


@pytest.mark.parametrize("name", SECTIONS["The search"])
def test_no_constant_of_the_search_changes_a_given_models_criterion(refinement, name, monkeypatch):
    value = getattr(control, name)
    monkeypatch.setattr(control, name, type(value)(value / 3))
    assert criterion_afresh(refinement) == pytest.approx(refinement.model.criterion, abs=1e-8)


def test_a_constant_of_the_model_does(refinement, monkeypatch):
    monkeypatch.setattr(control, "DIMENSION_PRICE", control.DIMENSION_PRICE + 1)
    assert criterion_afresh(refinement) == pytest.approx(refinement.model.criterion - refinement.d)


def test_the_model_reads_only_its_own_constants():
    read = {
        node.attr
        for path in (SOURCE.parent / "model").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "control"
    }
    assert read == set(SECTIONS["The model"])


def test_there_are_at_most_fifty_tuning_numbers():
    names = [name for names in SECTIONS.values() for name in names]
    assert sorted(names) == [name for name in dir(control) if name.isupper()]
    assert sum(np.size(getattr(control, name)) for name in names) <= 50
