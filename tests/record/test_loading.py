"""A file that is not a fit's gets a ValueError that names it and the cause."""

import gzip
import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from sdrbinary.r_compat import R_PACKAGE
from tests.record.fits import assert_alike, case, numbers_of

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")


def good_text(folder, name="study", **options):
    case(name)[0].save(folder / "good.json", **options)
    return (folder / "good.json").read_text()


def refusal_of(folder, content):
    path = folder / "bad.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ValueError, match=r"Cannot load '.*bad\.json'") as refusal:
        sdr.load(path)
    return str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a,b\n1,2\n", "not a JSON object"),
        (b"[1, 2]", "not a JSON object"),
        (pickle.dumps({"format": "sdrbinary"}), "not a JSON object"),
        (gzip.compress(b"X\n"), "write_fit"),
        (b'{"name": "caf\xe9"}', "UTF-8"),
        (b'{"cells": []}', "not a fit that sdrbinary saved"),
        (b'{"format": "sdrbinary", "format_version": 6}', "version 6, from a newer"),
        (b'{"format": "sdrbinary", "format_version": NaN}', "bare NaN"),
        (b'{"a":' + b"[" * 200_000, "nested too deep"),
    ],
    ids=range(10),
)
def test_a_file_of_another_kind_is_named(tmp_path, content, cause):
    assert cause in refusal_of(tmp_path, content)


def test_a_file_that_is_cut_short_is_named(tmp_path):
    text = good_text(tmp_path).rstrip()
    for length in np.linspace(1, len(text) - 1, 12).astype(int):
        assert "cut short" in refusal_of(tmp_path, text[:length])


def nested(depth):
    tree = {"op": "column", "name": "a"}
    for _ in range(depth):
        tree = {"op": "abs", "args": [tree]}
    return tree


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("center", {"shape": [2], "values": [0, 0]}, "center must be of shape"),
        ("risk.index", {"shape": [10**6, 10**6], "values": [0]}, "risk.index must have"),
        ("risk.errors.root", {"shape": [1, 1], "values": [1]}, "risk.errors.root must be of shape"),
        ("risk.mean_offset", {"shape": [], "values": ["NaN"]}, "risk.mean_offset must be finite"),
        ("summary.data.classes", 3, "summary.data.classes[0] must be text"),
        ("recipe.columns.0", {"op": "__import__", "args": [nested(0)]}, "not '__import__'"),
        ("recipe.columns.0", {"op": "log", "args": []}, "args must be those of 'log'"),
        ("recipe.columns.0", nested(101), "nested more than 100 deep"),
        ("recipe.columns.0", nested(300), "nested too deep"),
    ],
    ids=range(9),
)
def test_a_wrong_field_is_named(tmp_path, place, value, cause):
    record = parent = json.loads(good_text(tmp_path))
    *steps, last = (int(step) if step.isdigit() else step for step in place.split("."))
    for step in steps:
        parent = parent[step]
    parent[last] = value
    assert cause in refusal_of(tmp_path, json.dumps(record))


def places_in(value):
    """Each (container, key), with only the ends of a list of numbers."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys if isinstance(value, dict) or len(value) < 6 else (0, len(value) - 1):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def mutated(value, rng):
    if isinstance(value, dict) and "shape" in value and rng.random() < 0.7:
        shape = [value["shape"][::-1], [len(value["values"])], [len(value["values"]), 1], [1], [0, 3]][
            rng.integers(5)
        ]
        return {"shape": shape, "values": (value["values"] or [1])[: int(np.prod(shape))]}
    if isinstance(value, list) and rng.random() < 0.5:
        return value[1:] if rng.random() < 0.5 else value * 2
    odd = [None, True, -1, 0, 2, 0.5, 1e300, 10**400, "", "NaN", [], {}, [[]], {"strings": ["x"]}]
    return [*odd, {"shape": [], "values": ["NaN"]}, {"shape": [2], "values": [1, 2]}][
        rng.integers(len(odd) + 2)
    ]


def fuzz(folder, name, seed, n_mutations):
    """Returns how many files were refused. The others must score rows and print, or raise a ValueError."""
    rng, path, rows = np.random.default_rng(seed), folder / "bad.json", case(name)[1][:15]
    record, refused = json.loads(good_text(folder, name)), 0
    # R alone reads these, so they would only dilute the mutations.
    record |= dict.fromkeys(("page", "notes"))
    places = list(places_in(record))
    for parent, key in (places[k] for k in rng.integers(len(places), size=n_mutations)):
        kept, parent[key] = parent[key], mutated(parent[key], rng)
        path.write_text(json.dumps(record))
        parent[key] = kept
        try:
            fit = sdr.load(path)
        except ValueError as error:
            assert "bad.json" in str(error)
            refused += 1
            continue
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            fit.summary().as_text(), fit.params, fit.adjusted, fit.correlations, fit.evidence, fit.aic
            try:
                assert numbers_of(fit, rows).shape == numbers_of(case(name)[0], rows).shape
            except ValueError as error:  # the name of a column or of a level has changed
                assert any(
                    words in str(error) for words in ("lack", "not seen", "offset", "infinite", "columns")
                )
    return refused


@pytest.mark.parametrize("name", ["study", "monotone", "splines", "sir", "wide"])
def test_a_mutated_file_is_refused_or_still_works(tmp_path, name):
    assert 30 < fuzz(tmp_path, name, 0, 100) < 100


def test_the_stored_file_of_version_5_predicts_what_it_did():
    fit = sdr.load(R_PACKAGE / "inst/extdata/version-5.json")
    answers = pd.read_csv(R_PACKAGE / "tests/testthat/version-5.csv", index_col=0)
    assert_alike(fit.transform(answers), answers.filter(like="dir"))
    assert_alike(fit.predict(answers), answers["fit"])
    assert_alike(fit.get_prediction(answers).conf_int(), answers[["lwr", "upr"]])
    assert (fit.classes[1], fit.smooths) == ("relapse", ["wavy"]) and "site" in fit.additive
    assert "curve(wavy)" in fit.summary().as_text()
    np.testing.assert_allclose(fit.equation().predict(answers), answers["fit"], atol=0.03)
